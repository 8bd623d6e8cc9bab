"""OTLP over HTTP, in protobuf and JSON. The protobuf classes are slow to load, so each function imports its own."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evalhub.core.adapters.otlp.spans import Attributes, SentSpan
from evalhub.core.json_text import as_text, clean, decode
from evalhub.core.limits import MB
from evalhub.core.messages import Message, UserError, message
from evalhub.core.values import storable

PROTOBUF, JSON = "application/x-protobuf", "application/json"

_STATUS_ERROR = 2
_PARENT_IS_REMOTE = 0x200

MAX_BODY_BYTES = 64 * MB  # packed or unpacked
MAX_SPANS = 50_000
MAX_VALUES = 4_000_000

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}  # by wire type


# What a request holds is counted before it is decoded: two bytes of it can become a hundred in memory.


@dataclass(frozen=True)
class SpanBatch:
    spans: list[SentSpan]
    rejected: int  # spans with an invalid id


def unpack(body: bytes, encoding: str) -> bytes:
    if len(body) <= MAX_BODY_BYTES:
        try:
            body = _inflate(body, encoding.strip().lower(), MAX_BODY_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise UserError("otlp.bad_packing") from None
    if len(body) > MAX_BODY_BYTES:
        raise too_large()
    return body


def read_export(body: bytes, content_type: str) -> SpanBatch:
    from google.protobuf import json_format, message
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    request = ExportTraceServiceRequest()
    check_json_values(body)
    try:
        if content_type == PROTOBUF:
            check_protobuf_fields(body, request.DESCRIPTOR)
            request.ParseFromString(body)
        elif body:
            json_format.ParseDict(_with_base64_ids(_decoded(body)), request, ignore_unknown_fields=True)
    except (message.DecodeError, json_format.ParseError, AttributeError, IndexError, TypeError, ValueError):
        raise UserError("otlp.undecodable") from None

    scopes = [scope for resource in request.resource_spans for scope in resource.scope_spans]
    total = sum(len(scope.spans) for scope in scopes)
    check_span_count(total)
    spans = [_sent(span) for scope in scopes for span in scope.spans if _has_valid_ids(span)]
    return SpanBatch(spans, rejected=total - len(spans))


def write_success(rejected: int, content_type: str) -> bytes:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = str(message("otlp.bad_id"))
    return _serialised(response, content_type)


def write_failure(reason: Message, content_type: str) -> bytes:
    # The protocol asks for a google.rpc.Status. A span's status has its message in the same field.
    from opentelemetry.proto.trace.v1.trace_pb2 import Status

    return _serialised(Status(message=str(reason)), content_type)


def _serialised(message: Any, content_type: str) -> bytes:
    from google.protobuf.json_format import MessageToJson

    if content_type == PROTOBUF:
        return bytes(message.SerializeToString())
    return bytes(MessageToJson(message, indent=None, ensure_ascii=False), "utf-8")


def _inflate(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding in ("", "identity") or not body:
        return body
    if encoding == "gzip":
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit)
    if encoding != "deflate":
        raise UserError("otlp.unknown_packing")
    stream = zlib.decompressobj()
    data = stream.decompress(body, limit)
    if len(data) < limit and not stream.eof:
        raise EOFError
    return data


def _decoded(body: bytes) -> Any:
    try:
        return decode(body.decode("utf-8-sig"))
    except UserError:
        raise UserError("otlp.undecodable") from None


def _with_base64_ids(request: Any) -> Any:
    """OTLP spells ids in hex. Protobuf's own parser would read them as base64, with no error."""
    scopes = [scope for resource in request.get("resourceSpans") or [] for scope in resource.get("scopeSpans") or []]
    spans = [span for scope in scopes for span in scope.get("spans") or []]
    check_span_count(len(spans))
    for span in spans:
        span.pop("links", None)
        for key in ("traceId", "spanId", "parentSpanId"):
            span[key] = base64.b64encode(_id_bytes(span.get(key) or "")).decode()
    return request


def _id_bytes(spelled: Any) -> bytes:
    try:
        return bytes.fromhex(spelled)
    except (TypeError, ValueError):
        return b"?"  # of no valid length, so that only this span is rejected


