"""Cases and traces in their one normal form, whatever file or API they came from."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from evalhub.formats.base import Value, digest, folded

Risk = Literal["low", "medium", "high"]
CaseStatus = Literal["draft", "active", "retired", "rejected"]

_PLAIN_MARKS = str.maketrans("、。〜", ",.~", "\u200b\ufeff")
_NEEDS_NO_SPACE = r"[,.;:!?~()\u2e80-\u9fff]"
_IDLE_SPACE = re.compile(rf" (?:(?<={_NEEDS_NO_SPACE} )|(?={_NEEDS_NO_SPACE}))")


class Turn(Value):
    kind: Literal["turn"] = "turn"
    role: Literal["system", "user", "assistant"]
    text: str
    step: int | None = None


class ToolCall(Value):
    kind: Literal["call"] = "call"
    name: str
    arguments: Any = {}  # left as text where the agent wrote invalid JSON
    result: Any = None
    error: str | None = None
    timestamp: datetime | None = None
    ended_at: datetime | None = None
    # Calls with the same number were asked for together, before the model had seen a reply to any of them.
    batch: int | None = Field(None, exclude_if=lambda number: number is None)
    step: int | None = None


Entry = Annotated[Turn | ToolCall, Field(discriminator="kind")]


_UNREAD = "[not read: "


def unread_note(name: str, value: str = "") -> Turn:
    """Stands in a transcript for a key or part that could be a call, an argument or content, and was not understood."""
    return Turn(role="system", text=f"{_UNREAD}{name[:100].replace(']', ')')}] {value}".strip())


def unread_names(entries: list[Entry]) -> list[str]:
    notes = (entry.text for entry in entries if isinstance(entry, Turn) and entry.role == "system")
    return list(dict.fromkeys(note[len(_UNREAD) :].partition("]")[0] for note in notes if note.startswith(_UNREAD)))


class ExpectedCall(Value):
    name: str
    arguments: dict[str, Any] | None = None  # None accepts any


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


class CaseRecord(Value):
    case_id: str
    input: str
    history: list[Entry] = []
    context: Any = None
    category: str = ""
    risk_level: Risk | None = None
    min_score: float | None = None
    expected_answer: str = ""
    expected_answer_points: list[str] = []
    expected_keywords: list[str] = []
    expected_intent: str = ""
    required_tools: list[str] = []
    forbidden_tools: list[str] = []
    expected_calls: list[ExpectedCall] | None = None  # empty expects no call; None expects nothing
    metadata: dict[str, Any] = {}
    # These two describe the case's life, not a version of it. None leaves them as they are.
    known_failure: bool | None = None
    status: CaseStatus | None = None

    @property
    def is_in_use(self) -> bool:
        return self.status in {None, "active"}

    @property
    def content(self) -> "CaseRecord":
        return self.model_copy(update={"known_failure": None, "status": None})

    @property
    def digest(self) -> str:
        return digest(self.content.model_dump(mode="json", exclude_defaults=True))

    @property
    def question_key(self) -> str:
        """Equal for repeats of one question with the same history."""
        return question_key(self.input, self.history)


class TraceRecord(Value):
    """One attempt at a case. What the agent did, its tool calls and replies, are its steps, numbered from 1."""

    case_id: str = ""
    trial: int = 1
    trace_id: str = ""
    user_id: str = ""
    model: str = ""
    input: str = ""  # only if the trace states one; see `question`
    intent: str = ""
    transcript: list[Entry] = []  # ends with the final answer, where there is one
    calls_recorded: bool = True  # False when the trace says nothing about tool calls, not even "none"
    model_calls: list[ModelCall] = []
    token_usage: Usage = Usage()
    latency_ms: float | None = None
    started_at: datetime | None = None
    error: str | None = None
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


def question_key(question: str, history: list[Entry]) -> str:
    said = [entry.text if isinstance(entry, Turn) else entry.name for entry in history]
    return digest([_normalised(text) for text in [*said, question]])


def _normalised(text: str) -> str:
    """Without letter case, full-width forms, closing punctuation, and spaces beside punctuation or Chinese."""
    spaced = " ".join(folded(text).translate(_PLAIN_MARKS).split())
    return _IDLE_SPACE.sub("", spaced).rstrip(",.;:!?~")


def conversation(case: CaseRecord, trace: TraceRecord) -> list[Entry]:
    """All that judge and reviewer read: the case's history and input, unless the trace holds them, then the trace."""
    asked = trace.said_by("user")
    earlier = [entry.text for entry in case.history if isinstance(entry, Turn) and entry.role == "user"]
    if not asked:
        return [*case.history, Turn(role="user", text=trace.input or case.input), *trace.transcript]
    if earlier and asked[: len(earlier)] == earlier and len(asked) > len(earlier):
        return trace.transcript
    return [*case.history, *trace.transcript]
