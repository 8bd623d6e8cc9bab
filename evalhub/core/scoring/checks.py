from typing import NamedTuple

from evalhub.core.messages import Message
from evalhub.core.records.entries import ToolCall
from evalhub.core.values import Value


class Check(Value):
    """What one rule found in one trace. A rule that does not apply leaves no check."""

    rule: str
    number: int = 0  # among the configured rules, whose names may repeat. 0 for any other
    type: str
    passed: bool
    reason: Message
    step: int | None = None
    weight: float = 1
    required: bool = True


class Finding(NamedTuple):
    """A check before it takes on its rule's name and weight."""

    passed: bool
    reason: Message
    step: int | None = None


def passed(reason: Message) -> Finding:
    return Finding(True, reason)


def failed(reason: Message, call: ToolCall | None = None) -> Finding:
    return Finding(False, reason, call.step if call else None)
