"""A trace from production: the case that it implies, and the text by which it is found."""

import re
from contextlib import suppress

from evalhub.core.adapters import read_messages
from evalhub.core.json_text import as_text, unescaped
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry, ToolCall
from evalhub.core.records.trace import TraceRecord
from evalhub.core.values import folded

_TERM = re.compile(r'["“”「『]([^"“”」』]*)["“”」』]|[^\s"“”「」『』]+')


def case_of(trace: TraceRecord) -> CaseRecord:
    """Earlier turns and context travel in the metadata, so that rules count only this turn's calls."""
    return CaseRecord(
        case_id=trace.case_id or trace.trace_id,
        input=trace.question,
        history=_history(trace),
        context=trace.metadata.get("context"),
    )


def _history(trace: TraceRecord) -> list[Entry]:
    with suppress(UserError):  # an app may keep something else under that name
        return read_messages(history) if (history := trace.metadata.get("history")) else []
    return []


def session_of(trace: TraceRecord) -> str:
    """A trace that was built from spans, or sent by an older SDK, has the id in its metadata."""
    stated = trace.session_id or trace.metadata.get("session_id")
    return str(stated)[:MAX_ID_LENGTH] if type(stated) in (str, int) else ""


def can_be_judged(trace: TraceRecord) -> bool:
    """A missing answer is the agent's fault only if the trace is whole. Words before a call are not yet an answer."""
    is_answered = bool(trace.final_answer) and not isinstance(trace.transcript[-1], ToolCall)
    return bool(trace.question) and (is_answered or trace.calls_recorded)


def search_text(trace: TraceRecord) -> str:
    """A line for each message or value, so that a phrase is found across line breaks but not across messages."""
    pieces = [trace.trace_id, trace.case_id, trace.user_id, session_of(trace), trace.input, trace.error]
    for entry in [*_history(trace), *trace.transcript]:
        pieces += (
            [entry.name, entry.arguments, entry.result, entry.error] if isinstance(entry, ToolCall) else [entry.text]
        )
    return "\n".join(_searchable(unescaped(as_text(piece))) for piece in pieces if piece)


def search_terms(query: str) -> list[str]:
    """Its words, and each quoted phrase as one."""
    return [term for match in _TERM.finditer(folded(query)) if (term := _searchable(match[match.lastindex or 0]))]


def _searchable(text: str) -> str:
    return " ".join(folded(text).split())