def _has_valid_ids(span: Any) -> bool:
    lengths = len(span.trace_id), len(span.span_id), len(span.parent_span_id) or 8
    return lengths == (16, 8, 8) and any(span.trace_id) and any(span.span_id)


def _sent(span: Any) -> SentSpan:
    attributes = _attributes(span.attributes)
    has_parent = any(span.parent_span_id) and not span.flags & _PARENT_IS_REMOTE
    return SentSpan(
        trace_id=span.trace_id.hex(),
        span_id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex() if has_parent else "",
        name=storable(span.name),
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        attributes=attributes,
        dropped_attributes=span.dropped_attributes_count,
        error=_error(span, attributes),
    )


def _error(span: Any, attributes: Attributes) -> str | None:
    """An instrumentor may give any of a status, an error type and an exception."""
    raised = next((_attributes(e.attributes) for e in reversed(span.events) if e.name == "exception"), {})
    # An exception alone may have been caught: that is so if the span says that it did not escape, or that all is well.
    escaped = raised and not span.status.code and as_text(raised.get("exception.escaped")).lower() != "false"
    if not (span.status.code == _STATUS_ERROR or attributes.get("error.type") or escaped):
        return None
    kind = as_text(attributes.get("error.type") or raised.get("exception.type"))
    text = as_text(raised.get("exception.message")) or storable(span.status.message)
    return (text if kind in text else ": ".join(filter(None, [kind, text]))) or "failed"


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    if text := value.string_value:  # as nearly all are, and asking which kind it is costs more than reading it
        return text.replace("\x00", "\ufffd")
    match value.WhichOneof("value"):
        case "string_value":
            return ""
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return {storable(key): item for key, item in _attributes(value.kvlist_value.values).items()}
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case "bool_value" | "int_value" | "double_value" as field:
            return clean(getattr(value, field))
    return None


def too_large() -> UserError:
    return UserError("otlp.too_large", megabytes=MAX_BODY_BYTES // MB, spans=MAX_SPANS)


def check_span_count(count: int) -> None:
    if count > MAX_SPANS:
        raise too_large()


def check_json_values(body: bytes) -> None:
    """Also for protobuf, whose attributes hold messages as JSON text."""
    if len(body) > MAX_VALUES and sum(map(body.count, b"{[,")) > MAX_VALUES:
        raise _too_many_values()


def check_protobuf_fields(body: bytes, descriptor: Any) -> None:
    """Walks the wire format and builds nothing. Raises ValueError or IndexError where it is not protobuf."""
    if len(body) <= MAX_VALUES // 2:  # as most are, and too few bytes to cost much
        return
    nested = _nested_messages(descriptor, {})
    spans_of_a_scope = nested[1][2]
    fields = spans = 0
    pending = [(0, len(body), nested)]
    while pending:
        place, end, nested = pending.pop()
        while place < end:
            fields += 1
            if fields > MAX_VALUES:
                raise _too_many_values()
            tag, place = _varint(body, place)
            if tag & 7 == _LENGTH_DELIMITED:
                length, start = _varint(body, place)
                place = start + length
                if length and tag >> 3 in nested:
                    pending.append((start, place, nested[tag >> 3]))
                if nested is spans_of_a_scope and tag >> 3 == 2:
                    check_span_count(spans := spans + 1)
            elif tag & 7 == _VARINT:
                _, place = _varint(body, place)
            elif tag & 7 in _FIXED_WIDTHS:
                place += _FIXED_WIDTHS[tag & 7]
            else:
                raise ValueError(tag)


def _nested_messages(descriptor: Any, known: dict[str, dict[int, Any]]) -> dict[int, Any]:
    """The same table for each field that holds a message, by the field's number."""
    if descriptor.full_name not in known:
        table = known[descriptor.full_name] = {}  # before it is filled, since a value can hold values
        table |= {f.number: _nested_messages(f.message_type, known) for f in descriptor.fields if f.message_type}
    return known[descriptor.full_name]


def _varint(body: bytes, place: int) -> tuple[int, int]:
    if (byte := body[place]) < 0x80:
        return byte, place + 1
    value = 0
    for count, byte in enumerate(body[place : place + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, place + count + 1
    raise ValueError(place)


def _too_many_values() -> UserError:
    return UserError("otlp.too_many_values", limit=MAX_VALUES)
