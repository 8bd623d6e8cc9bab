from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.values import object_schema, storable

ReadMarks = dict[str, tuple[int, str]]  # the level and the reason, by the question's key


@dataclass(frozen=True)
class Scale(ABC):
    """Whatever its levels are called, they are stored and counted as the numbers from 1, the worst, upwards.

    A level answers one question. Most scales ask one, and store its level under the dimension's name.
    """

    default_floor: ClassVar[float] = 0
    depends_on_case: ClassVar[bool] = False

    setting: Any  # the dimension's `scale` in the settings
    anchors: tuple[str, ...]  # one for each level, used where the rubric gives none
    instruction: str  # tells the judge how to choose
    score_hint: str  # stands for the score where the prompt shows the form of a reply

    @classmethod
    @abstractmethod
    def from_setting(cls, setting: Any) -> Self | None:
        """None if the setting means another kind of scale."""

    @abstractmethod
    def read_score(self, score: Any, dimension: str) -> int:
        """The level that a judge's score means, or a UserError."""

    @abstractmethod
    def read_cell(self, cell: Any, dimension: str) -> int | None:
        """The level in a file of ratings, None for a blank, or a UserError."""

    @property
    def levels(self) -> range:
        return range(1, len(self.anchors) + 1)

    def value(self, level: float) -> float:
        """From 0 to 1. The level may be a mean of several."""
        return (level - 1) / (len(self.anchors) - 1)

    def for_case(self, case: CaseRecord) -> Self:
        return self

    def questions(self, dimension: str) -> dict[str, str]:
        """The key of each question, with the point that it asks about, if any."""
        return {dimension: ""}

    def keys_in(self, levels: Mapping[str, float], dimension: str) -> list[str]:
        """The keys of this dimension's levels. This needs no case, so it works after an erasure too."""
        return [dimension] if dimension in levels else []

    # For people

    def label(self, level: int) -> int | str:
        return level

    def key(self, level: int) -> str:
        """On the keyboard, where 0 is the tenth."""
        return str(level % 10)

    # For files of ratings

    def cell(self, level: int) -> int | str:
        return self.label(level)

    def read_levels(self, cell: Any, dimension: str) -> dict[str, int]:
        level = self.read_cell(cell, dimension)
        return {} if level is None else {dimension: level}

    @property
    def cell_validation(self) -> tuple[str, ...] | None:
        """Excel's type of data validation, then its formulas."""
        return "whole", "1", str(self.levels[-1])

    # For judges

    def prompt_line(self, level: int, anchor: str) -> str:
        return f"{self.label(level)}: {anchor}"

    @property
    def score_schema(self) -> dict[str, Any]:
        return {"type": "integer", "enum": list(self.levels)}

    @property
    def reply_schema(self) -> dict[str, Any]:
        return object_schema({"reason": {"type": "string"}, "score": self.score_schema})

    @property
    def reply_form(self) -> str:
        return f'{{"reason": "<text>", "score": <{self.score_hint}>}}'

    def read_reply(self, entry: Any, dimension: str) -> ReadMarks:
        """From one dimension's part of a judge's reply."""
        score, reason = (entry.get("score"), entry.get("reason")) if isinstance(entry, dict) else (entry, "")
        if score is None:
            raise UserError("judge.missing_dimension", dimension=dimension)
        return {dimension: (self.read_score(score, dimension), storable(str(reason or "")))}
