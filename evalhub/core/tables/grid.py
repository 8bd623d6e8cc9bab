"""Rows of cells under a header, as CSV files and worksheets both hold them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from evalhub.core.json_text import as_text
from evalhub.core.limits import MAX_COLUMNS
from evalhub.core.messages import Message, UserError, message
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import Row, none_if_blank

TOP_ROWS = 30  # the header is among these
_CONTINUED = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]
    problem: Message | None = None
    text: str = ""  # of a line that could not be split into cells

    @property
    def filled(self) -> int:
        return sum(none_if_blank(cell) is not None for cell in self.cells)


def continued(column: str, part: int) -> str:
    """The column that holds the rest of a text too long for one cell."""
    return f"{column} (continued {part})"


def top_of(lines: Iterator[Line]) -> list[Line]:
    return list(islice((line for line in lines if line.problem or line.filled), TOP_ROWS))


def find_header(top: Sequence[Line], names: Names) -> Line:
    """The row that names the most known columns or, failing that, the first that is too wide for a title."""
    best = max(top, key=lambda line: names.count_known(line.cells))
    if names.count_known(best.cells) > 1:
        return best
    widest = max(line.filled for line in top)
    return next((line for line in top if line.filled > widest / 2), best)


def read_grid(file: str, lines: Iterator[Line], names: Names) -> Iterator[Row]:
    if not (top := top_of(lines)):
        return
    header = find_header(top, names)
    try:
        typed = _columns(header, names)
    except UserError as error:
        raise error.at(file, header.number) from None
    columns, headers = names.rename(typed), names.headers(typed)
    unnamed = [column for column, cell in zip(columns, header.cells, strict=True) if none_if_blank(cell) is None]
    parts = {column: match[1] for column in columns if (match := _CONTINUED.fullmatch(column)) and match[1] in columns}

    for number, cells, problem, text in chain(top[top.index(header) + 1 :], lines):
        if _is_furniture(cells, header):
            continue
        values = _by_column(cells, columns, parts, unnamed)
        extra = cells[len(columns) :]
        if any(none_if_blank(cell) is not None for cell in extra):
            problem = message("file.too_many_cells", found=len(cells), expected=len(columns))
        if problem or any(value is not None for value in values.values()):
            yield Row(file, number, values, problem, headers, text, extra if problem else ())


def _is_furniture(cells: Sequence[Any], header: Line) -> bool:
    """A repeated header in concatenated files, or the code fence around a table pasted from a chat."""
    if cells and cells[1:] == header.cells[1:]:
        return as_text(cells[0]).strip('\ufeff"') == as_text(header.cells[0])
    return cells == ["```"]


def _by_column(cells: Sequence[Any], columns: list[str], parts: dict[str, str], unnamed: list[str]) -> dict[str, Any]:
    values = dict(zip_longest(columns, cells[: len(columns)]))
    for part, whole in parts.items():
        if rest := values.pop(part):
            values[whole] = as_text(values.get(whole)) + as_text(rest)
    values = {column: none_if_blank(value) for column, value in values.items()}
    for column in unnamed:
        if values[column] is None:
            del values[column]
    return values


def _columns(header: Line, names: Names) -> tuple[str, ...]:
    if header.problem:
        raise UserError("file.unreadable_header", cause=header.problem)
    if len(header.cells) > MAX_COLUMNS:
        raise UserError("file.too_many_columns", limit=MAX_COLUMNS)
    seen: Counter[str] = Counter()
    columns = []
    for position, cell in enumerate(header.cells, 1):
        name = as_text(cell).strip() or f"column {position}"
        if seen[name] and names.column(name):
            raise UserError("file.repeated_column", column=name)
        seen[name] += 1
        columns.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(columns)
