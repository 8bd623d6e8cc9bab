"""Do reviewers agree on a dimension? This loads numpy and scipy: import it where it is used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evalhub.core.stats.bootstrap import Array, CrossTable, Statistic, mean_of_defined, ratio, resample, statistic

UNRATED = -1

Confusion = tuple[tuple[int, ...], ...]

FEWEST_TO_TELL = 10
ENOUGH_TO_TELL = 30  # with fewer items, an interval that spans the threshold decides nothing
NEARLY_ALL = 0.9
NOTABLE_OFFSET = 0.25  # in levels; with many reviewers, a smaller offset can be significant by chance


# Each coefficient takes the bootstrap's rows of item weights and gives a value for each row.


def cohen(tables: Array, quadratic: bool) -> Array:
    """Cohen's kappa of confusion matrices that span the declared scale, used or not."""
    levels = tables.shape[-1]
    distance = _squared_distances(levels) if quadratic else 1 - np.eye(levels)
    rows, columns = np.einsum("...ab->...a", tables), np.einsum("...ab->...b", tables)
    observed = np.einsum("...ab,ab->...", tables, distance) * np.einsum("...a->...", rows)
    return _beyond_chance(observed, np.einsum("...b,...b->...", rows @ distance, columns))


class RatingGrid:
    """The levels that reviewers gave in one dimension, where each item may have its own reviewers."""

    def __init__(self, items: Sequence[Mapping[str, int]], levels: int) -> None:
        if not all(1 <= level <= levels for item in items for level in item.values()):
            raise ValueError(f"a level is outside the scale of 1 to {levels}")
        self.levels = levels
        self.reviewers = sorted({reviewer for item in items for reviewer in item})
        column = {reviewer: place for place, reviewer in enumerate(self.reviewers)}
        self.grid = np.full((len(items), len(column)), UNRATED)  # levels from 0, a row for each item
        for row, given in zip(self.grid, items, strict=True):
            for name, level in given.items():
                row[column[name]] = level - 1

        self._counts = np.stack([(self.grid == level).sum(axis=1) for level in range(levels)], axis=1)
        self._raters = self._counts.sum(axis=1)
        self.shared = self._raters > 1
        self._compared = (self.grid != UNRATED) & self.shared[:, None]
        self.pairs = np.argwhere(np.triu(self._compared.T @ self._compared, 1))  # only those who met on an item
        self.tables = self._tally_pairs()
        item, reviewer = np.nonzero(self._compared)
        self.habits = CrossTable(len(items), (len(column), levels), item, (reviewer, self.grid[item, reviewer]))

        # How often each level meets each other level on an item, scaled so that every rating counts once.
        meetings = self._counts[:, :, None] * (self._counts[:, None, :] - np.eye(levels))
        self._coincidences = meetings / np.maximum(self._raters - 1, 1)[:, None, None]
        self._agreeing = np.einsum("iaa->i", self._coincidences) / np.maximum(self._raters, 1)
        self._shares = self._counts / np.maximum(self._raters, 1)[:, None]
        others = ((self._counts @ np.arange(levels))[:, None] - self.grid) / np.maximum(self._raters - 1, 1)[:, None]
        self._offsets = np.where(self._compared, self.grid - others, 0)

    def raw_agreement(self, weights: Array) -> Array:
        """The chance that two reviewers of an item gave it the same level."""
        return ratio(weights @ self._agreeing, weights @ self.shared)

    def fleiss(self, weights: Array) -> Array:
        """Gwet's form for varying numbers of raters: an item rated once counts towards chance agreement only."""
        shares = weights @ self._shares
        chance = (ratio(shares, shares.sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
        return ratio(self.raw_agreement(weights) - chance, 1 - chance)

    def alpha(self, weights: Array) -> Array:
        """Krippendorff's ordinal alpha: two levels are as far apart as the number of ratings between them."""
        coincidences = np.tensordot(weights, self._coincidences, axes=1)
        used = coincidences.sum(axis=2)
        ranks = used.cumsum(axis=1) - used / 2
        distance = (ranks[:, :, None] - ranks[:, None, :]) ** 2
        observed = (coincidences * distance).sum(axis=(1, 2)) * (used.sum(axis=1) - 1)
        return _beyond_chance(observed, np.einsum("wa,wab,wb->w", used, distance, used))

    def weighted_kappa(self, weights: Array) -> Array:
        """The mean of the pairs' quadratic kappas, each counted by its items.

        Chance comes from all that each of the two rated, not only from the few items on which they met, or rotating
        pairs would drag the figure towards 0. When everyone rates everything, each term is Cohen's kappa.
        """
        distance = _squared_distances(self.levels)
        tables, habits = self.tables(weights), self.habits(weights)
        shares = ratio(habits, habits.sum(axis=2, keepdims=True))
        by_chance = (shares @ distance @ shares.transpose(0, 2, 1))[:, self.pairs[:, 0], self.pairs[:, 1]]
        items = np.einsum("wpab->wp", tables)
        kappas = _beyond_chance(np.einsum("wpab,ab->wp", tables, distance), by_chance * items)
        return np.asarray(np.maximum(mean_of_defined(kappas, items), -1))

    def offsets(self, weights: Array) -> Array:
        """For each reviewer, their mean level minus the others' on the same items."""
        return ratio(weights @ self._offsets, weights @ self._compared)

    def _tally_pairs(self) -> CrossTable:
        first, second = self.pairs.T
        item, pair = np.nonzero(self._compared[:, first] & self._compared[:, second])
        cell = pair, self.grid[item, first[pair]], self.grid[item, second[pair]]
        return CrossTable(len(self.grid), (len(self.pairs), self.levels, self.levels), item, cell)


def _beyond_chance(disagreement: Array, by_chance: Array) -> Array:
    return np.asarray(1 - ratio(disagreement, by_chance))


def _squared_distances(levels: int) -> Array:
    return np.subtract.outer(np.arange(levels), np.arange(levels)) ** 2.0


class AgreementStatus(StrEnum):
    MEETS = "meets"
    BELOW = "below"
    TOO_FEW = "too_few"
    ALIKE = "alike"


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    n: int
    raw: float
    kappa: Statistic
    weighted_kappa: Statistic
    confusion: Confusion  # a's levels down, b's across


@dataclass(frozen=True)
class Strictness:
    reviewer: str
    offset: Statistic  # their level minus the others' on the same items

    @property
    def stricter(self) -> bool:
        return self._notable() < 0

    @property
    def gentler(self) -> bool:
        return self._notable() > 0

    def _notable(self) -> float:
        """The offset if it is both large and statistically clear, or else 0."""
        offset = self.offset.value or 0.0
        low, high = self.offset.interval or (offset, offset)
        sure = self.offset.n >= FEWEST_TO_TELL and not low <= 0 <= high
        return offset if sure and abs(offset) >= NOTABLE_OFFSET else 0.0


@dataclass(frozen=True)
class Agreement:
    n: int  # items with two ratings or more
    raw: Statistic
    weighted_kappa: Statistic
    fleiss: Statistic
    alpha: Statistic
    level_counts: tuple[int, ...]  # how often each level was given on those items
    pairs: tuple[Pair, ...]
    strictness: tuple[Strictness, ...]

    def status(self, threshold: float) -> AgreementStatus:
        if self.n < FEWEST_TO_TELL:
            return AgreementStatus.TOO_FEW
        kappa = self.weighted_kappa.value
        if kappa is None:
            return AgreementStatus.ALIKE
        low, high = self.weighted_kappa.interval or (kappa, kappa)
        if round(low, 6) >= threshold:
            return AgreementStatus.MEETS
        if max(self.level_counts) >= NEARLY_ALL * sum(self.level_counts):
            return AgreementStatus.ALIKE
        if high >= threshold and self.n < ENOUGH_TO_TELL:
            return AgreementStatus.TOO_FEW
        return AgreementStatus.MEETS if round(kappa, 6) >= threshold else AgreementStatus.BELOW


def agreement(items: Iterable[Mapping[str, int]], levels: int) -> Agreement:
    """All figures for one dimension, from each item's {reviewer: level} on the scale of 1 to `levels`."""
    return agreement_on_parts(([item] for item in items), levels)


def agreement_on_parts(items: Iterable[Sequence[Mapping[str, int]]], levels: int) -> Agreement:
    """For items that are rated part by part, as a checklist's are. An item counts once in n, and is resampled whole."""
    # Sorted, so that the intervals do not depend on the order in which the items were read.
    rated = sorted(filter(any, items), key=lambda parts: [sorted(part.items()) for part in parts])
    ratings = RatingGrid([part for parts in rated for part in parts], levels)
    item_of = np.repeat(np.arange(len(rated)), np.array([len(parts) for parts in rated], dtype=int))
    n = len(np.unique(item_of[ratings.shared]))
    if not n:
        unknown = Statistic(None, None, 0)
        return Agreement(0, unknown, unknown, unknown, unknown, (0,) * levels, (), ())

    found = resample(lambda weights: _measure(ratings, weights[:, item_of]), len(rated))
    once = np.ones((1, len(ratings.grid)))
    habits = ratings.habits(once)[0].astype(int)
    return Agreement(
        n=n,
        raw=statistic(found["raw"], n),
        weighted_kappa=statistic(found["weighted_kappa"], n),
        fleiss=statistic(found["fleiss"], n),
        alpha=statistic(found["alpha"], n),
        level_counts=tuple(habits.sum(axis=0).tolist()),
        pairs=tuple(
            _pair(ratings.reviewers[a], ratings.reviewers[b], table, plain, weighted)
            for (a, b), table, plain, weighted in zip(
                ratings.pairs, ratings.tables(once)[0], found["pairs_plain"].T, found["pairs_weighted"].T, strict=True
            )
        ),
        strictness=tuple(
            Strictness(reviewer, statistic(offsets, rated))
            for reviewer, offsets, rated in zip(
                ratings.reviewers, found["offsets"].T, habits.sum(axis=1).tolist(), strict=True
            )
            if rated
        ),
    )


def _measure(ratings: RatingGrid, weights: Array) -> dict[str, Array]:
    tables = ratings.tables(weights)
    return {
        "raw": ratings.raw_agreement(weights),
        "weighted_kappa": ratings.weighted_kappa(weights),
        "fleiss": ratings.fleiss(weights),
        "alpha": ratings.alpha(weights),
        "pairs_plain": cohen(tables, quadratic=False),
        "pairs_weighted": cohen(tables, quadratic=True),
        "offsets": ratings.offsets(weights),
    }


def _pair(a: str, b: str, table: Array, plain: Array, weighted: Array) -> Pair:
    n = int(table.sum())
    confusion = tuple(map(tuple, table.astype(int).tolist()))
    return Pair(a, b, n, float(table.trace()) / n, statistic(plain, n), statistic(weighted, n), confusion)
