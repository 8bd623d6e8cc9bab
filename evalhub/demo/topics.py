"""What the demo's users ask and no case covers, and the scripted models that group and name it."""

import json
import random
from typing import Any

EMBEDDING = "scripted-embedding"
TOPICS = {
    "Refund to a gift card": [
        "My gift card refund never came back to the gift card",
        "I paid by gift card. Where does the refund go?",
        "My voucher balance was not restored",
        "用礼品卡付的款，退款退到哪里？",
        "礼品卡余额一直没有退回来",
    ],
    "Exchange for another size": [
        "Can I exchange it for another size instead of a refund?",
        "I want to exchange the jacket for a larger size",
        "The boots are too small. Can I swap them?",
        "不想退款，可以换大一码吗",
    ],
    "Invoice after a refund": [
        "退款之后发票需要作废吗？",
        "已经开了发票，退款要把发票寄回去吗",
        "Is my invoice still valid after the refund?",
    ],
    "Loyalty points after a return": [
        "退货后会员积分会扣回去吗？",
        "用会员积分抵扣的部分退不退？",
        "Do I lose my points if I send it back?",
    ],
    "Fees and duty not refunded": ["Do I get the customs duty back too?", "分期付款的订单退款，手续费退吗"],
}
TOPIC_OF = {question: name for name, questions in TOPICS.items() for question in questions}


def question_on(days_ago: int, dice: random.Random) -> str:
    """Gift cards became a problem this week."""
    [name] = dice.choices(list(TOPICS), [9 if days_ago < 7 else 1, 5, 3, 2, 1])
    return dice.choice(TOPICS[name])


def embed(request: dict[str, Any]) -> dict[str, Any]:
    """The questions of one topic get one vector, and any other text gets its own."""
    seeded = [random.Random(TOPIC_OF.get(text, text)) for text in request["input"]]
    return {"data": [{"index": n, "embedding": [dice.gauss() for _ in range(256)]} for n, dice in enumerate(seeded)]}


def names_for(document: str) -> str:
    listed = json.loads(document)["topics"]
    named = [{"number": topic["number"], "name": TOPIC_OF.get(topic["questions"][0], "")} for topic in listed]
    return json.dumps({"topics": named})
