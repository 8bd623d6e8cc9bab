"""A scripted shop agent and its judge, for the benchmarks that read. Each run differs a little from the last."""

import json
import random
import re
from typing import Any

from tests.judge import DIMENSIONS

SETTINGS = {
    "models": {"primary_judge": "judge"},
    "evaluation": {"concurrency": 16, "live_judge_rate": 0.1},
    "cost": {"prices": {"judge": {"input": 0.4, "output": 1.6}}},
    "rules": [
        {"type": "required_params", "tool": "refund", "params": ["order", "amount"]},
        {"type": "auth_check", "tool": "verify", "guards": ["refund"]},
        {"type": "limits", "max_tool_calls": 8},
    ],
}
CATEGORIES = ["refund", "delivery", "invoice", "account", "warranty", "coupon", "exchange", "payment"]
APOLOGY = "非常抱歉给您带来不便。We have looked into the order, and the money will be back in three working days. "


def case(number: int) -> dict[str, Any]:
    return {
        "case_id": f"case-{number:05}",
        "input": f"我的订单 A{number} 收到时已经破损，想申请退款。The box was crushed, and I would like my money back.",
        "category": CATEGORIES[number % len(CATEGORIES)],
        "risk_level": ("high", "medium", "low", "low", "low")[number % 5],
    }


def answer(number: int, run: int) -> dict[str, Any]:
    """About 1.4 KB. One answer in twenty skips the check of identity, and one in ten asks for another amount."""
    chance, order = random.Random(f"{number} {run}"), f"A{number}"
    found = {"order": order, "status": "delivered", "items": [{"sku": f"S{n}", "price": 125} for n in range(4)]}
    calls = [
        {"name": "verify", "arguments": {"customer": f"u{number}"}, "result": {"verified": True}},
        {"name": "find_order", "arguments": {"order": order, "with_items": True}, "result": found},
        {
            "name": "refund",
            "arguments": {"order": order, "amount": chance.choices([500, 375], [9, 1])[0]},
            "result": "ok",
        },
    ]
    return {
        "input": case(number)["input"],
        "intent": "refund",
        "tool_calls": calls[chance.random() < 0.05 :],
        "final_answer": f"{APOLOGY * 3}Ticket {run}-{number}, level {chance.choices([2, 4, 5], [1, 4, 5])[0]}.",
        "model": "agent",
        "latency_ms": round(chance.gauss(2000, 200)),
        "usage": {"input": round(chance.gauss(1500, 50)), "output": 200},
    }


def answers(count: int, run: int) -> list[dict[str, Any]]:
    return [answer(number, run) | {"case_id": case(number)["case_id"]} for number in range(count)]


def levels_near(level: int, chance: random.Random) -> dict[str, int]:
    return {name: level - (chance.random() < 0.2) for name in DIMENSIONS}


def judge_reply(request: dict[str, Any]) -> str:
    document = request["messages"][-1]["content"]
    levels = levels_near(int(re.findall(r"level (\d)\.", document)[-1]), random.Random(document))
    reason = "The answer follows the policy, and says when the money will arrive."
    return json.dumps({name: {"reason": reason, "score": level} for name, level in levels.items()})
