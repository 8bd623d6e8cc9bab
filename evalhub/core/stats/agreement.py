"""Do reviewers agree on a dimension? This loads numpy and scipy: import it where it is used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evalhub.core.stats.bootstrap import Array, Statistic, resample, statistic
from evalhub.core.stats.coefficients import RatingGrid, cohen

Confusion = tuple[tuple[int, ...], ...]

FEWEST_TO_TELL = 10
ENOUGH_TO_TELL = 30  # with fewer items, an interval that spans the threshold decides nothing
NEARLY_ALL = 0.9
NOTABLE_OFFSET = 0.25  # in levels; with many reviewers, a smaller offset can be significant by chance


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
    # Sorted, so that the intervals do not depend on the order in which the items were read.
    ratings = RatingGrid(sorted(filter(None, items), key=lambda item: sorted(item.items())), levels)
    n = int(ratings.shared.sum())
    if not n:
        unknown = Statistic(None, None, 0)
        return Agreement(0, unknown, unknown, unknown, unknown, (0,) * levels, (), ())

    found = resample(lambda weights: _measure(ratings, weights), len(ratings.grid))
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
