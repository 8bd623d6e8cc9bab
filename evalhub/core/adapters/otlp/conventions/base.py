"""What a convention says about a span."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evalhub.core.adapters.events import Event
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.spans import Retrieval, SpanKind
from evalhub.core.records.trace import Usage


@dataclass(frozen=True)
class Exchange:
    """What a model or an agent was given, and what it gave back. Empty where the convention's attributes are absent."""

    asked: list[Event] = field(default_factory=list)
    answered: list[Event] = field(default_factory=list)
    response_id: str = ""  # these two, from a vendor's own response, stand in where no label states them
    usage: Usage | None = None


@dataclass(frozen=True)
class ToolRun:
    name: str = ""
    call_id: str = ""
    arguments: Any = None
    result: Any = None


@dataclass(frozen=True)
class Convention:
    kind: Callable[[SpanAttributes], SpanKind | None]  # None if it does not say
    read_model: Callable[[SpanAttributes], Exchange]
    read_tool: Callable[[SpanAttributes], ToolRun]
    read_agent: Callable[[SpanAttributes], Exchange]
    # The attributes of each label, the surest first: model, requested_model, response_id, finish_reason, user_id,
    # session_id, input_tokens, output_tokens and cached_tokens.
    labels: dict[str, tuple[str, ...]]
    # Patterns for the start of an attribute's name.
    given: str  # what the span was given, so any call in it was made earlier
    output: str  # a model's output, so one that is left over was not understood
    descriptive: str  # settings and labels, which hold no call, argument or content
    read_retrieval: Callable[[SpanAttributes], Retrieval | None] | None = None  # gives None for any other span
