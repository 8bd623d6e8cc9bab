"""The scripted agent. Its newer model answers worse, and now and then skips a check while the answer reads the same."""

import random
from typing import Any

from evalhub.demo.script import ORDER_NUMBER, QUALITIES, SCENARIOS, language_of

OLD_MODEL, NEW_MODEL = "scripted-agent-1", "scripted-agent-2"
ODDS = {OLD_MODEL: [93, 6, 1], NEW_MODEL: [76, 16, 8]}  # of a good, a thin and a wrong answer
GROUNDEDNESS = {"good": 0.93, "thin": 0.8, "wrong": 0.3}  # as an outside metric might score them
SKIPPED_CHECKS = 0.2
MODEL_CHANGED = 6  # days ago


def model_of(days_ago: int) -> str:
    return OLD_MODEL if days_ago > MODEL_CHANGED else NEW_MODEL


def answer(case_id: str, question: str, model: str, occasion: str) -> dict[str, Any]:
    """The same occasion always gives the same trace."""
    dice = random.Random(f"{case_id} {model} {occasion}")
    scenario = SCENARIOS.get(case_id.partition("-")[0], SCENARIOS["unknown"])
    order = next(iter(ORDER_NUMBER.findall(question)), "A0000")
    [quality] = dice.choices(QUALITIES, ODDS[model] if scenario.questions else [1, 2, 1])
    calls = [_call(name, reply, order, dice) for name, reply in scenario.calls]
    if model == NEW_MODEL and len(calls) == 2 and dice.random() < SKIPPED_CHECKS:
        calls = [calls[1] | {"arguments": {"refundId": order}}]
    return {
        "case_id": case_id,
        "model": model,
        "tool_calls": calls,
        "final_answer": getattr(scenario, quality)[language_of(question)].replace("ORDER", order),
        "scores": {"groundedness": round(GROUNDEDNESS[quality] + dice.uniform(-0.05, 0.05), 3)},
        "latency_ms": round(dice.gauss(1500 if model == OLD_MODEL else 1100, 150) + 250 * len(calls)),
        "token_usage": {"input": 600 + 240 * len(calls), "output": dice.randint(40, 120)},
    }


def _call(name: str, reply: dict[str, Any] | str, order: str, dice: random.Random) -> dict[str, Any]:
    outcome = (
        {"error": reply} if isinstance(reply, str) else {"result": reply | {"request": f"{dice.getrandbits(24):06x}"}}
    )
    return {"name": name, "arguments": {"orderId": order}, **outcome}
