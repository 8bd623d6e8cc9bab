import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any, Self

from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.stock_rubric import CHECKLIST_ANCHORS
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.scales.base import ReadMarks
from evalhub.core.records.scales.yes_no import YesNo
from evalhub.core.tables import cells

INSTRUCTION = (
    "Where a dimension's reply is a list, it has exactly one entry for each of the case's expected_answer_points, in "
    "their order, and each entry grades that point alone."
)
_BETWEEN_ANSWERS = re.compile(r"\s*[,;|/、]\s*|\s+")


def point_key(dimension: str, number: int) -> str:
    return f"{dimension}#{number}"


@dataclass(frozen=True)
class Checklist(YesNo):
    """A yes or a no for each of the case's expected points. Their mean is the share that was met."""

    default_floor = 0
    depends_on_case = True

    points: tuple[str, ...] = ()

    @classmethod
    def from_setting(cls, setting: Any) -> Self | None:
        return cls(setting, CHECKLIST_ANCHORS, INSTRUCTION, "true or false") if setting == "checklist" else None

    def for_case(self, case: CaseRecord) -> Self:
        return replace(self, points=tuple(case.expected_answer_points))

    def questions(self, dimension: str) -> dict[str, str]:
        return {point_key(dimension, number): point for number, point in enumerate(self.points, 1)}

    def keys_in(self, levels: Mapping[str, float], dimension: str) -> list[str]:
        return list(takewhile(levels.__contains__, (point_key(dimension, number) for number in count(1))))

    def read_levels(self, cell: Any, dimension: str) -> dict[str, int]:
        """From "yes, no, yes". A gap would move the answers after it to the wrong points, so it is refused."""
        if not (typed := cells.typed(cell).strip("[],; ")):
            return {}
        levels = {}
        for number, answer in enumerate(_BETWEEN_ANSWERS.split(typed), 1):
            if (level := self.read_cell(answer.strip("\"'"), dimension)) is None:
                raise UserError("cell.not_yes_or_no", column=dimension, value=cells.excerpt(cell))
            levels[point_key(dimension, number)] = level
        return levels

    @property
    def cell_validation(self) -> None:
        return None

    @property
    def reply_schema(self) -> dict[str, Any]:
        size = len(self.points)
        return {"type": "array", "items": super().reply_schema, "minItems": size, "maxItems": size}

    @property
    def reply_form(self) -> str:
        return f"[{super().reply_form}, <one more for each further point>]"

    def read_reply(self, entry: Any, dimension: str) -> ReadMarks:
        entries = entry.get("score") if isinstance(entry, dict) else entry
        if not isinstance(entries, list) or len(entries) != len(self.points):
            raise UserError("judge.bad_checklist", dimension=dimension, n=len(self.points))
        marks = {}
        for key, each in zip(self.questions(dimension), entries, strict=True):
            marks[key] = super().read_reply(each, dimension)[dimension]
        return marks
