"""What the gate decided, in finished sentences, so that any client can print it or write it out for CI."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evalhub.core.messages import Message
from evalhub.core.records.report import Reported

GateOutcome = Literal["pass", "fail", "inconclusive"]


class Condition(Reported):
    """One threshold or test."""

    name: str
    outcome: GateOutcome
    text: str
    message: SkipJsonSchema[Message | None] = Field(None, exclude=True)  # the text, for readers of other languages
    value: float | None = None
    limit: float | None = None
    n: int | None = None

    @property
    def is_idle(self) -> bool:
        """The condition does not block the run, but it had nothing to check."""
        return self.outcome == "pass" and self.n == 0


class NewlyFailing(Reported):
    case_id: str
    trial: int
    change: str
    reasons: list[str] = []


class Decision(Reported):
    outcome: GateOutcome
    reasons: list[str]  # why it did not pass
    run: str
    baseline: str | None = None
    conditions: list[Condition] = []
    newly_failing: list[NewlyFailing] = []
    known_failures: list[str] = []  # cases that are reported, but not gated
    detectable_drop: float | None = None  # in the pass rate, with a detection chance of 80%
    notes: list[str] = []
    note_messages: SkipJsonSchema[list[Message]] = Field([], exclude=True)  # for readers of other languages
