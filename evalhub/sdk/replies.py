"""What the SDK keeps of a model's request and reply, as the adapters read them."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evalhub.core.adapters import conversation, read_events
from evalhub.core.adapters.events import Call, Event, Reply, Text, Unread
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Turn, unread_note
from evalhub.core.records.trace import Usage
from evalhub.core.records.usage import usage_in

Json = dict[str, Any]


@dataclass(frozen=True)
class ModelReply:
    model: str = ""
    text: str = ""
    answer: str | None = None  # the text after its last tool call; None if it waits for a tool
    calls: list[Call] = field(default_factory=list)  # those that the provider ran have their results
    unread: list[Turn] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


def read_model_reply(body: Json) -> ModelReply:
    events = _events(body)
    read = conversation(events)
    last_call = max((place for place, event in enumerate(events) if isinstance(event, Call)), default=-1)
    return ModelReply(
        model=str(body.get("model") or ""),
        text=_words(events),
        answer=_words(events[last_call + 1 :]) if all(call.finished for call in read.calls) else None,
        calls=read.calls,
        unread=[unread_note(name) for name in read.unread],
        usage=usage_in(body),
        error=_error(body.get("error")),
    )


def _events(body: Json) -> list[Event]:
    try:
        return read_events(body, "response", role="assistant")
    except UserError:
        return [Unread(name, body[name]) for name in ("choices", "output", "content") if body.get(name)]


def _words(events: list[Event]) -> str:
    """Text parts are joined with no separator, because Anthropic starts a new part at each citation."""
    said = (event for event in events if isinstance(event, Text) and event.role == "assistant")
    return "".join(text.text for text in said if not text.is_placeholder)


def _error(error: Any) -> str | None:
    if isinstance(error, dict):
        error = error.get("message") or error
    return str(error) if error else None


def tool_results(request: Json) -> dict[str, Json]:
    """What a request tells the model about earlier tool calls, by call id. A reused id gives its latest result."""
    messages = request.get("messages") or request.get("input")
    results: dict[str, Json] = {}
    for message in messages if isinstance(messages, list) else []:
        with suppress(UserError):  # the endpoint decides what it accepts
            for reply in read_events([message]):
                if isinstance(reply, Reply):
                    results[reply.id] = {"error": reply.error} if reply.error else {"result": reply.result}
    return results
