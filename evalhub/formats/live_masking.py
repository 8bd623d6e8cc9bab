"""Masking traces and spans. Ids, model names and tool names stay as they are, so that they still join."""

import re
from typing import Any

from evalhub.formats.base import storable
from evalhub.formats.limits import MAX_ID_LENGTH
from evalhub.formats.masking import Masker
from evalhub.formats.otlp.spans import Reply, SpanRecord
from evalhub.formats.records import Entry, ModelCall, TraceRecord, Turn

_ESCAPES = re.compile(r"(?<!\\)(?:\\+u[0-9a-fA-F]{4})+")


def masked_trace(trace: TraceRecord, mask: Masker) -> TraceRecord:
    changes = _masked_fields(trace, mask, "input", "intent", "error", "metadata") | {
        "user_id": _masked_user(trace.user_id, mask),
        "transcript": [_masked_entry(entry, mask) for entry in trace.transcript],
        "model_calls": [_masked_model_call(call, mask) for call in trace.model_calls],
    }
    return trace.model_copy(update=changes)


def masked_span(span: SpanRecord, mask: Masker) -> SpanRecord:
    changes = _masked_fields(span, mask, "error", "session_id") | {
        "user_id": _masked_user(span.user_id, mask),
        "inputs": [_masked_entry(entry, mask) for entry in span.inputs],
        "outputs": [_masked_entry(entry, mask) for entry in span.outputs],
        "replies": [Reply(call_id=reply.call_id, result=_masked(reply.result, mask)) for reply in span.replies],
    }
    return span.model_copy(update=changes)


def unescaped(text: str) -> str:
    """With the characters that JSON's ``\\u`` escapes spell, however many times the JSON was quoted."""
    return _ESCAPES.sub(_characters, text) if "\\u" in text else text


def _characters(escapes: re.Match[str]) -> str:
    units = bytes.fromhex(escapes[0].replace("\\", "").replace("u", ""))
    return str(storable(units.decode("utf-16-be", errors="replace")))


def _masked_user(user_id: str, mask: Masker) -> str:
    return str(mask(user_id))[:MAX_ID_LENGTH]  # a token may be longer than what it hides


def _masked_entry(entry: Entry, mask: Masker) -> Entry:
    fields = ["text"] if isinstance(entry, Turn) else ["arguments", "result", "error"]
    changes = _masked_fields(entry, mask, *fields)
    return entry.model_copy(update=changes) if changes else entry


def _masked_model_call(call: ModelCall, mask: Masker) -> ModelCall:
    return call.model_copy(update=_masked_fields(call, mask, "response", "error"))


def _masked_fields(record: Any, mask: Masker, *names: str) -> dict[str, Any]:
    """Those that masking changes."""
    stated = ((name, value) for name in names if (value := getattr(record, name)))
    return {name: masked for name, value in stated if (masked := _masked(value, mask, name)) != value}


def _masked(value: Any, mask: Masker, name: str = "") -> Any:
    if isinstance(value, dict):
        return {_masked(key, mask): _masked(item, mask, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask, name) for item in value]
    # JSON inside a string can hide personal data behind escapes. Text with nothing to hide keeps them.
    if isinstance(value, str) and (plain := unescaped(value)) != value and (masked := mask(plain, name)) != plain:
        return masked
    return mask(value, name)
