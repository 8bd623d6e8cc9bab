"""Attributes that no convention read: which of them could be a call, an argument or content."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalhub.core.adapters.hidden_calls import calls_under
from evalhub.core.adapters.nodes import decoded
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.conventions import CONVENTIONS
from evalhub.core.adapters.otlp.spans import Mention, SpanRecord
from evalhub.core.adapters.plain import likeness
from evalhub.core.records.entries import Entry, ToolCall, Turn

_NOT_ABOUT_AI = r"(code|faas|aws|cloud|http|url|server|client|network|net|db|rpc|thread|process|exception|error)\."
_DESCRIPTIVE = re.compile("|".join([_NOT_ABOUT_AI, *(convention.descriptive for convention in CONVENTIONS)]))
_GIVEN = re.compile("|".join(convention.given for convention in CONVENTIONS))
_OUTPUT = re.compile("|".join(convention.output for convention in CONVENTIONS))
_NAME_OF_A_CALL = re.compile(r"(tool|function)_?(call|use).{0,100}\.name$", re.IGNORECASE)
_ABOUT_ARGUMENTS = re.compile(r"args|argument|input|param", re.IGNORECASE)


class Leftovers:
    def __init__(self, span: SpanAttributes) -> None:
        self._given = {key: value for key, value in span.values.items() if _GIVEN.match(key)}
        unknown = ((key, value) for key, value in span.leftovers().items() if key not in self._given)
        self._values = {
            key: value for key, value in unknown if isinstance(value, str | list | dict) and not _DESCRIPTIVE.match(key)
        }

    def model_output(self) -> list[str]:
        return [key for key in self._values if _OUTPUT.match(key)]

    def names(self) -> list[str]:
        return list(self._values)

    def could_be_arguments(self) -> list[str]:
        values = self._values.items()
        return [key for key, value in values if _ABOUT_ARGUMENTS.search(key) or isinstance(decoded(value), dict | list)]

    def mentions(self) -> list[Mention]:
        """Whatever looks like a call, unless the span was also given it."""
        found = {likeness(call): (key, call) for key in self._values for call in self._calls(key)}
        if found:
            for key, value in self._given.items():
                for call in calls_under(key, value):
                    found.pop(likeness(call), None)
        return [Mention(attribute=key, name=call.name, arguments=call.arguments) for key, call in found.values()]

    def _calls(self, key: str) -> list[ToolCall]:
        value = self._values[key]
        if isinstance(value, str) and _NAME_OF_A_CALL.search(key):
            arguments = decoded(self._values.get(f"{key.removesuffix('name')}arguments"))
            return [ToolCall(name=value, arguments=arguments)]
        return calls_under(key, value)


def unread_in(spans: Sequence[SpanRecord], work: Sequence[SpanRecord]) -> list[str]:
    """What was not understood, and the attributes that mention a call which no model or tool span shows."""
    names = [name for span in spans for name in span.unread]
    if mentions := [mention for span in spans for mention in span.mentions]:
        entries = [*(entry for span in spans for entry in span.inputs), *(e for span in work for e in span.outputs)]
        calls = [entry for entry in entries if isinstance(entry, ToolCall)]
        # A result or an answer may be data that only looks like a call, and a framework's state repeats it.
        if mentions := _not_among(mentions, calls):
            mentions = _not_among(mentions, _lookalikes(entries))
        names += [mention.attribute for mention in mentions]
    return list(dict.fromkeys(names))


def _not_among(mentions: list[Mention], calls: Iterable[ToolCall]) -> list[Mention]:
    known = {mark for call in calls for mark in (likeness(call), _mark(call.name, None))}
    return [mention for mention in mentions if _mark(mention.name, mention.arguments) not in known]


def _mark(name: str, arguments: Any) -> str:
    return likeness(ToolCall(name=name, arguments=arguments))


def _lookalikes(entries: list[Entry]) -> Iterator[ToolCall]:
    for entry in entries:
        for data in [entry.text] if isinstance(entry, Turn) else [entry.arguments, entry.result]:
            yield from calls_under("data", data)
