"""Excel workbooks."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from evalhub.core.json_text import clean
from evalhub.core.limits import MAX_ROW_CHARACTERS, MB
from evalhub.core.messages import UserError
from evalhub.core.tables.grid import Line, find_header, read_grid, top_of
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import ROW_TOO_LARGE, File, Row
from evalhub.core.values import storable

EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number

_LAST_ROW = 2**20
_MAX_ROW_BYTES = 3 * MAX_ROW_CHARACTERS
_MAX_ROW_TAGS = 1_000_000
_PARSED_PART = re.compile(r"xl/(?:worksheets/|theme/)?(?!calcChain|comments)[^/]+\.xml$")
_ROW_END = re.compile(rb"</(?:\w+:)?(?:row|si)>")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def escape(text: str) -> str:
    """Spell the characters that XML cannot hold as Excel does."""
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _unescape(text: str) -> str:
    return storable(_ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)) if "_x" in text else text


def read_workbook(file: File, names: Names) -> Iterator[Row]:
    """Every visible sheet that holds such a table. Cover sheets and notes are passed over."""
    from openpyxl import load_workbook

    try:
        _check_sizes(file)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(file.stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            fits = {sheet: _fit(sheet, names) for sheet in book.worksheets if sheet.sheet_state == "visible"}
            sheets = [sheet for sheet, (known, _) in fits.items() if known > 1] or [max(fits, key=fits.__getitem__)]
            for sheet in sheets:
                name = file.name if len(sheets) == 1 else f"{file.name} [{sheet.title}]"
                yield from read_grid(name, _filled_down(_lines(sheet), _merged_down(sheet)), names)
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes
        raise UserError("file.damaged").at(file.name) from error


def _check_sizes(file: File) -> None:
    """openpyxl builds a whole row, shared text or style sheet in memory before any of it can be looked at."""
    archive = zipfile.ZipFile(file.stream)
    for name in filter(_PARSED_PART.match, archive.namelist()):
        size = tags = 0
        with archive.open(name) as part:
            while chunk := part.read(MB):
                if _ROW_END.search(chunk):
                    size = tags = 0
                size, tags = size + len(chunk), tags + chunk.count(b"<")
                if size > _MAX_ROW_BYTES or tags > _MAX_ROW_TAGS:
                    raise UserError.of(ROW_TOO_LARGE).at(file.name)


def _fit(sheet: Any, names: Names) -> tuple[int, int]:
    top = top_of(_lines(sheet))
    header = find_header(top, names) if top else Line(1, [])
    return names.count_known(header.cells), header.filled


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state a wrong size
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:  # openpyxl makes up every row before a stated number, however large
            raise ValueError(number)
        if cells:
            yield Line(number, [_value(cell) for cell in cells])


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row, each merged range's first column and last row. A streamed sheet does not list them."""
    from openpyxl.utils import range_boundaries

    found, tail = set(), b""
    with sheet._get_source() as source:
        while chunk := source.read(MB):
            found.update(_MERGED.findall(tail + chunk))
            tail = chunk[-50:]
    ranges = defaultdict(list)
    for column, first, _, last in (range_boundaries(cells.decode()) for cells in found):
        ranges[first].append((column - 1, last))
    return ranges


def _filled_down(lines: Iterator[Line], merged: dict[int, list[tuple[int, int]]]) -> Iterator[Line]:
    """A cell that is merged over several rows applies to each of them, but Excel stores it only in the first."""
    above: dict[int, tuple[Any, int]] = {}  # by column: the value, and its last row
    for line in lines:
        above = {column: held for column, held in above.items() if line.number <= held[1]}
        cells = dict(enumerate(line.cells))
        if above and line.filled:
            cells |= {column: value for column, (value, _) in above.items()}
            line = line._replace(cells=[cells.get(column) for column in range(max(cells) + 1)])
        above |= {column: (cells.get(column), last) for column, last in merged.get(line.number, ())}
        yield line


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _unescape(value)
    if type(value) is int:
        if abs(value) >= EXACT_BELOW:
            return float(value)  # rounded already, so it must not be mistaken for an exact id
        if re.fullmatch("00+", cell.number_format):
            return str(value).zfill(len(cell.number_format))  # 7, shown as 007
    return clean(value)
