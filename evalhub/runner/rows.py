"""Turning the outcome of an agent's call into a row of a trace file."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC

from evalhub.core.adapters import write_messages
from evalhub.core.adapters.nodes import fold
from evalhub.core.messages import UserError, message
from evalhub.core.records.entries import Entry, unread_note
from evalhub.core.records.recorded_replies import with_replies_read
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.trace_rows import has_outcome, parse_trace, trace_row
from evalhub.core.records.turns import is_from, without_repeats
from evalhub.runner.spans import with_sent_spans
from evalhub.sdk.calls import MAX_ERROR_CHARACTERS
from evalhub.sdk.errors import describe
from evalhub.sdk.replies import Json


def result_row(request: Json, outcome: Json, earlier: Sequence[Entry] | None = None) -> Json:
    """For a turn of a conversation, `earlier` is the history that the agent was given."""
    key = {"case_id": request["case_id"], "trial": request["trial"]}  # the agent cannot change these
    recorded = with_replies_read(outcome["recorded"])
    if "spans" in outcome:
        recorded = with_sent_spans(recorded, outcome["spans"], request["query"])
    if "error" in outcome:
        return _failed_row(key, recorded, outcome["error"])
    try:
        reply = outcome["reply"] if has_outcome(outcome["reply"]) else {"final_answer": outcome["reply"]}
        told = parse_trace(reply | key, UTC).model_copy(update={"test_error": "", "simulated_user": None})
        row = _merged(recorded, trace_row(told if earlier is None else _own_turn(told, earlier))) | key
        if len(row.get("tool_calls", [])) > request["max_tool_calls"]:
            row["error"] = str(message("agent.too_many_calls", limit=request["max_tool_calls"]))
        parse_trace(row, UTC)
    except Exception as error:
        cause = message("agent.malformed", cause=error.message if isinstance(error, UserError) else describe(error))
        return _failed_row(key, recorded, str(cause)[:MAX_ERROR_CHARACTERS])
    return row


def _own_turn(reply: TraceRecord, earlier: Sequence[Entry]) -> TraceRecord:
    """A reply may repeat its history and its query. Of what stands before the query, only new calls and notes count."""
    entries = without_repeats(reply.transcript, earlier)
    start = max((place + 1 for place, entry in enumerate(entries) if is_from("user", entry)), default=0)
    before = [entry for entry in entries[:start] if not (is_from("user", entry) or is_from("assistant", entry))]
    return reply.model_copy(update={"transcript": [*before, *entries[start:]]})


def _merged(recorded: Json, reply: Json) -> Json:
    """The reply's fields replace the recorded ones, except that a reply cannot hide a recorded tool call."""
    row = dict(recorded)
    seen, told = row.get("tool_calls", []), reply.get("tool_calls", [])
    notes = row.pop("messages", [])
    if reply.get("messages") and len(told) >= len(seen) and _names(seen) <= _names(told):
        row.pop("tool_calls", None)
    elif seen and (len(seen) >= len(told) or not _names(seen) <= _names(told)):
        unseen = [call for call in told if not _names([call]) <= _names(seen)]
        notes = notes + write_messages(map(unread_note, parse_trace(reply, UTC).unread))
        reply = {name: value for name, value in reply.items() if name != "messages"} | {"tool_calls": seen + unseen}
    if notes:
        reply["messages"] = notes + reply.get("messages", [])
    if "metadata" in reply:
        reply["metadata"] = row.get("metadata", {}) | reply["metadata"]
    return row | reply


def _names(calls: list[Json]) -> set[str]:
    return {fold(call["name"]) for call in calls}


def _failed_row(key: Json, recorded: Json, error: str) -> Json:
    """The error, and each recorded field that is valid. One invalid field would make the whole run's file invalid."""
    row = key | {"error": error}
    for name, value in recorded.items():
        with suppress(Exception):
            parse_trace(row | {name: value}, UTC)
            row.setdefault(name, value)
    return row
