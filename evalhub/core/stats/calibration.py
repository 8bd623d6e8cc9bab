"""Is the judge as good as another person? This loads numpy and scipy: import it where it is used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evalhub.core.stats.agreement import ENOUGH_TO_TELL, FEWEST_TO_TELL, UNRATED, RatingGrid, cohen
from evalhub.core.stats.bootstrap import Array, CrossTable, Statistic, mean_of_defined, ratio, resample, statistic

FEWEST_CASES = 3  # with one left out, two must remain to give a spread


@dataclass(frozen=True)
class RatedAnswer:
    """The levels that one answer got, by dimension."""

    case: str  # the trials of a case are left out and resampled together
    primary: Mapping[str, float]
    arbitrated: Mapping[str, float]  # the two judges' mean where the arbiter scored, else the primary's
    people: Mapping[str, Mapping[str, int]]  # by reviewer
    further_point: bool = False  # of a checklist: its answer is already counted in n


@dataclass(frozen=True)
class Alignment:
    """Weighted kappas: three of the judge against each reviewer, and one of the reviewers against each other."""

    primary: Statistic
    arbitrated: Statistic
    calibrated: Statistic
    people: Statistic
    gap: Statistic  # arbitrated minus people: scores use the arbitrated levels, never the calibrated

    @property
    def against_people(self) -> Literal["behind", "level", "ahead"] | None:
        """Of the judges, beside one more reviewer. None while there are too few answers to tell."""
        if self.gap.interval is None or self.gap.n < FEWEST_TO_TELL:
            return None
        low, high = self.gap.interval
        if high < 0:
            return "behind"
        if self.gap.n < ENOUGH_TO_TELL:  # a wide interval would be mistaken for "no difference"
            return None
        return "ahead" if low > 0 else "level"


@dataclass(frozen=True)
class Calibration:
    dimensions: Mapping[str, Alignment]
    overall: Alignment  # the mean over dimensions

    def weak_dimensions(self, threshold: float) -> dict[str, Statistic]:
        """Where the judges' kappa with people is under the threshold, weakest first."""
        kappas = {name: each.arbitrated for name, each in self.dimensions.items()}
        weak = [(round(kappa.value, 6), name) for name, kappa in kappas.items() if kappa.value is not None]
        return {name: kappas[name] for value, name in sorted(weak) if value < threshold}


@dataclass(frozen=True)
class KappaChange:
    """The judges' weighted kappa with people on one dimension, under two settings."""

    before: Statistic
    after: Statistic
    change: Statistic


def kappa_change(pairs: Iterable[tuple[RatedAnswer, RatedAnswer]], name: str, levels: int) -> KappaChange | None:
    """From each answer before and after. Both sides share each resample, so the change has a paired interval."""
    rated = [pair for pair in pairs if all(_has_levels(answer, name) for answer in pair)]
    if not rated:
        return None
    places = {case: place for place, case in enumerate(sorted({before.case for before, _ in rated}))}
    sides = [_Dimension(answers, name, places, levels) for answers in zip(*rated, strict=True)]
    kappas = resample(lambda weights: dict(enumerate(side.kappas(weights)[:, 1] for side in sides)), len(places))
    return KappaChange(*(statistic(values, sides[0].n) for values in (kappas[0], kappas[1], kappas[1] - kappas[0])))


def calibrate(answers: Iterable[RatedAnswer], dimensions: Mapping[str, int]) -> Calibration | None:
    """From each dimension's number of levels. None if no answer has both a judge's and a person's levels."""
    ordered = sorted(answers, key=lambda answer: answer.case)
    rated = {name: [answer for answer in ordered if _has_levels(answer, name)] for name in dimensions}
    cases = sorted({answer.case for found in rated.values() for answer in found})
    if not cases:
        return None
    places = {case: place for place, case in enumerate(cases)}
    measured = {name: _Dimension(found, name, places, dimensions[name]) for name, found in rated.items() if found}
    kappas = resample(lambda weights: {name: each.kappas(weights) for name, each in measured.items()}, len(cases))
    overall = mean_of_defined(np.stack(list(kappas.values()), axis=-1))
    return Calibration(
        dimensions={
            name: _alignment(kappas[name], measured[name].n, measured[name].shared)
            if name in measured
            else _alignment(np.full_like(overall, np.nan), 0, 0)
            for name in dimensions
        },
        overall=_alignment(
            overall, max(each.n for each in measured.values()), max(each.shared for each in measured.values())
        ),
    )


