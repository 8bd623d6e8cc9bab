"""Adding an agent's OpenTelemetry spans to the trace of its test."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC

from evalhub.core.adapters import write_messages
from evalhub.core.adapters.nodes import fold
from evalhub.core.adapters.otlp.reading import read_span
from evalhub.core.adapters.otlp.rebuilding import rebuild
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.adapters.otlp.wire import JSON, read_export
from evalhub.core.json_text import encode
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Turn, unread_note
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.trace_rows import trace_row
from evalhub.core.tables import cells
from evalhub.sdk.replies import Json
from evalhub.sdk.spans import MAX_SPANS, caller_span_id

WAIT_SECONDS = 7  # exporters send every 5 seconds
POLL_SECONDS = 0.25
OUTSIDE_THE_ROOT_MS = 250  # of a call's time, for the network and the agent's web server

# The spans that a server has received for a trace id, or None if no agent can send it any.
ReceivedSpans = Callable[[str], list[SpanRecord] | None]


class SpanWaiter:
    """Waits for the spans of an agent behind a URL. Once it has waited in vain, it takes the agent to send none."""

    def __init__(self, received: ReceivedSpans) -> None:
        self.received = received
        self.has_seen_any = self.has_waited_in_vain = False

    def spans_of(self, recorded: Json, answer: str) -> list[SpanRecord]:
        trace_id, gives_up_at = recorded["trace_id"], time.monotonic() + WAIT_SECONDS
        while (received := self.received(trace_id)) is not None:
            caller = caller_span_id(trace_id)
            spans = [
                span.model_copy(update={"parent_id": ""}) if span.parent_id == caller else span for span in received
            ]
            self.has_seen_any |= bool(spans)
            is_late = time.monotonic() > gives_up_at
            self.has_waited_in_vain |= is_late
            sends_none = self.has_waited_in_vain and not self.has_seen_any
            if is_late or sends_none or _are_all(spans, answer, recorded["latency_ms"]):
                return spans
            time.sleep(POLL_SECONDS)
        return []


def _are_all(spans: list[SpanRecord], answer: str, latency_ms: float) -> bool:
    """A span is sent when it ends, so the last to come is one around the whole call, or the one with the answer."""
    known = {span.span_id for span in spans} | {""}
    if not spans or any(span.parent_id not in known for span in spans) or not (record := rebuild("", spans)):
        return False
    roots_ms = [(span.end - span.start) / 1e6 for span in spans if not span.parent_id]
    is_around_all = len(roots_ms) == 1 < len(spans) and latency_ms - roots_ms[0] < OUTSIDE_THE_ROOT_MS
    return is_around_all or (bool(answer) and record.final_answer.strip() == answer.strip())


def with_sent_spans(recorded: Json, export: Json, question: str) -> Json:
    """For the OTLP request in which a Python agent's process hands over its spans."""
    try:
        sent = read_export(encode(export).encode(), JSON).spans
    except UserError:  # it is too large, and could hold any call
        return recorded | {"messages": [*write_messages([unread_note("spans")]), *recorded.get("messages", [])]}
    return with_spans(recorded, [read_span(span) for span in sent], question)


def with_spans(recorded: Json, spans: Sequence[SpanRecord], question: str) -> Json:
    """What the recorder saw stays as it is. Spans add the calls that it could not see, such as the agent's own."""
    if not (record := _rebuilt(spans, question)):
        return recorded
    told = trace_row(record.model_copy(update={"calls_recorded": True}))
    row = {name: told[name] for name in ("user_id", "session_id", "retrieved") if name in told} | recorded
    if "model_calls" not in recorded:
        row |= {name: told[name] for name in ("model_calls", "token_usage") if name in told}
    if record.unread:
        row["messages"] = [*write_messages(map(unread_note, record.unread)), *row.get("messages", [])]
    if "partial_tool_calls" in recorded.get("metadata", {}):
        return row

    calls, added = _all_calls(row.pop("tool_calls", []), told["tool_calls"])
    if "tool_calls" in recorded:
        is_complete = all(call["arguments"] is not None for call in added) and len(spans) <= MAX_SPANS
    else:  # spans of model calls alone say no more about the agent's own calls than the recorder did
        follows_the_agent = bool(calls) or any(span.kind == "agent" for span in spans)
        is_complete = record.calls_recorded and (follows_the_agent or "model_calls" not in recorded)
    if is_complete:
        return row | {"tool_calls": calls}
    return row | {"metadata": row.get("metadata", {}) | {"partial_tool_calls": calls}} if calls else row


def _rebuilt(spans: Sequence[SpanRecord], question: str) -> TraceRecord | None:
    """The test knows the question, so the agent's spans need not state it."""
    if all(span.kind == "other" for span in spans):
        return None
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    test = SpanRecord(span_id="test", kind="agent", start=start, end=end, inputs=[Turn(role="user", text=question)])
    return rebuild("", [test, *spans], cut_short=len(spans) > MAX_SPANS)


def _all_calls(seen: list[Json], told: list[Json]) -> tuple[list[Json], list[Json]]:
    """Each call once and in order, and those among them that only spans show."""
    if not seen:
        return told, told
    calls = [dict(call) for call in seen]
    unmatched, added = list(calls), told
    for is_same in (_has_same_arguments, _has_same_name):
        waiting, added = added, []
        for call in waiting:
            place = next((place for place, other in enumerate(unmatched) if is_same(call, other)), None)
            if place is None:
                added.append(call)
                continue
            # A framework tells the model of an exception in plain text, and only the span shows that it is one.
            same = unmatched.pop(place)
            same |= {name: call[name] for name in ("result", "error") if same.get(name) is None and call[name]}
    for call in added:
        place = next((place for place, other in enumerate(calls) if _began_before(call, other)), len(calls))
        calls.insert(place, {name: value for name, value in call.items() if name != "batch"})
    return calls, added


def _has_same_name(one: Json, other: Json) -> bool:
    return fold(one["name"]) == fold(other["name"])


def _has_same_arguments(one: Json, other: Json) -> bool:
    return _has_same_name(one, other) and one.get("arguments") == other.get("arguments")


def _began_before(one: Json, other: Json) -> bool:
    first, second = (cells.time(call.get("timestamp"), "tool_calls", UTC) for call in (one, other))
    return bool(first and second and first < second)
