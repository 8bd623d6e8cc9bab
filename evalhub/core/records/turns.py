"""The turns of a conversation, each of which was recorded as a trace of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evalhub.core.adapters.plain import likeness
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.trace import TraceRecord


def is_from(role: str, entry: Entry) -> bool:
    return isinstance(entry, Turn) and entry.role == role


def without_repeats(entries: Sequence[Entry], earlier: Iterable[Entry]) -> list[Entry]:
    """A turn's trace may begin with the conversation so far. What follows its last user message is always new."""
    start = max((place for place, entry in enumerate(entries) if is_from("user", entry)), default=0)
    known, new = Counter(map(_identity, earlier)), []
    for entry in entries[:start]:
        known[key := _identity(entry)] -= 1
        if known[key] < 0:
            new.append(entry)
    return [*new, *entries[start:]]


def session_turns(traces: Iterable[TraceRecord]) -> list[list[Entry]]:
    """What each trace adds to the conversation, without system prompts and the trace's own step numbers."""
    turns: list[list[Entry]] = []
    said: list[Entry] = []
    for trace in traces:
        question = [Turn(role="user", text=trace.input)] if trace.input and not trace.said_by("user") else []
        entries = without_repeats([*question, *trace.transcript], said)
        turns.append([entry.model_copy(update={"step": None}) for entry in entries if not is_from("system", entry)])
        said += turns[-1]
    return turns


def _identity(entry: Entry) -> tuple[str, str]:
    return ("call", likeness(entry)) if isinstance(entry, ToolCall) else (entry.role, entry.text.strip())