class _Dimension:
    def __init__(self, answers: Sequence[RatedAnswer], name: str, places: Mapping[str, int], levels: int) -> None:
        self._case = np.array([places[answer.case] for answer in answers])
        self._ratings = RatingGrid([_levels_by_reviewer(answer, name) for answer in answers], levels)
        counted = np.array([not answer.further_point for answer in answers])
        self.n, self.shared = int(counted.sum()), int(self._ratings.shared[counted].sum())
        primary = np.array([answer.primary[name] - 1 for answer in answers])
        arbitrated = np.array([answer.arbitrated[name] - 1 for answer in answers])
        self._judges = [self._against_reviewers(judge) for judge in (primary, arbitrated, self._rescaled(arbitrated))]

    def kappas(self, case_weights: Array) -> Array:
        """A row for each row of weights, with the columns primary, arbitrated, calibrated and people."""
        weights = case_weights[:, self._case]
        tables = [judge(weights) for judge in self._judges]
        judges = [mean_of_defined(cohen(each, quadratic=True), each.sum(axis=(2, 3))) for each in tables]
        return np.stack([*judges, self._ratings.weighted_kappa(weights)], axis=1)

    def _against_reviewers(self, judge: Array) -> CrossTable:
        grid, levels = self._ratings.grid, self._ratings.levels
        item, reviewer = np.nonzero((grid != UNRATED) & ~np.isnan(judge)[:, None])
        half_up = np.floor(judge[item].round(6) + 0.5).clip(0, levels - 1).astype(int)
        return CrossTable(len(grid), (grid.shape[1], levels, levels), item, (reviewer, half_up, grid[item, reviewer]))

    def _rescaled(self, judge: Array) -> Array:
        """Each level, moved to the mean and spread that single human ratings have on all other cases."""
        if len(np.unique(self._case)) < FEWEST_CASES:
            return np.full(len(judge), np.nan)
        item, reviewer = np.nonzero(self._ratings.grid != UNRATED)
        judge_mean, judge_spread = _without_own_case(judge, self._case)
        human_mean, human_spread = _without_own_case(self._ratings.grid[item, reviewer], self._case[item])
        stretch = np.nan_to_num(ratio(human_spread, judge_spread), nan=1.0)  # a constant judge can only be shifted
        return np.asarray(human_mean[self._case] + (judge - judge_mean[self._case]) * stretch[self._case])


def _without_own_case(values: Array, case: Array) -> tuple[Array, Array]:
    """For each case, the mean and standard deviation of the other cases' values."""
    own = [np.bincount(case, values**power) for power in range(3)]
    count, total, squares = (sums.sum() - sums for sums in own)
    mean = total / count
    return mean, np.sqrt((squares / count - mean**2).round(12).clip(0))


def _levels_by_reviewer(answer: RatedAnswer, name: str) -> dict[str, int]:
    return {reviewer: given[name] for reviewer, given in answer.people.items() if name in given}


def _has_levels(answer: RatedAnswer, name: str) -> bool:
    return name in answer.primary and name in answer.arbitrated and bool(_levels_by_reviewer(answer, name))


def _alignment(kappas: Array, n: int, shared: int) -> Alignment:
    primary, arbitrated, calibrated, people = kappas.T
    return Alignment(
        primary=statistic(primary, n),
        arbitrated=statistic(arbitrated, n),
        calibrated=statistic(calibrated, n),
        people=statistic(people, shared),
        gap=statistic(arbitrated - people, shared),
    )
