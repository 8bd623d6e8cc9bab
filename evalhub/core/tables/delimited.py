"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from evalhub.core.limits import MAX_COLUMNS, MAX_ROW_CHARACTERS
from evalhub.core.messages import UserError, message
from evalhub.core.tables.grid import Line, find_header, read_grid, top_of
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import ROW_TOO_LARGE, Row, limited_lines

_DELIMITERS = ",\t;|"
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1_000_000
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_QUOTED_DIGITS = re.compile(r'="(\d+)"')  # how other exports keep Excel from rounding an id

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def guard(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unguard(cell: str) -> str:
    if not cell.startswith(("'", "=")):
        return cell
    if digits := _QUOTED_DIGITS.fullmatch(cell):
        return digits[1]
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def read_delimited(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    try:
        yield from read_grid(file, _split(limited_lines(text), names), names)
    except _RowTooLargeError as error:  # where such a row ends is not known, so no later one can be trusted
        raise UserError.of(ROW_TOO_LARGE).at(file, error.args[0]) from None


class _RowTooLargeError(Exception):
    """With the line where it starts."""


def _split(text: Iterator[str], names: Names) -> Iterator[Line]:
    sample = _sample(text)
    delimiters = _DELIMITERS
    if declared := _DECLARATION.fullmatch(sample[0]):
        delimiters, sample[0] = declared[1], "\n"
    headers = {delimiter: _header(sample, delimiter, names) for delimiter in delimiters}
    delimiter = max(headers, key=lambda each: (names.count_known(headers[each].cells), headers[each].filled))
    header = headers[delimiter]
    source: Iterable[str] = chain(sample, text)
    if sample[header.number - 1].endswith("\r\n"):  # Windows also rewrites the line breaks inside cells
        source = (line.replace("\r\n", "\n") for line in source)
    spaced = header.filled > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    tabs = len(header.cells) - 1 if delimiter == "\t" else 0
    return _lines(source, delimiter, spaced, tabs)


def _sample(text: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in text:
        sample.append(line)
        size += len(line)
        if len(sample) == _SAMPLE_LINES or size > _SAMPLE_CHARACTERS:
            break
    return sample


def _header(sample: list[str], delimiter: str, names: Names) -> Line:
    top = top_of(_lines(sample, delimiter))
    return find_header(top, names) if top else Line(1, [])


def _lines(source: Iterable[str], delimiter: str, spaced: bool = False, tabs: int = 0) -> Iterator[Line]:
    """Excel quotes its TSV, and most programs do not: lines that each have a row's ``tabs`` are rows."""
    taken: list[str] = []
    size = 0

    def take(line: str) -> str:
        nonlocal size
        size += len(line)
        if size > MAX_ROW_CHARACTERS:
            raise _RowTooLargeError(number)
        taken.append(line.replace("\x00", "\ufffd"))
        return taken[-1]

    reader = csv.reader(map(take, source), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        number, size = reader.line_num + 1, 0
        taken.clear()
        try:
            line = _line(number, next(reader))
        except StopIteration:
            return
        except csv.Error:
            line = Line(number, [], message("file.quotes", last=reader.line_num))
        if (
            tabs
            and (line.problem or len(taken) > 1)
            and all(text.count("\t") == tabs for text in taken if text.strip())
        ):
            yield from (_line(n, text.rstrip("\r\n").split("\t")) for n, text in enumerate(taken, number))
        elif line.problem:
            yield line._replace(text="".join(taken).rstrip("\r\n"))
        elif line.cells:
            yield line


def _line(number: int, cells: list[str]) -> Line:
    if len(cells) > MAX_COLUMNS:
        return Line(number, [], message("file.row_too_wide", limit=MAX_COLUMNS))
    if not any(cells):
        return Line(number, [])
    return Line(number, [_unguard(cell) for cell in cells])
