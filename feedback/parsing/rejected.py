"""The file of rejected rows, which people correct and import again."""

from dataclasses import replace
from typing import Any

from evalhub.core.json_text import decode
from evalhub.core.messages import UserError, message
from evalhub.core.tables.rows import Row, none_if_blank

SOURCE = "rejected_source"
ADDED_COLUMNS = (SOURCE, "rejected_file", "rejected_line", "rejected_because")
TEXT = "rejected_text"  # a line that could not be split into cells
EXTRA = "rejected_extra_"  # and a number: a cell beyond the last column


def all_cells(row: Row) -> dict[str, Any]:
    extra = {f"{EXTRA}{number}": none_if_blank(cell) for number, cell in enumerate(row.extra, 1)}
    return row.values | extra | ({TEXT: row.text} if row.text and not extra else {})


def as_corrected(row: Row) -> Row:
    """A line is corrected in its own cell, or by filling in the columns. A row that is still broken stays rejected."""
    if row.problem or ADDED_COLUMNS[-1] not in row.values:
        return row
    values = {name: value for name, value in row.values.items() if name != TEXT and not name.startswith(EXTRA)}
    if extra := [name for name, value in row.values.items() if name.startswith(EXTRA) and value is not None]:
        return replace(row, problem=message("feedback.extra_cells", column=extra[0]))
    text = row.values.get(TEXT)
    if text is None or any(value is not None for name, value in values.items() if name not in ADDED_COLUMNS):
        return replace(row, values=values)
    try:
        line = decode(text) if isinstance(text, str) else text
    except UserError as error:
        return replace(row, problem=error.message)
    if not isinstance(line, dict):
        return replace(row, problem=message("file.not_an_object"))
    return replace(row, values=values | {name: none_if_blank(value) for name, value in line.items()})
