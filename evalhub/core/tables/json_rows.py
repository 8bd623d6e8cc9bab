"""JSON Lines, and JSON documents that hold one row or a list of them."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from evalhub.core.json_text import DECODER, as_text, clean, decode, decode_if_json, json_error
from evalhub.core.limits import MAX_ROW_CHARACTERS
from evalhub.core.messages import Message, UserError, message
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import ROW_TOO_LARGE, Row, limited_lines
from evalhub.core.values import storable

_ENVELOPES = ("data", "rows", "items", "records", "results", "cases", "traces", "ratings", "feedback", "events")
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?:#|//|```).*)*+")
_KEY = re.compile(r'"(?:[^"\\]|\\.)++"\s*:')
_LONGEST_TOKEN = 12  # where the window cuts one such as -Infinity, the error is at its start
_TOO_LONG = object()


def read_json(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    one_per_line = _has_one_row_per_line(text)
    text.seek(0)
    return _read_lines(file, text, names) if one_per_line else _read_document(file, text, names)


def _has_one_row_per_line(text: TextIO) -> bool:
    """Either of the first two lines may be the broken one."""
    top = list(islice((line for line in limited_lines(text) if _content(line)), 2))
    if len(top) < 2 or top[0].lstrip().startswith("["):
        return False
    return any(len(line) <= MAX_ROW_CHARACTERS and isinstance(decode_if_json(line), dict) for line in top)


def _content(line: str) -> str:
    """Nothing for a comment, or for the fence around lines pasted from a chat."""
    line = line.lstrip("\ufeff").strip()
    return "" if line.startswith(("#", "//", "```")) else line


def _read_lines(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    for number, line in enumerate(limited_lines(text), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            yield Row(file, number, {}, ROW_TOO_LARGE)
        elif line := _content(line).removesuffix(","):
            try:
                yield row_of(file, number, decode(line), names)
            except UserError as error:
                yield Row(file, number, {}, error.message, text=storable(line))


def _read_document(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    for number, value in _values(_Document(file, text), names):
        for row in _opened(value, names):
            try:
                yield row_of(file, number, clean(row), names)
            except UserError as error:
                yield Row(file, number, {}, error.message)


class _Document:
    """JSON text, of which no more than the length of two rows is in memory."""

    def __init__(self, file: str, text: TextIO) -> None:
        self.file, self.text = file, text
        self.window, self.position, self.line, self.is_whole = "", 0, 1, False

    def peek(self) -> str:
        """The next character that belongs to a value or a bracket. Empty at the end."""
        while True:
            if not self.is_whole and len(self.window) - self.position <= MAX_ROW_CHARACTERS:
                wanted = MAX_ROW_CHARACTERS // 4
                more = self.text.read(wanted)
                self.window, self.position, self.is_whole = self.window[self.position :] + more, 0, len(more) < wanted
            elif not self.take(_BETWEEN_VALUES):
                return self.window[self.position : self.position + 1]

    def take(self, pattern: re.Pattern[str]) -> str:
        found = match[0] if (match := pattern.match(self.window, self.position)) else ""
        self.advance(len(found))
        return found

    def advance(self, length: int) -> None:
        self.line += self.window.count("\n", self.position, self.position + length)
        self.position += length

    def value(self) -> Any:
        """Gives `_TOO_LONG`, and stays where it is, if the value is longer than a row may be."""
        try:
            value, end = DECODER.raw_decode(self.window, self.position)
        except json.JSONDecodeError as error:
            reached = len(self.window) if error.msg.startswith("Unterminated") else error.pos
            if reached - self.position > MAX_ROW_CHARACTERS - _LONGEST_TOKEN and not self.is_whole:
                return _TOO_LONG
            line = self.line + self.window.count("\n", self.position, error.pos)
            raise json_error(error).at(self.file, line) from None
        except (ValueError, RecursionError) as error:
            raise json_error(error).at(self.file, self.line) from None
        if end - self.position > MAX_ROW_CHARACTERS:
            return _TOO_LONG
        self.advance(end - self.position)
        return value

    def error_at_line(self, message: Message) -> UserError:
        return UserError.of(message).at(self.file, self.line)


def _values(document: _Document, names: Names) -> Iterator[tuple[int, Any]]:
    """Each item with its line, decoded one by one so that a long list is never whole in memory."""
    while start := document.peek():
        line = document.line
        if start == "[":
            yield from _items(document)
        elif (value := document.value()) is _TOO_LONG:
            yield from _long_envelope(document, names)
        else:
            yield line, value


def _items(document: _Document) -> Iterator[tuple[int, Any]]:
    line = document.line
    document.advance(1)
    while (start := document.peek()) != "]":
        if not start:
            raise UserError("file.list_not_closed").at(document.file, line)
        line = document.line
        if (value := document.value()) is _TOO_LONG:
            raise document.error_at_line(ROW_TOO_LARGE)
        yield line, value
    document.advance(1)


def _long_envelope(document: _Document, names: Names) -> Iterator[tuple[int, Any]]:
    """An object may be longer than a row only if it holds the list of rows."""
    too_large, has_rows = document.error_at_line(ROW_TOO_LARGE), False
    document.advance(1)
    while document.peek() != "}":
        if not (key := document.take(_KEY).strip('": \t\r\n')):
            raise document.error_at_line(message("file.list_not_closed")) if has_rows else too_large
        if document.peek() == "[" and key in _ENVELOPES and not has_rows:
            has_rows = True
            yield from _items(document)
        elif (names.column(key) and key not in _ENVELOPES) or document.value() is _TOO_LONG:
            raise too_large
    if not has_rows:
        raise too_large
    document.advance(1)


def _opened(value: Any, names: Names) -> list[Any]:
    """The rows of an envelope such as {"data": [...]}, or else the value as one row."""
    if isinstance(value, dict) and not names.count_known(value.keys() - _ENVELOPES):
        for key in _ENVELOPES:
            if isinstance(rows := value.get(key), list):
                return rows
    return [value]


def row_of(file: str, number: int, value: Any, names: Names) -> Row:
    if isinstance(value, dict):
        return Row(file, number, names.apply(value), None, names.headers(tuple(value)))
    return Row(file, number, {}, message("file.not_an_object"), text=as_text(value))
