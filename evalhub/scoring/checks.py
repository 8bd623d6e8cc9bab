from evalhub.formats.base import Value
from evalhub.formats.messages import Message


class Check(Value):
    """What one rule found in one trace. A rule that does not apply leaves no check."""

    rule: str
    type: str
    passed: bool
    reason: Message
    step: int | None = None
    weight: float = 1
    required: bool = True
