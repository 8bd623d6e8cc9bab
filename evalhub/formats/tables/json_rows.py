"""JSON Lines, and JSON documents that hold one row or a list of them."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from evalhub.formats.jsontext import DECODER, clean, decode, decode_if_json, json_refusal
from evalhub.formats.limits import MAX_ROW_CHARACTERS
from evalhub.formats.messages import Refusal, say
from evalhub.formats.tables.headers import Names
from evalhub.formats.tables.rows import Row

_ENVELOPES = ("data", "rows", "items", "records", "results", "cases", "traces", "ratings", "feedback", "events")
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?:#|//|```).*)*+")


def read_json(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    one_per_line = _has_one_row_per_line(text)
    text.seek(0)
    return _read_lines(file, text, names) if one_per_line else _read_document(file, text.read(), names)


def _has_one_row_per_line(text: TextIO) -> bool:
    """Either of the first two lines may be the broken one."""
    top = list(islice((line for line in text if _content(line)), 2))
    if len(top) < 2 or top[0].lstrip().startswith("["):
        return False
    return any(isinstance(decode_if_json(line), dict) for line in top)


def _content(line: str) -> str:
    """Nothing for a comment, or for the fence around lines pasted from a chat."""
    line = line.lstrip("\ufeff").strip()
    return "" if line.startswith(("#", "//", "```")) else line


def _read_lines(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    for number, line in enumerate(text, 1):
        if line := _content(line).removesuffix(","):
            try:
                _check_size(len(line))
                yield _row(file, number, decode(line), names)
            except Refusal as refusal:
                yield Row(file, number, {}, refusal.message)


def _read_document(file: str, text: str, names: Names) -> Iterator[Row]:
    for number, value, size in _values(file, text):
        rows = _opened(value, names)
        for row in rows:
            try:
                _check_size(size // len(rows))
                yield _row(file, number, clean(row), names)
            except Refusal as refusal:
                yield Row(file, number, {}, refusal.message)


def _values(file: str, text: str) -> Iterator[tuple[int, Any, int]]:
    """The line, value and size of each item, decoded one by one so that a long list is never whole in memory."""
    line, counted, end, in_list = 1, 0, 0, False
    while (start := _skip(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        if text[start] == ("]" if in_list else "["):
            in_list, end = not in_list, start + 1
            continue
        try:
            value, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise json_refusal(error).at(
                file, error.lineno if isinstance(error, json.JSONDecodeError) else line
            ) from None
        yield line, value, end - start
    if in_list:
        raise Refusal("file.list_not_closed").at(file, line)


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _opened(value: Any, names: Names) -> list[Any]:
    """The rows of an envelope such as {"data": [...]}, or else the value as one row."""
    if isinstance(value, dict) and not names.count_known(value.keys() - _ENVELOPES):
        for key in _ENVELOPES:
            if isinstance(rows := value.get(key), list):
                return rows
    return [value]


def _check_size(characters: int) -> None:
    if characters > MAX_ROW_CHARACTERS:
        raise Refusal("file.row_too_large", limit=MAX_ROW_CHARACTERS)


def _row(file: str, number: int, value: Any, names: Names) -> Row:
    if isinstance(value, dict):
        return Row(file, number, names.apply(value))
    return Row(file, number, {}, say("file.not_an_object"))
