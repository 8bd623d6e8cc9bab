"""What groups a result that did not pass with others like it. A cause is a short key, such as ``rule:auth_check``."""

from evalhub.formats.messages import Message, say
from evalhub.scoring.verdict import Outcome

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
        "rule": say("cause.rule", rule=name),
        "under_floor": say("cause.under_floor", dimension=name),
        "low_score": say("cause.low_score"),
        "agent_failed": say("cause.agent_failed"),
        "judge_failed": say("cause.judge_failed"),
        "incomplete_trace": say("cause.incomplete_trace"),
        "nothing_to_check": say("cause.nothing_to_check"),
        "blanked": say("cause.blanked"),
        "missing": say("cause.missing"),
    }[kind]
