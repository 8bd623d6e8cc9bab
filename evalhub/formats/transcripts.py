"""One transcript from a trace row's messages, tool calls and answer, which may repeat each other."""

from collections import defaultdict, deque
from collections.abc import Callable
from datetime import tzinfo
from typing import Any

from evalhub.formats.base import digest
from evalhub.formats.conversations import numbered, read_call
from evalhub.formats.records import Entry, ToolCall, Turn

_LIKENESS: tuple[Callable[[ToolCall], str], ...] = (
    lambda call: digest([call.name, call.arguments]),
    lambda call: call.name,
)


def transcript(messages: list[Entry], tool_calls: list[Any], answer: str, zone: tzinfo) -> list[Entry]:
    entries, unseen = _merge(messages, [read_call(call, "tool_calls", zone) for call in tool_calls])
    said = [place for place, entry in enumerate(entries) if isinstance(entry, Turn) and entry.role == "assistant"]
    last = entries[said[-1]] if said else None
    if answer.strip() and not (isinstance(last, Turn) and last.text.strip() == answer.strip()):
        return numbered([*entries, *unseen, Turn(role="assistant", text=answer)])
    place = said[-1] if said else len(entries)
    return numbered([*entries[:place], *unseen, *entries[place:]])


def _merge(messages: list[Entry], listed: list[ToolCall]) -> tuple[list[Entry], list[ToolCall]]:
    """The messages, with what the list adds to their calls, and the listed calls that they lack."""
    entries = list(messages)
    unpaired = {place: entry for place, entry in enumerate(entries) if isinstance(entry, ToolCall)}
    for likeness in _LIKENESS:
        if not (unpaired and listed):
            break
        places = defaultdict[str, deque[int]](deque)
        for place, call in unpaired.items():
            places[likeness(call)].append(place)
        unseen = []
        for call in listed:
            if alike := places[likeness(call)]:
                place = alike.popleft()
                entries[place] = _filled_in(unpaired.pop(place), call)
            else:
                unseen.append(call)
        listed = unseen
    return entries, listed


def _filled_in(call: ToolCall, other: ToolCall) -> ToolCall:
    return other.model_copy(update={field: value for field, value in call if value is not None and value != {}})
