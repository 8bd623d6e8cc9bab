"""One JSON object that an adapter reads. It tracks which keys were read, so that no key is dropped unnoticed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from evalhub.core.adapters.events import Call, Event, Extra, Role, Text, Unread
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.messages import UserError
from evalhub.core.tables import cells

# Returns None, and takes no key, if the object is not its vendor's.
Adapter = Callable[["Node"], list[Event] | None]


@lru_cache(maxsize=4096)
def fold(key: str) -> str:
    """Equal for `function_call` and `functionCall`: most vendors have a Python and a JavaScript spelling."""
    return re.sub(r"[\W_]+", "", key).lower() or key


def keys(names: str) -> frozenset[str]:
    return frozenset(map(fold, names.split()))


# Keys that describe a message, part or call, and hold neither its content nor its arguments.
DESCRIPTIVE = keys("""
    id uuid type kind role name index status state model model_name provider usage tokens token_count cost weight tags
    timestamp time created created_at updated_at started_at start_time end_time latency latency_ms duration duration_ms
    elapsed elapsed_ms step turn seq trace_id span_id parent_id run_id request_id session_id thread_id message_id
    conversation_id user_id agent sender author metadata meta finish_reason stop_reason stop_sequence logprobs
    annotations citations sources references feedback cache_control caller created_by namespace server_label server_name
    toolset_name signature thought_signature extra_content provider_specific_fields provider_options provider_metadata
    provider_data provider_executed reasoning reasoning_content reasoning_details thinking thinking_blocks thought
    description note comment
    tool_plan content_filter_results parsed parsed_arguments phase example artifact response_metadata usage_metadata
""")


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def decoded(value: Any) -> Any:
    """The object or list that a text spells, also where an export has encoded it more than once."""
    text = value
    while isinstance(text, str) and text.lstrip().startswith('"'):
        match decode_if_json(f"[{text}]"):
            case [str(inner)]:
                text = inner
            case _:
                return value
    data = decode_if_json(text)
    return data if isinstance(data, dict | list) else value


@dataclass(frozen=True, slots=True)
class Parser:
    adapters: Sequence[Adapter]
    column: str  # for error messages
    zone: tzinfo

    def recognise(self, data: Any, role: Role) -> list[Event] | None:
        if isinstance(data, dict):
            node = Node(data, role, self)
            for adapter in self.adapters:
                if (events := adapter(node)) is not None:
                    return [*node.leftovers(), *events]
        return None

    def messages(self, value: Any, role: Role) -> list[Event]:
        return [event for item in cells.items(value, self.column) or [] for event in self._message(item, role)]

    def _message(self, item: Any, role: Role) -> list[Event]:
        match item := decoded(item):
            case [str(speaker), content]:  # as LangChain lets a message be written
                item = {"role": speaker, "content": content}
        if (events := self.recognise(item, role)) is not None:
            return events
        if isinstance(item, dict) and item.get("type"):
            return [Unread(as_text(item["type"]), item)]
        raise UserError("conversation.not_a_message", column=self.column, value=cells.excerpt(item))

    def content(self, value: Any, role: Role) -> list[Event]:
        """Text, a list of parts, one part, or a structured answer."""
        if isinstance(value, list):
            return [event for part in value for event in self._part(part, role)]
        if not isinstance(value, dict):
            return [Text(role, as_text(value)), *(self._calls_spelled_in(value) if role == "assistant" else [])]
        if "role" not in value and (events := self.recognise(value, role)) is not None:
            return events
        return [Text(role, as_text(value)), *([Extra("content", value)] if role == "assistant" else [])]

    def _calls_spelled_in(self, text: Any) -> list[Event]:
        """A database may keep a message's parts as JSON text."""
        parts = decoded(text)
        with suppress(UserError):  # an answer may be any JSON
            for part in parts if isinstance(parts, list) else []:
                if any(isinstance(event, Call) for event in self.recognise(part, "assistant") or []):
                    return [Extra("content", parts)]
        return []

    def _part(self, part: Any, role: Role) -> list[Event]:
        if (events := self.recognise(part, role)) is not None:
            return events
        if isinstance(part, dict) and part.get("type"):
            return [Unread(as_text(part["type"]), part)]
        if role == "assistant" and part and isinstance(part, dict | list):
            return [Unread(", ".join(part) if isinstance(part, dict) else "content", part)]
        return [Text(role, as_text(part)), Extra("content", part)]


