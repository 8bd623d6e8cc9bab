"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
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
    if delimiter == "\t":
        source = _with_plain_quotes_kept(source, tabs=len(header.cells) - 1)
    spaced = header.filled > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    return read_grid(file, _lines(source, delimiter, spaced), names)


def _header(sample: list[str], delimiter: str, names: Names) -> Line:
    top = top_of(_lines(sample, delimiter))
    return find_header(top, names) if top else Line(1, [])


def _with_plain_quotes_kept(source: Iterable[str], tabs: int) -> Iterator[str]:
    """Excel quotes its TSV, and most programs do not. A whole row before a whole row opens no cell of several lines."""
    for line, following in pairwise(chain(source, ["\t" * tabs])):
        if '"' in line and line.count("\t") == following.count("\t") == tabs and next(_lines([line], "\t")).problem:
            yield '"' + line.rstrip("\r\n").replace('"', '""').replace("\t", '"\t"') + '"\n'
        else:
            yield line


def _lines(source: Iterable[str], delimiter: str, spaced: bool = False) -> Iterator[Line]:
    source = (line.replace("\x00", "\ufffd") for line in source)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    too_large = say("file.row_too_large", limit=MAX_ROW_CHARACTERS)
    while True:
        number = reader.line_num + 1
        try:
            cells = [_unguard(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield Line(number, [], too_large if "limit" in str(error) else say("file.quotes", last=reader.line_num))
        else:
            yield Line(number, cells) if sum(map(len, cells)) <= MAX_ROW_CHARACTERS else Line(number, [], too_large)
