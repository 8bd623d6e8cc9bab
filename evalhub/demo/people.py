"""Scripted reviewers and users."""

import random
from datetime import timedelta
from typing import Any

from django.utils import timezone

from evalhub.common.files import rows_as_upload
from evalhub.demo import agent, script
from evalhub.live.intake import receive_traces
from evalhub.models import Project, Run, User
from feedback.uploads import import_now
from reviews import periodic
from reviews.batches import close_batch
from reviews.models import ReviewBatch
from reviews.ratings import rate
from reviews.sampling import draw_sample

# What users ask and no case covers.
BLIND_SPOTS = [
    "Can I exchange it for another size instead of a refund?",
    "I want to exchange the jacket for a larger size",
    "Exchange for another size, how does that work?",
    "My gift card refund never came back to the gift card",
    "I paid by gift card. Where does the refund go?",
    "Do I get the customs duty back too?",
    "退款之后发票需要作废吗？",
    "已经开了发票，退款要把发票寄回去吗",
    "发票开过了还能退款吗",
    "退货后会员积分会扣回去吗？",
    "用会员积分抵扣的部分退不退？",
    "分期付款的订单退款，手续费退吗",
]
TROUBLE: list[dict[str, Any]] = [{"retry_count": 4}, {"dwell_time": 1.5}, {"task_completion": False}, {"rating": 1}]
CONTENT: dict[str, Any] = {"retry_count": 0, "dwell_time": 25, "task_completion": True}


def review(run: Run, reviewers: list[User], *, share: float) -> None:
    """Both reviewers rate a share of the sample, and the first gets a little ahead."""
    batch = draw_sample(run, seed=1)
    items = [member.item for member in batch.members.select_related("item__trace")]
    for lead_by, reviewer in zip([2, 0], reviewers, strict=True):
        for item in items[: round(share * len(items)) + lead_by]:
            dice = random.Random(f"{reviewer} {item.label}")
            _, deserved = script.truth_about(item.trace.record.final_answer)
            # The two read "format" differently, which gives a calibration round something to fix.
            levels = {name: max(1, level - (dice.random() < 0.12)) for name, level in deserved.items()}
            levels["format"] = dice.randint(3, 5)
            at = min(timezone.now(), run.created_at + timedelta(hours=3))
            rate(item, reviewer, levels, seconds=dice.randint(25, 70), at=at)
    ReviewBatch.objects.filter(pk=batch.pk).update(created_at=run.created_at)
    if share == 1:
        close_batch(batch)
    periodic.run_periodic()


def give_feedback(project: Project) -> None:
    dice = random.Random("feedback")
    for days_ago in (range(14, 1, -1), [1]):
        rows = [_event(dice, day, n) for day in days_ago for n in range(40)]
        import_now(project, rows_as_upload("scripted-feedback.jsonl", rows), source="Scripted export")


def send_live_traffic(project: Project) -> None:
    traces = [
        agent.answer(case["case_id"], case["input"], agent.NEW_MODEL, "live")
        | {"case_id": None, "trace_id": f"live-{n:03}", "input": case["input"]}
        for n, case in enumerate(script.cases()[:30])
    ]
    receive_traces(project, traces)


def _event(dice: random.Random, days_ago: int, n: int) -> dict[str, Any]:
    case = dice.choice(script.cases())
    if dice.random() < 0.1:
        case = {"case_id": "unknown", "input": dice.choice(BLIND_SPOTS)}
    model = agent.model_of(days_ago)
    answer = agent.answer(case["case_id"], case["input"], model, f"{days_ago} {n}")["final_answer"]
    quality, _ = script.truth_about(answer)
    signals = CONTENT | (dice.choice([{}, {"rating": 5}]) if quality == "good" else dice.choice(TROUBLE))
    when = timezone.now() - timedelta(days=days_ago)
    return {"id": f"{days_ago}-{n}", "timestamp": when.isoformat(), "query": case["input"], "answer": answer, **signals}
