"""Has the agent got worse, on the cases that runs share?

A CUSUM finds a drop against recent runs. A comparison with the first runs finds what its reference would absorb:
a fall before it has learnt the noise, and a slow decline.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import copysign, fsum, log1p, sqrt
from statistics import fmean
from typing import TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)
CaseValues = Mapping[Hashable, float]

SLACK = 0.75
LIMIT = 5.3
WARM_UP = 3  # runs that are used only to estimate the noise
WINDOW = 28  # the most runs in the reference

# A calm history underestimates the noise: rare failures come in groups, and an agent that never varied shows none.
LEAST_NOISE = 0.005
LEAST_NOISE_IN_CASES = 1.25  # times the effect of the case that moved most

FIRST_RUNS = (1, 2, 4, 8, 16)  # the sizes of the fixed reference, which grows with the history
LATEST_RUNS = 10  # the most that are compared with it
FIRST_RUNS_LIMIT = 4.2  # standard errors


@dataclass(frozen=True)
class Alarm:
    """Runs are named by their place in the history."""

    began: int
    reference: tuple[int, ...]  # the runs that it fell from
    drop: float
    cases: int  # how many cases the drop is measured on


@dataclass(frozen=True)
class DriftPoint:
    sum: float
    reference: tuple[int, ...]
    cases: int  # shared with the reference
    drop: float | None  # None if the run could not be checked: it is too early, or no case is shared
    alarm: Alarm | None


@dataclass(frozen=True)
class Decline:
    first: int  # how many of the first runs it is measured from
    latest: int  # and how many of the latest runs it is measured on
    standard_errors: float


def watch(history: Sequence[Mapping[Key, float]]) -> list[DriftPoint]:
    """A point for each run, oldest first. A run maps its case versions to values from 0 to 1.

    After an alarm the lower level becomes the reference, so an incident alarms once and a further drop alarms again.
    A clear rise resets the reference too, in silence: otherwise, losing an improvement would go unseen.
    """
    reference = _Reference()
    points: list[DriftPoint] = []
    climb: list[tuple[int, float]] = []  # each run's standardised drop since the sum was last 0
    fall = rise = 0.0
    for place, run in enumerate(history):
        shared = [case for case in run if case in reference.levels]
        drop = alarm = None
        if shared and reference.knows_noise:
            drops = {case: reference.level(case) - run[case] for case in shared}
            drop, standardised = fmean(drops.values()), reference.standardise(drops)
            fall = max(0.0, fall + standardised - SLACK)
            rise = max(0.0, rise - standardised - SLACK)
            climb = [*climb, (place, standardised)] if fall else []
        if fall > LIMIT:
            began = _likeliest_start(climb)
            alarm = _alarm(history, began, place, points[began].reference if began < place else reference.places)
        points.append(DriftPoint(fall, reference.places, len(shared), drop, alarm))

        if max(fall, rise) > LIMIT:
            reference.forget_levels()
            fall, rise, climb = 0.0, 0.0, []
        if run and (fall <= LIMIT / 2 or not shared):
            reference.add(place, dict(run.items()))
    return points


def as_table(history: Sequence[Mapping[Key, float]]) -> np.ndarray:
    """A row for each run and a column for each of the latest run's cases, with NaN where a run lacks the case."""
    return np.array([[run.get(case, np.nan) for case in history[-1]] for run in history], dtype=float)


def decline_from_first_runs(table: np.ndarray) -> Decline | None:
    """The clearest drop from the first runs to the latest. None while there are too few runs."""
    declines = [
        Decline(first, latest, _standard_errors(table[:first], table[-latest:]))
        for first in FIRST_RUNS
        if (since := len(table) - first) >= 2 and (since <= 2 * LATEST_RUNS or first == FIRST_RUNS[-1])
        for latest in [min(since, LATEST_RUNS)]
    ]
    return max(declines, key=lambda decline: decline.standard_errors, default=None)


