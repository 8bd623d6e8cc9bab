"""Counting what a request holds before it is decoded. Two bytes of it can become a hundred in memory."""

from typing import Any

from evalhub.core.limits import MB
from evalhub.core.messages import UserError

MAX_BODY_BYTES = 64 * MB  # packed or unpacked
MAX_SPANS = 50_000
MAX_VALUES = 4_000_000

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}  # by wire type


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
