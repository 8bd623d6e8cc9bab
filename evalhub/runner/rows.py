"""What passes between the runner and an agent: a case's history in, and text or a trace out."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC
from typing import Any

from pydantic import BaseModel

from evalhub.core.adapters import write_messages
from evalhub.core.adapters.nodes import fold
from evalhub.core.messages import UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import unread_note
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.trace_rows import has_outcome, parse_trace, trace_row
from evalhub.sdk.errors import log_exceptions
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.trace import Trace

# Given the case and the test's trace, returns text, a trace, or an awaitable of either.
Caller = Callable[[CaseRecord, Trace], Any]

MAX_REPLY_MB = 5
MAX_REPLY_BYTES = MAX_REPLY_MB * 1_000_000
MAX_ERROR_CHARACTERS = 2000


class BadReply(UserError):
    """Fails one result, where a plain UserError stops the command."""


def history(case: CaseRecord) -> list[Json]:
    return write_messages(case.history)


def finished_row(trace: Trace, reply: Any) -> Json:
    """What was recorded, overlaid with what the agent itself returned."""
    row = trace.row()
    if reply is trace or (reply is None and row.keys() & {"final_answer", "error"}):
        reply = {"final_answer": row.get("final_answer", "")}
    stated = trace.redacted(_stated(trace, reply))
    seen, told = row.get("tool_calls", []), stated.get("tool_calls", [])
    notes, account = row.pop("messages", []), _parsed(stated)
    if stated.get("messages") and len(told) >= len(seen) and _names(seen) <= _names(told):
        row.pop("tool_calls", None)
    elif seen and (len(seen) >= len(told) or not _names(seen) <= _names(told)):
        # An agent's own account cannot hide a call that was seen.
        unseen = [call for call in told if not _names([call]) <= _names(seen)]
        notes += write_messages(map(unread_note, account.unread))
        stated = {name: value for name, value in stated.items() if name != "messages"} | {"tool_calls": seen + unseen}
    if notes:
        stated["messages"] = notes + stated.get("messages", [])
    if "metadata" in stated:
        stated["metadata"] = row.get("metadata", {}) | stated["metadata"]
    row |= stated | {"case_id": trace.case_id, "trial": trace.trial}
    if trace.max_tool_calls is not None and len(row.get("tool_calls", [])) > trace.max_tool_calls:
        row["error"] = str(message("agent.too_many_calls", limit=trace.max_tool_calls))
    _parsed(row)
    return row


def _names(calls: list[Json]) -> set[str]:
    return {fold(call["name"]) for call in calls}


def failed_row(trace: Trace, error: str) -> Json:
    """The error, with as much of the recording as can be read: a spoilt field must not cost the run."""
    trace.error = trace.redacted(error)[:MAX_ERROR_CHARACTERS]
    row: Json = {"case_id": trace.case_id, "trial": trace.trial, "error": snapshot(trace.error)}
    with log_exceptions():
        for name, value in trace.row().items():
            with suppress(BadReply):
                _parsed(row | {name: value})
                row.setdefault(name, value)
    return row


def _stated(trace: Trace, reply: Any) -> Json:
    if isinstance(reply, str):
        reply = {"final_answer": reply}
    elif isinstance(reply, Trace):
        reply = reply.row()
    elif isinstance(reply, TraceRecord):
        reply = trace_row(reply)
    elif isinstance(reply, BaseModel):
        reply = {"final_answer": reply.model_dump(by_alias=True)}
    elif isinstance(reply, Mapping) and not has_outcome(reply):
        reply = {"final_answer": dict(reply)}
    elif not isinstance(reply, Mapping):
        raise BadReply("agent.wrong_type", type=type(reply).__name__)
    # The run says which case and trial this is, whatever the agent calls them.
    return trace_row(_parsed(_as_json(reply) | {"case_id": trace.case_id, "trial": trace.trial}))


def _as_json(reply: Mapping) -> Json:
    try:
        text = json.dumps(dict(reply), ensure_ascii=False, default=snapshot)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadReply("agent.malformed", cause=str(error)) from None
    if len(text.encode(errors="replace")) > MAX_REPLY_BYTES:
        raise BadReply("agent.too_large", limit=MAX_REPLY_MB)
    return dict(json.loads(text, parse_constant=str))


def _parsed(row: Json) -> TraceRecord:
    try:
        return parse_trace(row, UTC)
    except UserError as error:
        raise BadReply("agent.malformed", cause=error.message) from None
