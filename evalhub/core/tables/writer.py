"""The one writer of files. Whatever it writes, `read_table` reads back unchanged."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, Any

from evalhub.core.json_text import as_text, clean, encode
from evalhub.core.limits import MAX_COLUMNS, MAX_NESTING
from evalhub.core.messages import UserError
from evalhub.core.tables.delimited import guard
from evalhub.core.tables.grid import continued
from evalhub.core.tables.workbook import EXACT_BELOW, escape

CONTENT_TYPES = {
    "jsonl": "application/x-ndjson; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
EXCEL_ROWS = 1_048_576
EXCEL_CELL_LENGTH = 32_767

Rows = Iterable[Mapping[str, Any]]


def write_table(rows: Rows, format: str, if_empty: Sequence[str] = ()) -> Iterator[bytes]:
    """JSONL streams. The others need every column first, so they pass through a temporary file.

    Any error comes from this call, before the first byte. ``if_empty`` is the header of a table with no rows.
    """
    if format not in CONTENT_TYPES:
        raise UserError("export.unknown_format", format=format, formats=list(CONTENT_TYPES))
    if format == "jsonl":
        return (f"{encode(_clean(row))}\n".encode() for row in rows)
    spool, write = (_Spool(rows), _csv) if format == "csv" else (_Spool(rows, _split_long_cells), _xlsx)
    spool.columns = spool.columns or dict.fromkeys(if_empty)
    return write(spool)


def _clean(row: Mapping[str, Any]) -> dict[str, Any]:
    cleaned: dict[str, Any] = clean(row, depth=-MAX_NESTING)  # an export wraps data that was at the limit already
    return cleaned


class _Spool:
    """Rows kept on disk, to be read once as lists of cells under a header."""

    def __init__(self, rows: Rows, prepare: Callable[[dict[str, Any]], dict[str, Any]] = dict) -> None:
        self.file = TemporaryFile()  # noqa: SIM115 - closed when it has been read
        self.columns: dict[str, None] = {}
        self.count = 0
        for row in rows:
            cells = prepare({column: _cell(value) for column, value in _clean(row).items()})
            self.columns |= dict.fromkeys(cells)
            self.file.write(f"{encode(cells)}\n".encode())
            self.count += 1

    def __iter__(self) -> Iterator[list[Any]]:
        with self.file:
            self.file.seek(0)
            for cells in map(json.loads, self.file):
                yield [cells.get(column) for column in self.columns]


def _cell(value: Any) -> Any:
    is_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < EXACT_BELOW)
    return value if value is None or is_number else as_text(value)


def _csv(spool: _Spool) -> Iterator[bytes]:
    writer = csv.writer(SimpleNamespace(write=str))  # so that writerow returns the line
    yield "\ufeff".encode()  # without it, Excel does not take the file for UTF-8
    for cells in chain([list(spool.columns)], spool):
        line = writer.writerow([guard(cell) if isinstance(cell, str) else as_text(cell) for cell in cells])
        # Rows end in a bare line feed, which tells the reader that a CRLF inside a cell is the text's own.
        yield f"{line[:-2]}\n".encode()


def _split_long_cells(cells: dict[str, Any]) -> dict[str, Any]:
    split = {}
    for column, value in cells.items():
        split[column], *rest = _pieces(value) if isinstance(value, str) else [value]
        split |= {continued(column, part): piece for part, piece in enumerate(rest, 2)}
    return split


def _pieces(text: str) -> list[str]:
    if len(text) <= EXCEL_CELL_LENGTH and len(escape(text).encode("utf-16-le")) <= 2 * EXCEL_CELL_LENGTH:
        return [text]
    middle = len(text) // 2
    return _pieces(text[:middle]) + _pieces(text[middle:])


def _xlsx(spool: _Spool) -> Iterator[bytes]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if spool.count >= EXCEL_ROWS or len(spool.columns) > MAX_COLUMNS:
        spool.file.close()
        raise UserError("export.too_large_for_excel", rows=spool.count, columns=len(spool.columns))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("EvalHub")
    sheet.freeze_panes = "A2"

    def typed(value: Any) -> Any:
        """Left to itself, openpyxl takes "=1" for a formula and drops a float's last digit."""
        if not isinstance(value, str | float):
            return value
        cell = WriteOnlyCell(sheet, escape(str(value)))
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    for cells in chain([list(spool.columns)], spool):
        sheet.append([typed(value) for value in cells])
    file = TemporaryFile()  # noqa: SIM115 - closed when it has been read
    book.save(file)
    return _chunks(file)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(65_536):
            yield chunk
