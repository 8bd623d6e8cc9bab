"""Masking traces, spans and conversations. Ids and the names of models and tools stay, so that they still join."""

from typing import Any, TypeVar

from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.privacy.masking import Masker
from evalhub.core.records.entries import Entry, Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.values import Value

Record = TypeVar("Record", bound=Value)


def masked_trace(trace: TraceRecord, mask: Masker) -> TraceRecord:
    changes = _masked_fields(trace, mask, "input", "intent", "error", "test_error", "metadata") | {
        "user_id": _masked_id(trace.user_id, mask),
        "transcript": masked_entries(trace.transcript, mask),
        "session_id": _masked_id(trace.session_id, mask),
        "retrieved": trace.retrieved and [_masked(passage, mask, "text") for passage in trace.retrieved],
        "scores": {name: _masked(score, mask, "reason") for name, score in trace.scores.items()},
        "model_calls": [_masked(call, mask, "response", "error") for call in trace.model_calls],
    }
    return trace.model_copy(update=changes)


def masked_span(span: SpanRecord, mask: Masker) -> SpanRecord:
    changes = _masked_fields(span, mask, "error", "session_id", "unread") | {
        "user_id": _masked_id(span.user_id, mask),
        "inputs": masked_entries(span.inputs, mask),
        "outputs": masked_entries(span.outputs, mask),
        "replies": [_masked(reply, mask, "result", "error") for reply in span.replies],
        "mentions": [_masked(mention, mask, "attribute", "name", "arguments") for mention in span.mentions],
    }
    if span.retrieval and span.retrieval.passages:
        passages = [_masked(passage, mask, "text") for passage in span.retrieval.passages]
        changes["retrieval"] = span.retrieval.model_copy(update={"passages": passages})
    return span.model_copy(update=changes)


def masked_entries(entries: list[Entry], mask: Masker) -> list[Entry]:
    return [_masked_entry(entry, mask) for entry in entries]


def _masked_id(name: str, mask: Masker) -> str:
    return str(mask(name))[:MAX_ID_LENGTH]  # a token may be longer than what it hides


def _masked_entry(entry: Entry, mask: Masker) -> Entry:
    fields = ["text"] if isinstance(entry, Turn) else ["arguments", "result", "error"]
    return _masked(entry, mask, *fields)


def _masked(record: Record, mask: Masker, *names: str) -> Record:
    changes = _masked_fields(record, mask, *names)
    return record.model_copy(update=changes) if changes else record


def _masked_fields(record: Any, mask: Masker, *names: str) -> dict[str, Any]:
    """Those that masking changes."""
    stated = ((name, value) for name in names if (value := getattr(record, name)) and mask.may_change(value))
    return {name: masked for name, value in stated if (masked := mask(value, name)) != value}
