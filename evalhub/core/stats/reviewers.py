"""Does one reviewer rate unlike the others? This loads numpy and scipy: import it where it is used."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from evalhub.core.stats.bootstrap import Array, Statistic, mean_of_defined, ratio

FEWEST_TO_FLAG = 10  # items
NEARLY_ALL = 0.9
SIGNIFICANCE, Z_SIGNIFICANT, Z_95 = 0.01, 2.33, 1.96
NEAR_CHANCE = 0.1  # a kappa below it is no better than chance, however precisely it is known
UNREAD_SECONDS = 3  # nobody reads an answer and its questions so quickly
HURRIED_SECONDS, HURRIED_SHARE = 15, 0.25  # of the others' time on the same items


class Flag(StrEnum):
    TOO_FAST = "too_fast"
    ONE_LEVEL = "one_level"
    CHANCE = "chance"


class Answers(NamedTuple):
    """Each reviewer's level on one question about one item."""

    item: int
    dimension: str
    levels: Mapping[str, int]


@dataclass(frozen=True)
class Standing:
    kappa: Statistic  # with the other reviewers
    flags: tuple[Flag, ...]


def too_fast(times: Iterable[Mapping[str, float]]) -> set[str]:
    """From each item's seconds by reviewer. Items differ in length, so people are compared on the same ones."""
    own, shares = defaultdict(list), defaultdict(list)
    for by_reviewer in times:
        for name, seconds in by_reviewer.items():
            own[name].append(seconds)
            if others := [each for other, each in by_reviewer.items() if other != name and each]:
                shares[name].append(seconds / median(others))

    def is_below(values: list[float], limit: float) -> bool:
        return len(values) >= FEWEST_TO_FLAG and median(values) < limit

    return {
        name
        for name, seconds in own.items()
        if is_below(seconds, UNREAD_SECONDS)
        or (is_below(seconds, HURRIED_SECONDS) and is_below(shares[name], HURRIED_SHARE))
    }


def standings(answers: Sequence[Answers], excluded: Collection[str] = ()) -> dict[str, Standing]:
    """An excluded reviewer is compared with the others, and nobody is compared with them."""
    if not answers:
        return {}
    grid = _Grid(answers)
    counted = set(grid.names) - set(excluded)
    uniform = {name for name in grid.names if grid.gives_one_level(name, counted)}
    # Worst first, and one at a time, so that nobody is flagged for disagreeing with a flagged reviewer.
    trusted, by_chance = counted - uniform, set[str]()
    while gaps := {name: gap for name in sorted(trusted) if (gap := grid.gap_at_chance(name, trusted))}:
        by_chance.add(max(gaps, key=gaps.__getitem__))
        trusted -= by_chance
    by_chance |= {name for name in set(grid.names) - trusted if grid.gap_at_chance(name, trusted)}
    flagged = {Flag.ONE_LEVEL: uniform, Flag.CHANCE: by_chance}
    return {
        name: Standing(grid.kappa(name, counted), tuple(flag for flag, names in flagged.items() if name in names))
        for name in grid.names
    }