def _standard_errors(before: np.ndarray, after: np.ndarray) -> float:
    """The drop, against how far it would vary if each case's values were shuffled between the runs."""
    shared = ~(np.isnan(before).all(axis=0) | np.isnan(after).all(axis=0))
    if not shared.any():
        return 0.0
    values, is_before = np.vstack([before, after])[:, shared], np.arange(len(before) + len(after)) < len(before)
    known = ~np.isnan(values)
    values = np.where(known, values, 0)
    n_old, n_new = known[is_before].sum(axis=0), known[~is_before].sum(axis=0)
    old, new = values[is_before].sum(axis=0) / n_old, values[~is_before].sum(axis=0) / n_new
    drops, n = old - new, n_old + n_new
    residuals = (values - np.where(is_before[:, None], old, new)) * known
    within, weights = (residuals**2).sum(axis=0), 1 / n_old + 1 / n_new
    of_cases = ((within + drops**2 / weights) / (n - 1) * weights).sum()
    # Noise that moves all cases together, such as a provider problem. Few runs measure it, so the estimate is cautious.
    freedom = len(values) - 2
    of_runs = max(0.0, (residuals.sum(axis=1) ** 2).sum() - 2 * within.sum()) / freedom * weights.mean()
    least = max(LEAST_NOISE * len(drops), LEAST_NOISE_IN_CASES * np.abs(drops).max())
    return float(drops.sum() / sqrt(max(of_cases + of_runs * (1 + 16 / freedom), least**2)))


@dataclass(frozen=True)
class _Noise:
    """Variances, estimated from the changes between consecutive runs, which a change of level hardly affects."""

    of_case: float
    of_run: float  # noise that moves all cases together, such as a provider problem


class _Reference:
    def __init__(self) -> None:
        self.levels: dict[Hashable, deque[float]] = {}
        self._runs: deque[tuple[int, CaseValues]] = deque()
        self._noises: deque[_Noise] = deque(maxlen=WINDOW)

    @property
    def places(self) -> tuple[int, ...]:
        return tuple(place for place, _ in self._runs)

    @property
    def knows_noise(self) -> bool:
        return len(self._noises) >= WARM_UP - 1

    def level(self, case: Hashable) -> float:
        return sum(self.levels[case]) / len(self.levels[case])

    def standardise(self, drops: Mapping[Key, float]) -> float:
        """The mean of the cases' drops in standard errors, the reference's own error included."""
        of_case = fmean(noise.of_case for noise in self._noises)
        of_run = max(0.0, fmean(noise.of_run for noise in self._noises))
        with_own_error = 1 + fmean([1 / len(self.levels[case]) for case in drops])
        least = max(LEAST_NOISE, LEAST_NOISE_IN_CASES * max(map(abs, drops.values())) / len(drops))
        variance = max((of_case / len(drops) + of_run) * with_own_error, least**2)
        t = fmean(drops.values()) / sqrt(variance)
        # The noise between runs is estimated from few runs, so t is treated as Student's and converted to the
        # normal scale.
        doubt = (of_run * with_own_error / variance) ** 2 / (len(self._noises) / 2)  # 1 / degrees of freedom
        return copysign(sqrt(log1p(doubt * t**2) / doubt), t) if doubt else t

    def add(self, place: int, run: CaseValues) -> None:
        if moves := [value - self.levels[case][-1] for case, value in run.items() if case in self.levels]:
            self._noises.append(_noise_of(moves))
        self._runs.append((place, run))
        for case, value in run.items():
            self.levels.setdefault(case, deque()).append(value)
        if len(self._runs) > WINDOW:
            self._drop_oldest()

    def forget_levels(self) -> None:
        self.levels.clear()
        self._runs.clear()

    def _drop_oldest(self) -> None:
        _, oldest = self._runs.popleft()
        for case in oldest:
            self.levels[case].popleft()
            if not self.levels[case]:
                del self.levels[case]


def _noise_of(moves: Sequence[float]) -> _Noise:
    # A move holds the noise of two runs, hence the halves.
    mean = fmean(moves)
    variance = fsum((move - mean) ** 2 for move in moves) / max(1, len(moves) - 1)
    return _Noise(of_case=variance / 2, of_run=(mean**2 - variance / len(moves)) / 2)


def _likeliest_start(climb: Sequence[tuple[int, float]]) -> int:
    """The run from which the drop stands out most. Noise often lifts the sum off 0 some runs before the real drop."""
    places, drops = zip(*reversed(climb), strict=True)
    strengths = [total / sqrt(runs) for runs, total in enumerate(accumulate(drops), start=1)]
    return int(places[strengths.index(max(strengths))])


def _alarm(history: Sequence[Mapping[Key, float]], began: int, last: int, reference: tuple[int, ...]) -> Alarm:
    before = _means(history[place] for place in reference)
    after = _means(history[began : last + 1])
    drops = [before[case] - value for case, value in after.items() if case in before]
    return Alarm(began, reference, fmean(drops), len(drops))


def _means(runs: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    values = defaultdict(list)
    for run in runs:
        for case, value in run.items():
            values[case].append(value)
    return {case: fmean(found) for case, found in values.items()}
