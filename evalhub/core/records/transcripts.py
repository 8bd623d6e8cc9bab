"""One transcript from a trace row's messages, tool calls, answer and other fields, which may repeat each other."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from evalhub.core import adapters
from evalhub.core.adapters.conversation import has_unexplained_reply
from evalhub.core.adapters.events import Boundary, Call, Event, Reply, Text, Unread
from evalhub.core.adapters.hidden_calls import Fingerprints, holds_another_call
from evalhub.core.adapters.nodes import decoded, fold
from evalhub.core.adapters.plain import likeness
from evalhub.core.adapters.reasoning import without_reasoning
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Entry, ToolCall, Turn, unread_names, unread_note
from evalhub.core.records.trace import ModelCall
from evalhub.core.tables import cells

_LIKENESS: tuple[Callable[[ToolCall], str], ...] = (likeness, lambda call: call.name)


@dataclass(frozen=True)
class Transcript:
    entries: list[Entry]
    calls_recorded: bool


def take_transcript(
    values: dict[str, Any], model_calls: Sequence[ModelCall], zone: tzinfo, is_read: Callable[[str], Any]
) -> Transcript:
    """Removes the fields that turn out to hold the conversation. `is_read` knows the fields that hold no calls."""
    events, shows_calls = _take_conversation(values, zone)
    stated = cells.items(decoded(values.get("tool_calls")), "tool_calls")
    listed = adapters.read_calls(stated, "tool_calls", zone).entries if stated else []
    calls, notes = _calls(listed), [entry for entry in listed if isinstance(entry, Turn)]
    messages = adapters.conversation(events, calls).entries if events else []
    if has_unexplained_reply([*messages, *notes]):
        is_recorded = bool(calls)
    else:
        is_recorded = stated is not None or (shows_calls and bool(messages))

    entries, unseen = _merge(messages, calls)
    entries = _with_answer(entries, unseen, cells.text(values.get("final_answer")))
    if is_recorded:  # only then could a call that stands elsewhere be taken for no call
        known = Fingerprints(_calls(entries))
        others = {
            name: value for name, value in values.items() if name in ("input", "final_answer") or not is_read(name)
        }
        notes += [unread_note(name) for name, value in others.items() if holds_another_call(name, value, known)]
        entries = _as_requested(entries, model_calls, notes) if model_calls else entries
    entries = [*(note for note in notes if note not in entries), *entries]
    return Transcript(adapters.as_transcript(entries), is_recorded and not unread_names(entries))


def _calls(entries: Sequence[Entry]) -> list[ToolCall]:
    return [entry for entry in entries if isinstance(entry, ToolCall)]


def _take_conversation(values: dict[str, Any], zone: tzinfo) -> tuple[list[Event], bool]:
    """It is in `messages`, or spread over a request and its reply. Also whether it would show every call."""
    events = adapters.read_events(values.get("messages"), "messages", zone) if "messages" in values else []
    shows_calls = bool(events)
    output = decoded(values.get("final_answer"))
    has_output = adapters.is_conversation(output)
    if not events and adapters.is_conversation(asked := decoded(values.get("input"))):
        request = adapters.read_events(asked, "input", zone)
        if has_output or isinstance(values["input"], list) or _awaits_reply(request):  # or it is the user's own data
            events = request
            shows_calls = any(isinstance(event, Call | Reply) for event in events)
            del values["input"]

    if has_output:
        del values["final_answer"]
    elif _awaits_reply(events):
        output = decoded(values.get("response")) or {"choices": decoded(values.get("choices"))}
        has_output = adapters.is_conversation(output)
    if has_output:
        reply = adapters.read_events(output, "output", zone, role="assistant")
        # A last message alone says nothing of the calls before it.
        shows_calls |= bool(events) or isinstance(output, list) or [*map(_is_the_agents, _said(reply))] != [True]
        shows_calls |= any(isinstance(event, Call) for event in reply)
        events = _joined(events, reply)
    if events and (system := values.pop("system", None) or values.pop("instructions", None)):
        events = [*adapters.read_system(system), *events]
    return events, shows_calls


def _said(events: list[Event]) -> list[Event]:
    return [
        event
        for event in events
        if isinstance(event, Call | Reply) or (isinstance(event, Text) and event.text and event.role != "system")
    ]


def _is_the_agents(event: Event) -> bool:
    return isinstance(event, Call) or (isinstance(event, Text) and event.role == "assistant")


def _awaits_reply(events: list[Event]) -> bool:
    match _said(events):
        case [*_, Call(call)]:
            return call.result is not None or call.error is not None
        case [*_, last]:
            return not _is_the_agents(last)
    return False


def _joined(request: list[Event], reply: list[Event]) -> list[Event]:
    """A graph's final state repeats the request, and a logged conversation may already end with the reply."""
    asked, answered = _said(request), _said(reply)
    if answered[: len(asked)] == asked:
        prompts = [event for event in request if isinstance(event, Text | Unread) and event not in reply]
        return [*prompts, Boundary(), *reply]
    if answered and asked[-len(answered) :] == answered:
        return [*request, *(event for event in reply if not isinstance(event, Text | Call | Reply))]
    return [*request, Boundary(), *reply]


