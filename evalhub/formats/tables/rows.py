from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from evalhub.formats.messages import Message, Refusal

T = TypeVar("T")


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int  # where the row starts
    values: dict[str, Any]  # a blank cell is None
    problem: Message | None = None  # why the row cannot be read

    def parse(self, parser: Callable[[dict[str, Any]], T]) -> T:
        """For imports that stop at a broken row: any refusal names this file and line."""
        if self.problem:
            raise Refusal.of(self.problem).at(self.file, self.line)
        try:
            return parser(self.values)
        except Refusal as refusal:
            raise refusal.at(self.file, self.line) from None


def none_if_blank(value: Any) -> Any:
    return None if isinstance(value, str) and (not value or value.isspace()) else value
