from typing import Any, Self

from evalhub.core.messages import UserError, message
from evalhub.core.messages.catalogue.stock_rubric import YES_NO_ANCHORS
from evalhub.core.records.scales.base import Scale
from evalhub.core.tables import cells
from evalhub.core.values import storable

NO, YES = 1, 2
INSTRUCTION = "Where a dimension lists false and true, its score is the one that fits."
SCORES = {"false": NO, "no": NO, "否": NO, "true": YES, "yes": YES, "是": YES}  # no numbers: 1 could mean either


class YesNo(Scale):
    default_floor = 1

    @classmethod
    def from_setting(cls, setting: Any) -> Self | None:
        return cls(setting, YES_NO_ANCHORS, INSTRUCTION, score_hint="true or false") if setting == "yes_no" else None

    def label(self, level: int) -> str:
        return str(message("scale.yes" if level == YES else "scale.no"))

    def cell(self, level: int) -> str:
        return "yes" if level == YES else "no"

    def read_cell(self, cell: Any, dimension: str) -> int | None:
        answer = cells.yes_no(cell, dimension)
        return None if answer is None else YES if answer else NO

    @property
    def cell_validation(self) -> tuple[str, ...] | None:
        return "list", '"yes,no,是,否"'

    def prompt_line(self, level: int, anchor: str) -> str:
        return f"{'true' if level == YES else 'false'}: {anchor}"

    @property
    def score_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def read_score(self, score: Any, dimension: str) -> int:
        spelt = str(score).strip()
        if spelt.lower() not in SCORES:
            raise UserError("judge.not_true_or_false", dimension=dimension, level=storable(spelt[:40]))
        return SCORES[spelt.lower()]
