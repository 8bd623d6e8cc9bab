"""A seeded bootstrap for figures that are made of sums over items.

A resample is a row of weights: how often each item was drawn. One matrix product then gives the sums of many resamples
at once. Inside these arrays NaN means undefined; `figure` turns it into None.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from evalhub.core.stats.intervals import ROUNDING, Interval

Array = NDArray
Name = TypeVar("Name", bound=Hashable)

RESAMPLES = 1000
AT_ONCE = 50  # resamples held in memory
FEWEST_FOR_INTERVAL = 5


@dataclass(frozen=True)
class Statistic:
    value: float | None
    interval: Interval | None  # None when there are too few items, or when resampling finds nothing to vary
    n: int


class CrossTable:
    """Counts, in a table of the given shape, the cells that each item falls in."""

    def __init__(self, items: int, shape: tuple[int, ...], item: Array, cell: Sequence[Array]) -> None:
        self._shape = shape
        places = np.ravel_multi_index(tuple(cell), shape), item
        self._cells = csc_array((np.ones(len(item)), places), shape=(prod(shape), items))

    def __call__(self, weights: Array) -> Array:
        """One table for each row of weights."""
        tables: Array = (self._cells @ weights.T).T
        return tables.reshape(len(weights), *self._shape)


def ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below > ROUNDING, below, np.nan))


def mean_of_defined(values: Array, weights: Array | float = 1.0) -> Array:
    """The weighted mean along the last axis."""
    weights = np.where(np.isnan(values), 0, weights)
    return ratio(np.nansum(values * weights, axis=-1), weights.sum(axis=-1))


def resample(measure: Callable[[Array], Mapping[Name, Array]], items: int) -> dict[Name, Array]:
    """Each of the measure's figures: first on the data as it is, then on every resample."""
    found = defaultdict(list)
    for weights in _weights(items):
        for name, values in measure(weights).items():
            found[name].append(values)
    return {name: np.concatenate(values) for name, values in found.items()}


def statistic(values: Array, n: int) -> Statistic:
    """The value and percentile interval of one figure that `resample` gave."""
    if np.isnan(values[0]):
        return Statistic(None, None, n)
    value, resampled = float(values[0]), values[1:][~np.isnan(values[1:])]
    if n < FEWEST_FOR_INTERVAL or len(resampled) < RESAMPLES / 2:
        return Statistic(value, None, n)
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Statistic(value, (low, high) if high - low > ROUNDING else None, n)


def _weights(items: int) -> Iterator[Array]:
    yield np.ones((1, items))
    chance = np.random.default_rng(0)
    for _ in range(RESAMPLES // AT_ONCE):
        drawn = chance.integers(items, size=(AT_ONCE, items))
        yield np.array([np.bincount(row, minlength=items) for row in drawn], dtype=float, order="F")
