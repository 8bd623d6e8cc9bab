from typing import Literal, Self

from pydantic import Field, model_validator

from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed, unscored
from evalhub.core.values import Number


class ScoreRange(Rule):
    title = _("Score")
    description = _("A named score must be within a range. A result without that score is unscored.")
    reasons = {
        "rule.score.no_range": _("The rule %(rule)s needs a min, a max, or both with min no higher than max."),
        "rule.score.unknown": _("The score %(score)s is missing, or is not a number."),
        "rule.score.low": _("The score %(score)s is %(figure)s, which is below the minimum of %(limit)s."),
        "rule.score.high": _("The score %(score)s is %(figure)s, which is above the maximum of %(limit)s."),
        "rule.score.ok": _("The score %(score)s is %(figure)s, which is within its range."),
    }

    type: Literal["score"]
    score: str = Field(min_length=1, title=_("Name of the score"))
    min: Number | None = Field(None, title=_("Minimum"))
    max: Number | None = Field(None, title=_("Maximum"))

    @model_validator(mode="after")
    def has_a_range(self) -> Self:
        ends = [end for end in (self.min, self.max) if end is not None]
        if not ends or ends != sorted(ends):
            raise UserError("rule.score.no_range", rule=self.label)
        return self

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def check(self, trial: Trial) -> Finding | None:
        value = score.number if (score := trial.scores.get(self.score)) else None
        if value is None:
            return unscored("rule.score.unknown", score=self.score)
        if self.min is not None and value < self.min:
            return failed("rule.score.low", score=self.score, figure=_beside(value, self.min), limit=self.min)
        if self.max is not None and value > self.max:
            return failed("rule.score.high", score=self.score, figure=_beside(value, self.max), limit=self.max)
        return passed("rule.score.ok", score=self.score, figure=round(value, 4))


def _beside(value: float, limit: float) -> float:
    """Rounded, unless it would then seem to meet the limit."""
    rounded = round(value, 4)
    return rounded if (rounded - limit) * (value - limit) > 0 else value
