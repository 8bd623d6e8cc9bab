from contextlib import suppress
from typing import Any, Self

from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.stock_rubric import GENERAL_ANCHORS
from evalhub.core.records.scales.base import Scale
from evalhub.core.tables import cells
from evalhub.core.values import storable

INSTRUCTION = "Give each dimension the level from 1 to 5 whose description fits best."


class OneToFive(Scale):
    """The scale of a dimension that names none."""

    @classmethod
    def from_setting(cls, setting: Any) -> Self | None:
        return cls(setting, GENERAL_ANCHORS, INSTRUCTION, score_hint="1 to 5") if setting is None else None

    def read_score(self, score: Any, dimension: str) -> int:
        spelt = str(score).strip().removesuffix(".0")
        if spelt not in map(str, self.levels):
            raise UserError("judge.bad_level", dimension=dimension, level=storable(spelt[:40]))
        return int(spelt)

    def read_cell(self, cell: Any, dimension: str) -> int | None:
        with suppress(UserError):
            if (level := cells.number(cell, dimension)) is None or level in self.levels:
                return None if level is None else int(level)
        raise UserError("ratings.not_a_level", column=dimension, value=cells.excerpt(cell))
