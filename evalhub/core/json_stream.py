"""A JSON object with one long list, such as a report, read and written an item at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

Members = Iterable[tuple[str, Any]]  # the long list is an iterator

WINDOW = 65_536  # characters
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_LONGEST_TOKEN = 40  # where the window cuts a number or a word, it ends or fails this near to the cut


def write_members(members: Members, *, indent: int | None = None) -> Iterator[str]:
    """Pieces that add up to what ``json.dumps`` writes."""
    encoder = json.JSONEncoder(ensure_ascii=False, indent=indent)
    yield "{"
    for place, (name, value) in enumerate(members):
        yield f"{encoder.item_separator if place else ''}{_margin(indent, 1)}{encoder.encode(name)}: "
        if isinstance(value, Iterator):
            yield from write_list(value, indent=indent, depth=1)
        else:
            yield encoder.encode(value).replace("\n", _margin(indent, 1))
    yield _margin(indent, 0) + "}"


def write_list(items: Iterable[Any], *, indent: int | None = None, depth: int = 0) -> Iterator[str]:
    encoder, margin, before = json.JSONEncoder(ensure_ascii=False, indent=indent), _margin(indent, depth + 1), "["
    for item in items:
        yield before + margin + encoder.encode(item).replace("\n", margin)
        before = encoder.item_separator
    yield "[]" if before == "[" else _margin(indent, depth) + "]"


def _margin(indent: int | None, depth: int) -> str:
    return "\n" + " " * indent * depth if indent else ""


def read_members(text: TextIO, long_list: str) -> Members:
    """Use the long list's items before you ask for the next member. Raises ValueError unless the JSON is whole."""
    reader = _Reader(text)
    for _ in reader.entries("{", "}"):
        name = reader.value()
        reader.expect(":")
        if name != long_list:
            yield str(name), reader.value()
            continue
        items = (reader.value() for _ in reader.entries("[", "]"))
        yield name, items
        for _ in items:  # those that the caller left
            pass
    reader.expect("")


class _Reader:
    def __init__(self, text: TextIO) -> None:
        self.text, self.window, self.position = text, "", 0

    def entries(self, opening: str, closing: str) -> Iterator[None]:
        """Stops at each entry between the brackets, for the caller to read it."""
        self.expect(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self.position += 1
                yield
        self.expect(closing)

    def expect(self, character: str) -> None:
        if self._peek() != character:
            raise ValueError(f"Expected {character or 'the end'}")
        self.position += 1

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.window, self.position)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or self._is_near_the_cut(error.pos)
                if not (is_cut and self._read_more()):
                    raise
            else:
                if not (self._is_near_the_cut(end) and self._read_more()):
                    self.position = end
                    return value

    def _is_near_the_cut(self, position: int) -> bool:
        return position > len(self.window) - _LONGEST_TOKEN

    def _peek(self) -> str:
        """The next character after any space. Empty at the end."""
        while True:
            space = _SPACE.match(self.window, self.position)
            self.position = space.end() if space else self.position
            if self.position < len(self.window) or not self._read_more():
                return self.window[self.position : self.position + 1]

    def _read_more(self) -> bool:
        """Doubles what is unread, so that a long value is decoded only a few times."""
        if more := self.text.read(max(WINDOW, len(self.window) - self.position)):
            self.window, self.position = self.window[self.position :] + more, 0
        return bool(more)