class Node:
    def __init__(self, data: dict[str, Any], role: Role, parser: Parser) -> None:
        self.data, self.role, self.parser = data, role, parser
        self.type = data["type"] if isinstance(data.get("type"), str) else ""
        self.lacks_value = False  # the content or arguments were not found, so any other key may hold them
        self.is_envelope = False  # a request, response or state, whose other keys are settings and the app's own data
        self._names = {fold(name): name for name, value in data.items() if value is not None}
        self._taken: set[str] = set()
        self._children: list[Node] = []

    def has(self, *names: str) -> bool:
        return not self._names.keys().isdisjoint(map(fold, names))

    def peek(self, name: str) -> Any:
        return self.data.get(self._names.get(fold(name), name))

    def take(self, *names: str) -> Any:
        """The first of these that is not blank. One that holds something else stays unread."""
        stated = [self._names[key] for key in map(fold, names) if key in self._names]
        if len(stated) < 2:  # as nearly always, and this is the most frequent call in reading a message
            self._taken.update(stated)
            return self.data[stated[0]] if stated else None
        values = [self.data[name] for name in stated]
        value = next((value for value in values if not is_blank(value)), values[0])
        self._taken.update(name for name in stated if self.data[name] == value)
        return value

    def need(self, *names: str) -> Any:
        self.lacks_value |= not self.has(*names)
        return self.take(*names)

    def text(self, *names: str) -> str:
        return as_text(self.take(*names))

    def skip(self, *names: str) -> None:
        self._taken.update(self._names[key] for key in map(fold, names) if key in self._names)

    def aside(self, *names: str) -> list[Event]:
        """Keys that should only repeat or describe what was read."""
        return [Extra(name, self.take(name)) for name in names if self.has(name)]

    def unknown(self) -> dict[str, Any]:
        return {name: value for name, value in self._untaken() if fold(name) not in DESCRIPTIVE}

    def rest(self) -> dict[str, Any]:
        """Take every key that is neither read nor descriptive."""
        rest = self.unknown()
        self._taken.update(rest)
        return rest

    def child(self, *names: str) -> "Node":
        """An inner object, whose keys are accounted for too. Anything else under these names stays unread."""
        name = next((name for name in names if isinstance(self.peek(name), dict)), None)
        self._children.append(Node(self.take(name) if name else {}, self.role, self.parser))
        return self._children[-1]

    def placeholder(self, kind: str) -> list[Event]:
        """For an image, file or other media."""
        self.rest()
        return [Text(self.role, f"[{kind}]", is_placeholder=True)]

    def leftovers(self, lacks_value: bool = False) -> Iterator[Event]:
        lacks_value |= self.lacks_value or any(child.lacks_value for child in self._children)
        for name, value in self._untaken():
            if self.is_envelope or fold(name) in DESCRIPTIVE:
                yield Extra(name, value)
            elif (lacks_value and not isinstance(value, bool)) or (self.role == "assistant" and _is_nested(value)):
                yield Unread(name, value)
            else:
                yield Extra(name, value)
        for child in self._children:
            yield from child.leftovers(lacks_value)

    def _untaken(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in self.data.items() if name not in self._taken and not is_blank(value)]


def _is_nested(value: Any) -> bool:
    """More than a label, some figures, or a flat object of those."""
    value = decoded(value)
    if isinstance(value, list):
        return any(item and isinstance(item, str | list | dict) for item in value)
    return isinstance(value, dict) and any(isinstance(item, list | dict) and _has_text(item) for item in value.values())


def _has_text(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)
