"""A span as it was sent, and in its one normal form, whatever convention it followed."""

from dataclasses import dataclass
from typing import Any, Literal

from evalhub.core.records.entries import Entry
from evalhub.core.records.passages import Passage
from evalhub.core.records.trace import Usage
from evalhub.core.values import Value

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
    error: str | None = None


class Mention(Value):
    """Looks like a call, in a place where calls are not read. Harmless if the trace shows the same call."""

    attribute: str
    name: str
    arguments: Any = None  # None where only the name shows


class Retrieval(Value):
    passages: list[Passage] | None = None  # None if the span does not record them
    reranked: bool = False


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
    finished_calls: int = 0  # how many of those the provider or its SDK ran, so that the model went on
    unread: list[str] = []  # the names of attributes and parts that were not understood
    mentions: list[Mention] = []
    retrieval: Retrieval | None = None
    model: str = ""
    response_id: str = ""
    usage: Usage = Usage()
    cached_tokens: int | None = None
