"""One trace from its spans, in whatever order they came."""

from collections.abc import Sequence
from typing import Any

from evalhub.core.adapters import as_transcript, without_batches, write_messages
from evalhub.core.adapters.otlp.reading import unread_in
from evalhub.core.adapters.otlp.retrieval import passages_in
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.adapters.otlp.steps import Steps, last_question, moment
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.records.entries import Entry, ToolCall, Turn, unread_note
from evalhub.core.records.trace import ModelCall, TraceRecord, Usage
from evalhub.core.records.usage import total_usage


def rebuild(trace_id: str, records: Sequence[SpanRecord], *, cut_short: bool = False) -> TraceRecord | None:
    """None for a trace with no model, tool or agent in it, such as a health check's."""
    spans = sorted(records, key=lambda span: (span.start, -span.end, span.span_id))
    if all(span.kind == "other" for span in spans):
        return None
    work = _once_each([span for span in spans if span.kind in ("model", "tool")])
    models = [span for span in work if span.kind == "model"]
    roots = [span for span in spans if not span.parent_id]
    agents = _around(work, [span for span in spans if span.kind == "agent"])

    steps = _steps(work)
    history, question = _question(agents, models)
    answer = next((text for span in agents if (text := _words(span.outputs))), "")
    error = next((span.error for span in [*roots[:1], *agents[:1]] if span.error), None)
    if models and not (error or answer):
        error = models[-1].error

    known = {span.span_id for span in spans} | {""}
    has_orphans = any(span.parent_id not in known for span in spans)
    lost_spans = cut_short or not roots or has_orphans or steps.missed_a_model_call
    lacks_content = not (question and work) or steps.lacks_arguments or any(span.damaged for span in work)
    is_waiting = bool(models) and len(models[-1].call_ids) > models[-1].finished_calls
    breaks_off = is_waiting and not (answer or error)  # no model received the last results
    unread = [*unread_in(spans, work), *_lost_with_a_twin(spans, steps)]
    # A partial sum would make the trace look cheap.
    sums_all = not (lost_spans or (breaks_off and models[-1].parent_id))
    answered = [span for span in models if not span.error or span.usage.total is not None]
    return TraceRecord(
        trace_id=trace_id,
        user_id=next((span.user_id for span in spans if span.user_id), ""),
        session_id=next((span.session_id for span in spans if span.session_id), "")[:MAX_ID_LENGTH],
        model=next((span.model for span in reversed(models) if span.model), ""),
        input=question,
        transcript=as_transcript([*map(unread_note, unread), *_ending_with(answer, steps.entries)]),
        retrieved=None if cut_short else passages_in(spans),
        calls_recorded=not (lost_spans or lacks_content or breaks_off or unread),
        model_calls=[_model_call(span) for span in models],
        token_usage=total_usage([span.usage for span in answered]) if sums_all else Usage(),
        latency_ms=_latency(roots[0]) if roots else None,
        started_at=next((moment(span.start) for span in spans if span.start), None),
        error=error,
        metadata=_metadata(spans, models, history),
    )


def _once_each(work: list[SpanRecord]) -> list[SpanRecord]:
    """Two instrumentors may record one call: one span inside the other, or both at once with the same response."""
    kept: list[SpanRecord] = []
    by_span: dict[str, int] = {}
    by_response: dict[str, int] = {}
    for span in work:
        place = by_span.get(span.parent_id, by_response.get(span.response_id))
        if place is None or not _is_same_call(kept[place], span):
            place = len(kept)
            kept.append(span)
        elif kept[place].damaged or (span.kind == "model" and not span.damaged):
            kept[place] = span
        by_span[span.span_id] = place
        if span.response_id:
            by_response[span.response_id] = place
    return sorted(kept, key=lambda span: (span.start, -span.end))


def _is_same_call(first: SpanRecord, second: SpanRecord) -> bool:
    if first.kind != second.kind or second.start >= first.end:
        return False
    if first.kind == "tool":
        return _names(first) == _names(second)
    return first.response_id == second.response_id or first.span_id == second.parent_id


def _names(span: SpanRecord) -> list[str]:
    return [entry.name for entry in span.outputs if isinstance(entry, ToolCall)]


def _lost_with_a_twin(spans: list[SpanRecord], steps: Steps) -> list[str]:
    """Calls that only the other instrumentor saw."""
    shown = {entry.name for entry in steps.entries if isinstance(entry, ToolCall)}
    asked = dict.fromkeys(name for span in spans if span.kind == "model" for name in _names(span))
    return [name for name in asked if name not in shown]


def _around(work: list[SpanRecord], agents: list[SpanRecord]) -> list[SpanRecord]:
    """The agent spans that cover all the work. Any other is a step, whose words were not the user's."""
    if not work:
        return agents
    return [agent for agent in agents if agent.start <= work[0].start and work[-1].start <= agent.end]


def _steps(work: list[SpanRecord]) -> Steps:
    steps = Steps()
    for span in work:
        if span.kind == "model":
            steps.add_model_span(span)
        elif span.outputs:
            steps.add_tool_span(span)
    return steps


def _question(agents: list[SpanRecord], models: list[SpanRecord]) -> tuple[list[Entry], str]:
    """The turns before the user's last words, and those words."""
    places = [(span.inputs, last_question(span.inputs)) for span in [*agents, *models[:1]]]
    asked = [(inputs[:place], _words([inputs[place]])) for inputs, place in places if place >= 0]
    if not asked:
        return [], ""
    question = asked[0][1]
    # An agent span often has the question alone, while the model was also told what came before it.
    return next((history for history, words in asked if history and question in words), []), question


def _words(entries: list[Entry]) -> str:
    return next((entry.text for entry in reversed(entries) if isinstance(entry, Turn)), "")


def _ending_with(answer: str, entries: list[Entry]) -> list[Entry]:
    if not answer or _words(entries).strip() == answer.strip():
        return entries
    return [*entries, Turn(role="assistant", text=answer)]


def _model_call(span: SpanRecord) -> ModelCall:
    calls = [entry for entry in span.outputs if isinstance(entry, ToolCall)]
    asked = [{"id": i, "name": c.name, "arguments": c.arguments} for i, c in zip(span.call_ids, calls, strict=True)]
    return ModelCall(
        model=span.model,
        usage=span.usage,
        response={"text": _words(span.outputs), "tool_calls": asked} if span.outputs else None,
        error=span.error,
        latency_ms=_latency(span),
        timestamp=moment(span.start),
    )


def _latency(span: SpanRecord) -> float | None:
    return round((span.end - span.start) / 1e6, 1) if 0 < span.start <= span.end else None


def _metadata(spans: list[SpanRecord], models: list[SpanRecord], history: list[Entry]) -> dict[str, Any]:
    cached = [span.cached_tokens for span in models if span.cached_tokens is not None]
    stated = {
        "history": write_messages(without_batches(history)) or None,
        "session_id": next((span.session_id for span in spans if span.session_id), None),
        "cached_input_tokens": sum(cached) if cached else None,
    }
    return {name: value for name, value in stated.items() if value is not None}
