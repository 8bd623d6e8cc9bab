from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from evalhub.core.messages import UserError
from evalhub.core.values import object_schema, storable


@dataclass(frozen=True)
class Scale(ABC):
    """Whatever its levels are called, they are stored and counted as the numbers from 1, the worst, upwards."""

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

    def label(self, level: int) -> int | str:
        """As people and judges read it."""
        return level

    def key(self, level: int) -> str:
        """On the keyboard, where 0 is the tenth."""
        return str(level % 10)

    @property
    def cell_validation(self) -> tuple[str, ...]:
        """Excel's type of data validation, then its formulas."""
        return "whole", "1", str(self.levels[-1])

    @property
    def score_schema(self) -> dict[str, Any]:
        return {"type": "integer", "enum": list(self.levels)}

    @property
    def reply_schema(self) -> dict[str, Any]:
        return object_schema({"reason": {"type": "string"}, "score": self.score_schema})

    @property
    def reply_form(self) -> str:
        return f'{{"reason": "<text>", "score": <{self.score_hint}>}}'

    def read_reply(self, entry: Any, dimension: str) -> tuple[int, str]:
        """The level and the reason, from one dimension's part of a judge's reply."""
        score, reason = (entry.get("score"), entry.get("reason")) if isinstance(entry, dict) else (entry, "")
        if score is None:
            raise UserError("judge.missing_dimension", dimension=dimension)
        return self.read_score(score, dimension), storable(str(reason or ""))
