"""A span as it was sent, and in its one normal form, whatever dialect it spoke."""

from dataclasses import dataclass
from typing import Any, Literal

from evalhub.formats.base import Value
from evalhub.formats.records import Entry, Usage

Attributes = dict[str, Any]
SpanKind = Literal["model", "tool", "agent", "other"]


@dataclass(frozen=True, slots=True)
class SentSpan:
    trace_id: str
    span_id: str
    parent_id: str  # empty for a root, and for a span whose parent lies in another service
    name: str
    start: int  # nanoseconds
    end: int
    attributes: Attributes
    dropped_attributes: int
    error: str | None


class ToolReply(Value):
    """A tool's result that was sent to the model without the call that it answers."""

    call_id: str
    result: Any


class SpanRecord(Value):
    """Only what scoring needs. Other attributes, which may hold headers or queries, are never kept."""

    span_id: str
    parent_id: str = ""
    kind: SpanKind = "other"
    start: int
    end: int
    error: str | None = None
    damaged: bool = False  # some of its content was dropped, hidden or never recorded
    user_id: str = ""
    session_id: str = ""
    inputs: list[Entry] = []
    replies: list[ToolReply] = []
    outputs: list[Entry] = []  # for a tool span, its one call
    call_ids: list[str] = []  # of the calls among the outputs, in order
    model: str = ""
    response_id: str = ""
    usage: Usage = Usage()
    cached_tokens: int | None = None
