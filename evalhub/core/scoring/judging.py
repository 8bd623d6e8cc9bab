"""The two judges: the primary scores every answer, and the arbiter looks again where it matters."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.core.records.rubric import levels_pass, weighted_score
from evalhub.core.scoring.reply import Attempt

JudgeRole = Literal["primary", "arbiter", "audit"]
Ask = Callable[[JudgeRole], Awaitable[list[Attempt]]]  # every attempt made; the last one counts


@dataclass(frozen=True)
class Judgement:
    attempts: dict[JudgeRole, list[Attempt]] = field(default_factory=dict)
    disputed: bool = False
    lacking_passages: list[str] = field(default_factory=list)  # the dimensions for which no judge could be asked

    def levels_by(self, role: JudgeRole) -> dict[str, float]:
        return self.attempts[role][-1].levels if role in self.attempts else {}

    @property
    def opinions(self) -> list[dict[str, float]]:
        """The levels of the judges that count.

        An audit does not count, so that random selection cannot move a trend.
        """
        return [levels for levels in (self.levels_by("primary"), self.levels_by("arbiter")) if levels]

    @property
    def levels(self) -> dict[str, float]:
        return {name: fmean(opinion[name] for opinion in self.opinions) for name in self.levels_by("primary")}

    @property
    def error(self) -> Message | None:
        return self.attempts["primary"][-1].error if self.attempts else None

    @property
    def arbitrated(self) -> bool:
        return bool(self.levels_by("arbiter"))

    @property
    def arbiter_failed(self) -> bool:
        return "arbiter" in self.attempts and not self.arbitrated


async def judge(ask: Ask, config: Config, *, min_score: float, tool_failed: bool, audit: bool) -> Judgement:
    attempts: dict[JudgeRole, list[Attempt]] = {"primary": await ask("primary")}
    first = attempts["primary"][-1].levels
    if not first or not config.models.arbiter_judge:
        return Judgement(attempts)

    needed = tool_failed or not levels_pass(config.dimensions, first, min_score)
    if not needed and not audit:
        return Judgement(attempts)

    role: JudgeRole = "arbiter" if needed else "audit"
    attempts[role] = await ask(role)
    second = attempts[role][-1].levels
    return Judgement(attempts, disputed=bool(second) and _disagree(first, second, config, min_score))


def _disagree(first: dict[str, float], second: dict[str, float], config: Config, min_score: float) -> bool:
    gap = abs(weighted_score(config.dimensions, first) - weighted_score(config.dimensions, second))
    verdicts = {levels_pass(config.dimensions, levels, min_score) for levels in (first, second)}
    return round(gap, 6) > config.evaluation.disagreement_threshold or len(verdicts) > 1
