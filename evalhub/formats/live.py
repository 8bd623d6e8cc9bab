"""A trace from production: the case that it implies, and the text by which it is found."""

from contextlib import suppress

from evalhub.formats.base import folded
from evalhub.formats.conversations import read_messages
from evalhub.formats.jsontext import as_text, unescaped
from evalhub.formats.messages import Refusal
from evalhub.formats.records import CaseRecord, Entry, ToolCall, TraceRecord


def case_of(trace: TraceRecord) -> CaseRecord:
    """Earlier turns and context travel in the metadata, so that rules count only this turn's calls."""
    history: list[Entry] = []
    with suppress(Refusal):  # an app may keep something else under that name
        history = read_messages(trace.metadata.get("history") or [])
    return CaseRecord(
        case_id=trace.case_id or trace.trace_id,
        input=trace.question,
        history=history,
        context=trace.metadata.get("context"),
    )


def can_be_judged(trace: TraceRecord) -> bool:
    """A missing answer is the agent's fault only if the trace is whole. Words before a call are not yet an answer."""
    is_answered = bool(trace.final_answer) and not isinstance(trace.transcript[-1], ToolCall)
    return bool(trace.question) and (is_answered or trace.calls_recorded)


def search_text(trace: TraceRecord) -> str:
    pieces = [trace.trace_id, trace.case_id, trace.user_id, trace.input, trace.error]
    for entry in trace.transcript:
        pieces += (
            [entry.name, entry.arguments, entry.result, entry.error] if isinstance(entry, ToolCall) else [entry.text]
        )
    return folded(unescaped("\n".join(as_text(piece) for piece in pieces if piece)))