def _with_answer(entries: list[Entry], unseen: list[ToolCall], answer: str) -> list[Entry]:
    said = [place for place, entry in enumerate(entries) if isinstance(entry, Turn) and entry.role == "assistant"]
    last = entries[said[-1]] if said else None
    if answer.strip() and not (isinstance(last, Turn) and _spoken(last.text) == _spoken(answer)):
        return [*entries, *unseen, Turn(role="assistant", text=answer)]
    place = said[-1] if said else len(entries)
    return [*entries[:place], *unseen, *entries[place:]]


def _spoken(text: str) -> str:
    return without_reasoning(text).strip()


def _merge(messages: list[Entry], listed: list[ToolCall]) -> tuple[list[Entry], list[ToolCall]]:
    """The messages, with what the list adds to their calls, and the listed calls that they lack."""
    entries = list(messages)
    places = _places(entries, listed, _LIKENESS)
    for position, place in places.items():
        stated = {field: value for field, value in entries[place] if value is not None and value != {}}
        entries[place] = listed[position].model_copy(update=stated)
    return entries, [call for position, call in enumerate(listed) if position not in places]


def _places(
    entries: list[Entry], calls: list[ToolCall], likenesses: Sequence[Callable[[ToolCall], str]]
) -> dict[int, int]:
    """From a call's position to that of the entry that records the same call."""
    found: dict[int, int] = {}
    for key in likenesses:
        if not entries or len(found) == len(calls):
            break
        taken = set(found.values())
        alike = defaultdict[str, deque[int]](deque)
        for place, entry in enumerate(entries):
            if isinstance(entry, ToolCall) and place not in taken:
                alike[key(entry)].append(place)
        for position, call in enumerate(calls):
            if position not in found and (places := alike[key(call)]):
                found[position] = places.popleft()
    return found


def _as_requested(entries: list[Entry], model_calls: Sequence[ModelCall], notes: list[Turn]) -> list[Entry]:
    """The model's replies show which calls it asked for together, and any that the trace leaves out."""
    replies = [_requested(call.response) for call in model_calls if call.response and not call.error]
    asked = [
        call.model_copy(update={"batch": call.batch and number})
        for number, calls in enumerate(replies, 1)
        for call in calls
    ]
    places = _places(entries, asked, (likeness, lambda call: fold(call.name)))
    names = {fold(call.name) for call in _calls(entries)}
    if any(fold(call.name) not in names for call in asked):
        notes.append(unread_note("model_calls"))
    if any(call.batch for call in _calls(entries)):
        return entries
    batches = {place: asked[position].batch for position, place in places.items() if asked[position].batch}
    return [
        entry.model_copy(update={"batch": batches[place]}) if place in batches else entry
        for place, entry in enumerate(entries)
    ]


def _requested(response: Any) -> list[ToolCall]:
    if isinstance(response, dict) and "tool_calls" in response:
        response = {"role": "assistant", "tool_calls": response["tool_calls"]}
    with suppress(UserError):  # `response` may hold anything
        return _calls(adapters.conversation(adapters.read_events(response, role="assistant")).entries)
    return []
