"""From an attribute's messages to events, through the vendors' adapters, and from events to what a span keeps."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC
from typing import Any

from evalhub.core.adapters import ADAPTERS, Adapter
from evalhub.core.adapters.events import Boundary, Call, Event, Extra, Reply, Role, Text, Unread
from evalhub.core.adapters.nodes import Parser, decoded, is_blank
from evalhub.core.adapters.reasoning import without_reasoning
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Entry, ToolCall, Turn

_PART_TYPES = ("text", "tool_use", "tool_result", "_call", "_call_output", "_call_response", "thinking", "reasoning")


class KnownMessages:
    """For the spans of one trace. Each model call repeats the conversation so far, which then is read only once."""

    def __init__(self) -> None:
        self.events: dict[Hashable, list[Event]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _known.set(self)
        try:
            yield
        finally:
            _known.reset(token)


_known: ContextVar[KnownMessages | None] = ContextVar("known", default=None)


def read_attribute(name: str, value: Any, role: Role, adapters: Sequence[Adapter] = ADAPTERS) -> list[Event]:
    """A list of messages. One that cannot be read, as when a limit has cut it off, does not cost the others."""
    if is_blank(value):
        return []
    messages = decoded(value)
    if not isinstance(messages, list):
        return [Unread(name, None)]
    parser, known = Parser(adapters, name, UTC), (_known.get() or KnownMessages()).events
    events: list[Event] = []
    for place, message in enumerate(messages):
        key = name, role, id(adapters), place, repr(message)  # by place, since equal events are told apart by identity
        if key not in known:
            known[key] = _read_message(parser, decoded(message), role)
        events += known[key]
    return events


def _read_message(parser: Parser, message: Any, role: Role) -> list[Event]:
    try:
        return parser.messages([_with_role(message, role)], role)
    except UserError:
        return [Unread(parser.column, None)]


def _with_role(message: Any, role: Role) -> Any:
    if not isinstance(message, dict):
        return {"role": role, "content": message}
    return message if message.get("role") or message.get("type") else message | {"role": role}


def read_choices(name: str, choices: list[Any], adapters: Sequence[Adapter] = ADAPTERS) -> list[Event]:
    """The first of several alternative replies. The app may have run another one's call."""
    return [*read_attribute(name, choices[:1], "assistant", adapters), Extra(name, choices[1:])]


def with_parts(message: Any) -> Any:
    """Where messages are spelt out in indexed attributes, a list of parts is written as JSON text."""
    match message:
        case {"content": str(text)} if text.startswith("[{") and isinstance(parts := decoded(text), list):
            if any(isinstance(part, dict) and str(part.get("type")).endswith(_PART_TYPES) for part in parts):
                return message | {"content": parts}
    return message


def words_in(value: Any, role: Role) -> list[Event]:
    """A framework's whole state is not a message. The model's messages are the better source."""
    data = decoded(value)
    if isinstance(data, dict):
        keys = ("input", "query", "question") if role == "user" else ("output", "answer")
        data = next((data[key] for key in keys if data.get(key) is not None), None)
    return [Text(role, data)] if isinstance(data, str) else []


def calls_in(events: Sequence[Event]) -> list[ToolCall]:
    return [event.call for event in events if isinstance(event, Call)]


def this_turn(events: list[Event]) -> list[Event]:
    """What follows the user's last words."""
    asked = (place for place, event in enumerate(events) if isinstance(event, Text) and event.role == "user")
    return events[max(asked, default=-1) + 1 :]


def paired_by_position(events: list[Event]) -> list[Event]:
    """Some instrumentors give a call one id and its reply another."""
    asked: set[str] = set()
    paired: list[Event] = []
    for event in events:
        if isinstance(event, Call):
            asked.add(event.id)
        is_astray = isinstance(event, Reply) and asked and event.id not in asked
        paired.append(replace(event, id="") if isinstance(event, Reply) and is_astray else event)
    return paired


def as_one_reply(events: list[Event]) -> list[Event]:
    """A model's output may be listed as several messages, but it received no tool reply between them."""
    joined: list[Event] = []
    is_waiting = False
    for event in events:
        if isinstance(event, Call | Reply):
            is_waiting = isinstance(event, Call) and (is_waiting or not event.finished)
        if not (is_waiting and isinstance(event, Boundary)):
            joined.append(event)
    return joined


def worth_keeping(entries: list[Entry], *roles: Role) -> list[Entry]:
    """Calls, and what these roles said. System prompts and reasoning are left out, as in the SDK's traces."""
    kept: list[Entry] = []
    for entry in entries:
        if isinstance(entry, ToolCall):
            kept.append(entry)
        elif entry.role in roles and (text := entry.text if entry.role == "user" else without_reasoning(entry.text)):
            kept.append(Turn(role=entry.role, text=text))
    return kept
