"""What the importers share: a row under the other tool's own names, and ids for rows that have none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from evalhub.core.json_text import as_text
from evalhub.core.limits import MAX_EXPANDED_CHARACTERS
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.records.row_fields import CASE_ID_IN_CHINESE, INPUT_NAMES
from evalhub.core.tables.headers import Names, column_key
from evalhub.core.tables.rows import Row, Upload
from evalhub.core.values import digest

Values = dict[str, Any]

ID_NAMES = ("case_id", "id", *CASE_ID_IN_CHINESE)
QUESTION_NAMES = ("input", *INPUT_NAMES, "user_input", "user_message", "message", "prompt")
# In a converted trace: its case_id is EvalHub's choice, so a case with the same question may take the trace.
NAMES_NO_CASE = "\x00names_no_case"  # no file's own column can hold NUL


class Fields:
    """An object's values, found by any spelling of their names: ``expectedOutput`` is ``expected_output``."""

    def __init__(self, values: Any) -> None:
        self.rest: Values = dict(values) if isinstance(values, dict) else {}
        self._spellings = _spellings(tuple(self.rest))

    def __contains__(self, name: str) -> bool:
        return self._spelling(name) in self.rest

    def has_any(self, *names: str) -> bool:
        return any(name in self for name in names)

    def get(self, *names: str) -> Any:
        return next((value for name in names if (value := self.rest.get(self._spelling(name))) is not None), None)

    def take(self, *names: str) -> Any:
        """The first value that is not blank. It is removed, and so are the blanks before it."""
        taken = (self.rest.pop(self._spelling(name), None) for name in names)
        return next((value for value in taken if value is not None), None)

    def _spelling(self, name: str) -> str:
        return name if name in self.rest else self._spellings.get(_key(name), name)


_key = lru_cache(maxsize=1024)(column_key)


@lru_cache(maxsize=256)  # the rows of a file mostly share their keys
def _spellings(names: tuple[str, ...]) -> dict[str, str]:
    return {_key(name): name for name in names}


class Import:
    """The state of converting one upload."""

    def __init__(self, upload: Upload, names: Names) -> None:
        self.upload, self.names = upload, names
        self._ids: Counter[str] = Counter()
        self._left_out: dict[str, dict[str, None]] = defaultdict(dict)
        self._characters_left = MAX_EXPANDED_CHARACTERS

    def spend(self, characters: int) -> None:
        """Call this before a short input is expanded."""
        self._characters_left -= characters
        if self._characters_left < 0:
            raise UserError("file.expands_too_far")

    def count(self, case_id: str) -> int:
        """How often the file has named this case, this time included."""
        self._ids[case_id] += 1
        return self._ids[case_id]

    def unique(self, case_id: str) -> str:
        return case_id if (place := self.count(case_id)) == 1 else f"{case_id}-{place}"

    def id_for(self, question: Any) -> str:
        """From the content and not the position, so that adding or moving a row renames no other."""
        return self.unique(f"q-{digest(as_text(question).strip())[:10]}")

    def case_id(self, fields: Fields, question: Any) -> Values:
        return {"case_id": fields.take(*ID_NAMES) if fields.has_any(*ID_NAMES) else self.id_for(question)}

    def case_id_of_trace(self, fields: Fields, question: Any) -> Values:
        return {NAMES_NO_CASE: not fields.has_any(*ID_NAMES)} | self.case_id(fields, question)

    def leave_out(self, tool: str, names: Iterable[str]) -> None:
        for name in names:
            self._left_out[tool][name] = None

    def finish(self) -> None:
        for tool, names in self._left_out.items():
            self.upload.note(message("convert.left_out", tool=tool, names=some_of(list(names), 20)))


def fields_of(row: Row) -> Fields:
    """Under the file's own headers, which the table reader may have replaced."""
    return Fields({row.headers.get(name, name): value for name, value in row.values.items()})


def rows_in_place_of(row: Row, converted: Iterable[Values], names: Names) -> Iterator[Row]:
    for values in converted:
        yield replace(row, values=names.apply(values), headers=names.headers(tuple(values)))


def stated(**values: Any) -> Values:
    """Without the unknown, so that they hide no column of the same name."""
    return {name: value for name, value in values.items() if value is not None}


def unconverted(name: str, original: Any) -> Values:
    """A rule that keeps its case from passing."""
    return {"type": "unconverted", "name": name[:100], "original": original}
