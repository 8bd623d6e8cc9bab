"""Has the judge changed? Old answers cannot have, so their marks are compared with the marks that they got before."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil, sqrt
from statistics import fmean

import numpy as np

LEAST_SPOT_CHECK = 10  # answers
SPOT_CHECKS_IN_SAMPLE = 4
WATCH_TRIALS = 2  # a full watch scores each answer twice, to tell a changed judge from a noisy one
MOST_EARLIER_MARKS = 12  # the first ones, so that the reference cannot follow a slow change
MOST_WATCHES = 3  # in a row, before the check stops looking for a change
TRIGGER = 2.3  # standard errors
ALPHA = 0.00001  # strict, because the judge is tested after every run
DOUBT_ALPHA = 0.005
LEAST_CHANGE = 0.02
STEPS = 100  # marks are compared in hundredths

Pair = tuple[Sequence[float], Sequence[float]]  # one answer's marks, before and after


@dataclass(frozen=True)
class AnswerMarks:
    failed: bool  # in its own run
    original: float | None  # its mark in that run. None if it was picked for failing: a noisy judge would raise it.
    earlier: Sequence[float]  # from earlier checks
    latest: Sequence[float]

    @property
    def before(self) -> Sequence[float]:
        return self.earlier[:MOST_EARLIER_MARKS] or ([] if self.original is None else [self.original])

    @property
    def all_before(self) -> Sequence[float]:
        return [*([] if self.original is None else [self.original]), *self.earlier[:MOST_EARLIER_MARKS]]


@dataclass(frozen=True)
class Shift:
    n: int  # answers
    change: float  # in their mean mark
    p: float  # one-sided, in the direction of the change
    repeats: bool  # some marks moved, in a judge that otherwise always gave an answer the same mark


class Finding(Enum):
    UNCHANGED = auto()
    DOUBTFUL = auto()
    CHANGED = auto()


def spot_check_size(results: int) -> int:
    return max(LEAST_SPOT_CHECK, ceil(results / 10))


def pick_spot_check(failed: Sequence[bool], size: int, check_number: int) -> list[int]:
    """The indices of the answers for this check. Half are failures, if there are that many."""
    failures, passes = ([place for place, each in enumerate(failed) if each == kind] for kind in (True, False))
    of_failures = min(len(failures), max(size // 2, size - len(passes)))
    shares = ((failures, of_failures), (passes, min(len(passes), size - of_failures)))
    return [places[(check_number * count + n) % len(places)] for places, count in shares for n in range(count)]


def have_moved(answers: Sequence[AnswerMarks]) -> bool:
    """A quick test of a spot check, against the noise of the earlier marks. It only decides on a full watch."""
    noise = _noise([answer.all_before for answer in answers])
    for group in ({True}, {False}, {True, False}):  # failures that rise and passes that fall must not cancel
        pairs = [(a.before, a.latest) for a in answers if a.failed in group and a.before and a.latest]
        changes = [fmean(after) - fmean(before) for before, after in pairs]
        error = sqrt((noise or 0) * sum(1 / len(before) + 1 / len(after) for before, after in pairs))
        if round(abs(sum(changes)), 6) > TRIGGER * error:
            return True
    return False


def measure_shift(answers: Sequence[AnswerMarks]) -> Shift | None:
    """The clearest of three comparisons. None if no answer has marks on both sides.

    How often an answer is checked depends on its original mark, so that mark is never pooled with the later ones.
    """
    answers = [answer for answer in answers if answer.latest]
    comparisons: list[list[Pair]] = [[([a.original], a.latest) for a in answers if a.original is not None]]
    comparisons += [[(a.before, a.latest) for a in answers if a.earlier and a.failed == kind] for kind in (True, False)]
    is_exact = not _noise([a.all_before for a in answers]) and _noise([a.latest for a in answers]) == 0
    shifts = [_shift(pairs, is_exact=is_exact) for pairs in comparisons if pairs]
    return min(shifts, key=lambda shift: (abs(shift.change) < LEAST_CHANGE, shift.p), default=None)


def conclude(shift: Shift, watches: int, *, suite_fell: bool = False) -> Finding:
    """After so many full watches in a row. Less is needed of a judge with no noise, or to explain a suite's fall."""
    if abs(shift.change) < LEAST_CHANGE:
        return Finding.UNCHANGED
    if shift.p < (DOUBT_ALPHA if shift.repeats or (suite_fell and shift.change < 0) else ALPHA):
        return Finding.CHANGED
    if watches >= MOST_WATCHES:
        return Finding.CHANGED if shift.repeats else Finding.UNCHANGED
    return Finding.DOUBTFUL if shift.repeats or shift.p < DOUBT_ALPHA else Finding.UNCHANGED


def _noise(marks_by_answer: Sequence[Sequence[float]]) -> float | None:
    """The variance of one answer's marks. None if no answer has two."""
    variances = [
        sum((mark - mean) ** 2 for mark in marks) / (len(marks) - 1)
        for marks in marks_by_answer
        if len(marks) > 1
        for mean in [fmean(marks)]
    ]
    return round(fmean(variances), 12) if variances else None


def _shift(pairs: Sequence[Pair], *, is_exact: bool) -> Shift:
    """An exact permutation test: if the judge is the same, any of an answer's marks could have been its latest."""
    chances, observed = np.ones(1), 0
    for before, after in pairs:
        lowest = min(*before, *after)
        steps = [round(STEPS * (mark - lowest)) for mark in (*before, *after)]
        observed += sum(steps[len(before) :])
        chances = np.convolve(chances, _chances_of_sums(steps, len(after)))
    change = round(fmean(fmean(after) - fmean(before) for before, after in pairs), 6)
    tail = chances[: observed + 1] if change < 0 else chances[observed:]
    return Shift(len(pairs), change, float(tail.sum()), repeats=is_exact and change != 0)


def _chances_of_sums(values: Sequence[int], count: int) -> np.ndarray:
    """For each whole number, the chance that ``count`` of the values, drawn at random, add up to it."""
    ways: list[Counter[int]] = [Counter({0: 1}), *(Counter() for _ in range(count))]
    for value in values:
        for drawn in range(count, 0, -1):
            ways[drawn].update({total + value: n for total, n in ways[drawn - 1].items()})
    return np.bincount(list(ways[count]), weights=list(ways[count].values())) / ways[count].total()
