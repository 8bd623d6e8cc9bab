"""A case's tags and suites as a file gives them. Release 0.1.0 kept both columns as metadata, inside the digest."""

from collections.abc import Iterable
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Names
from evalhub.core.values import one_line, split_names

MAX_NAME_LENGTH = 100
MAX_NAMES = 100

GROUP_COLUMNS = {"tags": ("标签",), "suites": ("用例集",)}
GROUP_NAMES = Names(GROUP_COLUMNS)


def clean_tags(typed: Iterable[str]) -> list[str]:
    """In order, and each once. A tag holds no separator, so it reads the same from a form, a cell and a list."""
    return _checked(split_names(text.replace("|", ",") for text in typed))


def read_tags(value: Any) -> list[str] | None:
    """None for a value that is no list of names. That stays metadata, so a file that 0.1.0 took is not refused."""
    try:
        return clean_tags(cells.words(value, "tags"))
    except UserError:
        return None


def read_suites(value: Any) -> list[str] | None:
    """As ``read_tags``, and None for a blank too, since only ``[]`` puts a case in no suite."""
    try:
        return None if cells.items(value, "suites") is None else _checked(cells.words(value, "suites"))
    except UserError:
        return None


def is_same_content(stored: CaseRecord, record: CaseRecord) -> bool:
    """Whether they are equal, apart from the tags and suites that ``stored`` has in its metadata."""
    if (stored.input, stored.risk_level) != (record.input, record.risk_level):  # spares two digests
        return False
    (old, old_groups), (new, new_groups) = _apart(stored), _apart(record)
    return all(value in old_groups for value in new_groups) and old.digest == new.digest


def _apart(record: CaseRecord) -> tuple[CaseRecord, list[Any]]:
    rest = {name: value for name, value in record.metadata.items() if not GROUP_NAMES.column(name)}
    groups = [value for name, value in record.metadata.items() if name not in rest]
    return record.model_copy(update={"metadata": rest}), groups


def _checked(typed: list[str]) -> list[str]:
    names = sorted({one_line(name) for name in typed} - {""})
    if len(names) > MAX_NAMES or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise UserError("case.bad_tags", n=MAX_NAMES, limit=MAX_NAME_LENGTH)
    return names
