"""What groups a result that did not pass with others like it. A cause is a short key, such as ``rule:auth_check``."""

from evalhub.core.messages import Message, message
from evalhub.core.scoring.verdict import Outcome

MISSING = "missing:"
INCOMPLETE_TRACE = "incomplete_trace:"


def causes_of(outcome: Outcome) -> list[str]:
    rules = [f"rule:{check.rule}" for check in outcome.checks if check.required and not check.passed]
    others = [
        f"{reason.code.removeprefix('verdict.')}:{reason.params.get('dimension', '')}"
        for reason in outcome.reasons
        if reason.code.startswith("verdict.")
    ]
    return list(dict.fromkeys(rules + others))


def describe(cause: str) -> Message:
    kind, _, name = cause.partition(":")
    return {
        "rule": message("cause.rule", rule=name),
        "under_floor": message("cause.under_floor", dimension=name),
        "low_score": message("cause.low_score"),
        "agent_failed": message("cause.agent_failed"),
        "judge_failed": message("cause.judge_failed"),
        "incomplete_trace": message("cause.incomplete_trace"),
        "nothing_to_check": message("cause.nothing_to_check"),
        "blanked": message("cause.blanked"),
        "missing": message("cause.missing"),
    }[kind]
