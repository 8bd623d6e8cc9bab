"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from evalhub.formats.limits import MAX_ROW_CHARACTERS
from evalhub.formats.messages import say
from evalhub.formats.tables.grid import Line, find_header, read_grid, top_of
from evalhub.formats.tables.headers import Names
from evalhub.formats.tables.rows import Row

_DELIMITERS = ",\t;|"
_SAMPLE_LINES = 200
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_QUOTED_DIGITS = re.compile(r'="(\d+)"')  # how other exports keep Excel from rounding an id
_TOO_LARGE = say("file.row_too_large", limit=MAX_ROW_CHARACTERS)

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
    sample = list(islice(text, _SAMPLE_LINES))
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
    return read_grid(file, _lines(source, delimiter, spaced, tabs), names)


def _header(sample: list[str], delimiter: str, names: Names) -> Line:
    top = top_of(_lines(sample, delimiter))
    return find_header(top, names) if top else Line(1, [])


def _lines(source: Iterable[str], delimiter: str, spaced: bool = False, tabs: int = 0) -> Iterator[Line]:
    """Excel quotes its TSV, and most programs do not: lines that each have a row's ``tabs`` are rows."""
    taken: list[str] = []

    def take(line: str) -> str:
        taken.append(line.replace("\x00", "\ufffd"))
        return taken[-1]

    reader = csv.reader(map(take, source), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        number = reader.line_num + 1
        taken.clear()
        try:
            line = _line(number, next(reader))
        except StopIteration:
            return
        except csv.Error as error:
            line = Line(number, [], _TOO_LARGE if "limit" in str(error) else say("file.quotes", last=reader.line_num))
        if (
            tabs
            and (line.problem or len(taken) > 1)
            and all(text.count("\t") == tabs for text in taken if text.strip())
        ):
            yield from (_line(n, text.rstrip("\r\n").split("\t")) for n, text in enumerate(taken, number))
        else:
            yield line


def _line(number: int, cells: list[str]) -> Line:
    if sum(map(len, cells)) > MAX_ROW_CHARACTERS:
        return Line(number, [], _TOO_LARGE)
    return Line(number, [_unguard(cell) for cell in cells])
