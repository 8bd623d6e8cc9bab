import re
from typing import Any, Self

from evalhub.core.messages import UserError
from evalhub.core.records.scales.base import Scale
from evalhub.core.tables import cells
from evalhub.core.values import folded, one_line, storable

FEWEST, MOST = 2, 10  # a keyboard has ten digits
LONGEST_EXCEL_LIST = 255
INSTRUCTION = "Where a dimension lists numbered labels, its score is the number of the one that fits best."


class Labels(Scale):
    """A team's own names for the levels, worst first."""

    @classmethod
    def from_setting(cls, setting: Any) -> Self | None:
        if not isinstance(setting, list | tuple):
            return None
        labels = tuple(one_line(str(label)) if type(label) in {str, int, float} else "" for label in setting)
        if not (FEWEST <= len(labels) <= MOST and all(labels) and len(set(map(_plain, labels))) == len(labels)):
            raise UserError("config.scale_labels", labels=cells.excerpt(setting))
        return cls(labels, ("",) * len(labels), INSTRUCTION, score_hint=f"1 to {len(labels)}")

    def label(self, level: int) -> str:
        return str(self.setting[level - 1])

    @property
    def _by_label(self) -> dict[str, int]:
        return {_plain(self.label(level)): level for level in self.levels}

    @property
    def _by_number(self) -> dict[str, int]:
        return {str(level): level for level in self.levels}

    def read_cell(self, cell: Any, dimension: str) -> int | None:
        # Beside labels such as 0, 1 and 2, a level's number would be a second meaning of the same digits.
        known = self._by_label if any(map(str.isdecimal, self._by_label)) else self._by_number | self._by_label
        level = known.get(_plain(cells.text(cell)))
        if level is None and cells.typed(cell):
            raise UserError("cell.not_a_choice", column=dimension, value=cells.excerpt(cell), choices=[*self.setting])
        return level

    @property
    def cell_validation(self) -> tuple[str, ...] | None:
        listed = ",".join(self.setting)
        fits = len(listed) <= LONGEST_EXCEL_LIST and not re.search('[,"]', "".join(self.setting))
        return ("list", f'"{listed}"') if fits else None

    def prompt_line(self, level: int, anchor: str) -> str:
        return f"{level}: {self.label(level)}" + (f" ({anchor})" if anchor else "")

    def read_score(self, score: Any, dimension: str) -> int:
        words = {label: level for label, level in self._by_label.items() if not label.isdecimal()}
        if level := (words | self._by_number).get(_plain(str(score))):
            return level
        spelt = storable(str(score)[:40])
        raise UserError("judge.off_scale", dimension=dimension, level=spelt, n=len(self.levels))


def _plain(text: str) -> str:
    return one_line(folded(text)).removesuffix(".0")
