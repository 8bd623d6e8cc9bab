"""Column names as people type them, matched to the names that an import knows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from evalhub.core.tables.rows import none_if_blank
from evalhub.core.values import folded

Columns = Mapping[str, Iterable[str]]  # each column's own name, and its other accepted names


def column_key(name: str) -> str:
    """Equal for "retry_count", " Retry Count" and "retryCount"."""
    return re.sub(r"[\W_]+", "", folded(name)) or name


class Names:
    def __init__(self, columns: Columns) -> None:
        spellings = [(column, column) for column in columns]
        spellings += [(alias, column) for column, aliases in columns.items() for alias in aliases]
        ranked = [(spelling, (rank, column)) for rank, (spelling, column) in enumerate(spellings)][::-1]
        self._exact = dict(ranked)
        self._folded = {column_key(spelling): match for spelling, match in ranked}
        self.rename = lru_cache(maxsize=256)(self._rename)  # the rows of a file mostly share their keys
        self.headers = lru_cache(maxsize=256)(self._headers)

    def column(self, name: Any) -> str | None:
        match = self._match(name) if isinstance(name, str) else None
        return match[1] if match else None

    def count_known(self, names: Iterable[Any]) -> int:
        return len({self.column(name) for name in names} - {None})

    def apply(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self.rename(tuple(values)), map(none_if_blank, values.values()), strict=True))

    def _headers(self, names: tuple[str, ...]) -> dict[str, str]:
        return {column: name for column, name in zip(self.rename(names), names, strict=True) if column != name}

    def _match(self, name: str) -> tuple[int, str] | None:
        return self._exact.get(name) or self._folded.get(column_key(name))

    def _rename(self, names: Sequence[str]) -> list[str]:
        """Where several names mean one column, the closest takes it and the others stay as they are."""
        claims = [(match, name not in self._exact, name) for name in names if (match := self._match(name))]
        winners = {column: name for (_, column), _, name in sorted(claims, reverse=True)}
        renamed = {name: column for column, name in winners.items()}
        return [renamed.get(name, name) for name in names]
