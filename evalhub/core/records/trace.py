"""A trace in its normal form, whatever file or API it came from."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry, ToolCall, Turn, unread_names
from evalhub.core.records.passages import Passage
from evalhub.core.records.scores import Score
from evalhub.core.values import Value


class Usage(Value):
    input: int | None = None
    output: int | None = None
    total_tokens: int | None = Field(None, exclude_if=lambda count: count is None)  # only where a part is unknown
    cached: int | None = Field(None, exclude_if=lambda count: count is None)  # of the input, for a judge

    @property
    def total(self) -> int | None:
        return self.total_tokens if self.input is None or self.output is None else self.input + self.output

    @property
    def at_least(self) -> int:
        return self.total or self.input or self.output or 0


class ModelCall(Value):
    model: str = ""
    usage: Usage = Usage()
    response: Any = None
    error: str | None = None
    latency_ms: float | None = None
    timestamp: datetime | None = None


class Simulation(Value):
    """What the simulated user of one conversation cost, and why the conversation ended."""

    model: str = Field(max_length=200)
    calls: list[Usage]  # those that were billed
    ending: Literal["stopped", "max_turns", "agent_failed", "user_failed", "cap_reached"]


class TraceRecord(Value):
    """One attempt at a case. What the agent did, its tool calls and replies, are its steps, numbered from 1."""

    case_id: str = ""
    trial: int = 1
    trace_id: str = ""
    user_id: str = ""
    session_id: str = ""
    model: str = ""
    input: str = ""  # only if the trace states one; see `question`
    intent: str = ""
    transcript: list[Entry] = []  # ends with the final answer, where there is one
    calls_recorded: bool = True  # False when the trace says nothing about tool calls, not even "none"
    retrieved: list[Passage] | None = None  # None when the trace does not say
    scores: dict[str, Score] = {}
    model_calls: list[ModelCall] = []
    token_usage: Usage = Usage()
    latency_ms: float | None = None
    started_at: datetime | None = None
    error: str | None = None
    test_error: str = Field("", exclude_if=lambda text: not text)  # of the simulated user or fixture, not the agent
    simulated_user: Simulation | None = Field(None, exclude_if=lambda simulation: simulation is None)
    metadata: dict[str, Any] = {}

    @property
    def calls(self) -> list[ToolCall]:
        return [entry for entry in self.transcript if isinstance(entry, ToolCall)]

    @property
    def question(self) -> str:
        return self.input or next(iter(self.said_by("user")), "")

    @property
    def final_answer(self) -> str:
        return next(reversed(self.said_by("assistant")), "")

    @property
    def unread(self) -> list[str]:
        """A trace with any cannot pass."""
        return unread_names(self.transcript)

    def said_by(self, role: str) -> list[str]:
        return [entry.text for entry in self.transcript if isinstance(entry, Turn) and entry.role == role]


def conversation(case: CaseRecord, trace: TraceRecord) -> list[Entry]:
    """All that judge and reviewer read: the case's history and input, unless the trace holds them, then the trace."""
    asked = trace.said_by("user")
    earlier = [entry.text for entry in case.history if isinstance(entry, Turn) and entry.role == "user"]
    if not asked:
        return [*case.history, Turn(role="user", text=trace.input or case.input), *trace.transcript]
    if earlier and asked[: len(earlier)] == earlier and len(asked) > len(earlier):
        return trace.transcript
    return [*case.history, *trace.transcript]