class _Grid:
    """A row for each question about an item, and a column for each reviewer. 0 is no level."""

    def __init__(self, answers: Sequence[Answers]) -> None:
        self.names = sorted({name for each in answers for name in each.levels})
        self._column = {name: place for place, name in enumerate(self.names)}
        self._levels = np.zeros((len(answers), len(self.names)), dtype=np.int16)
        for row, each in zip(self._levels, answers, strict=True):
            for name, level in each.levels.items():
                row[self._column[name]] = level
        self._item = np.unique([each.item for each in answers], return_inverse=True)[1]
        self._dimension = np.unique([each.dimension for each in answers], return_inverse=True)[1]

    def kappa(self, name: str, group: set[str]) -> Statistic:
        kappas, n = self._with_others(name, group)
        if np.isnan(value := float(kappas[0])):
            return Statistic(None, None, n)
        reach = Z_95 * _standard_error(kappas)
        has_interval = n >= FEWEST_TO_FLAG and reach > 1e-9
        return Statistic(value, (max(value - reach, -1), min(value + reach, 1)) if has_interval else None, n)

    def gap_at_chance(self, name: str, group: set[str]) -> float:
        """How far their kappa is below the others' own, if it is near 0 and the gap is clear. Otherwise 0."""
        own, n = self._with_others(name, group)
        count, total, squares = self._totals(name, group)
        sums, sums_of_squares = total * (count - 1), squares * (count - 1)
        theirs, shared = self._kappas(count * (count - 1), sums, sums, 2 * sums_of_squares, total**2 - squares)
        if min(n, shared) < FEWEST_TO_FLAG:
            return 0
        gap = theirs - own
        is_near_chance = own[0] < min(theirs[0] / 2, max(NEAR_CHANCE, 3 * _standard_error(own)))
        is_clear = all(each[0] > Z_SIGNIFICANT * _standard_error(each) for each in (theirs, gap))
        return float(gap[0]) if is_near_chance and is_clear else 0

    def gives_one_level(self, name: str, group: set[str]) -> bool:
        """Only where the others' levels vary, since a good agent earns the top level nearly every time."""
        rows = self._levels[:, self._column[name]] > 0
        departures, given, varied, n = self._variety(name, rows)
        if n < FEWEST_TO_FLAG or departures > round((1 - NEARLY_ALL) * given, 6):
            return False
        for within in (rows, np.ones_like(rows)):  # on the same items or, if they share too few, on any
            others = sum((self._variety(other, within) for other in group - {name}), np.zeros(4))
            if others[3] >= FEWEST_TO_FLAG:
                is_rare = departures / given < others[0] / others[1] / 4
                return bool(is_rare and bdtr(int(varied), int(n), others[2] / (others[3] + 1)) < SIGNIFICANCE)
        return False

    def _variety(self, name: str, within: Array) -> Array:
        """Levels unlike the reviewer's usual one for the dimension, all levels, items with such a level, all items."""
        rows = np.flatnonzero(within & (self._levels[:, self._column[name]] > 0))
        levels, dimension, item = self._levels[rows, self._column[name]], self._dimension[rows], self._item[rows]
        uses = np.zeros((self._dimension.max() + 1, levels.max(initial=0) + 1))
        np.add.at(uses, (dimension, levels), 1)
        departs = levels != uses.argmax(axis=1)[dimension]
        return np.array([departs.sum(), len(rows), len(np.unique(item[departs])), len(np.unique(item))])

    def _totals(self, name: str, group: set[str]) -> tuple[Array, Array, Array]:
        """For each row: how many of the others gave a level, the levels' sum, and the sum of their squares."""
        levels = self._levels[:, [self._column[other] for other in group - {name}]]
        return (levels > 0).sum(axis=1), levels.sum(axis=1), (levels**2).sum(axis=1)

    def _with_others(self, name: str, group: set[str]) -> tuple[Array, int]:
        own = self._levels[:, self._column[name]]
        count, total, squares = (each * (own > 0) for each in self._totals(name, group))
        return self._kappas(count, own * count, total, own**2 * count + squares, own * total)

    def _kappas(self, *sums: Array) -> tuple[Array, int]:
        """The mean quadratic kappa over dimensions, then the same without each item in turn; and the items compared.

        For each row's pairs of levels (x, y), it takes their number and the sums of x, y, x² + y² and xy.
        """
        shape = self._item.max() + 1, self._dimension.max() + 1
        cell = np.ravel_multi_index((self._item, self._dimension), shape)
        by_item = np.stack([np.bincount(cell, each, shape[0] * shape[1]).reshape(shape) for each in sums])
        whole = by_item.sum(axis=1, keepdims=True)
        pairs, x, y, squares, products = np.concatenate([whole, whole - by_item], axis=1)
        kappas = 1 - ratio(squares - 2 * products, squares - 2 * ratio(x * y, pairs))
        return mean_of_defined(kappas), int(by_item[0].any(axis=1).sum())


def _standard_error(figures: Array) -> float:
    """By the jackknife, which unlike the bootstrap stays quick for many reviewers and items."""
    without_one = figures[1:][~np.isnan(figures[1:])]
    return float(np.sqrt((len(without_one) - 1) * without_one.var())) if len(without_one) > 1 else np.inf
