"""Which results people review: a stratified random sample in which every item's probability is known."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

Item = TypeVar("Item")

FEWEST_PASSES = 10
FEWEST_PER_STRATUM = 5


class BudgetTooSmall(ValueError):
    def __init__(self, budget: int, minimum: int) -> None:
        super().__init__(f"a budget of {budget} is under the minimum of {minimum}")
        self.budget = budget
        self.minimum = minimum


@dataclass(frozen=True)
class Drawn(Generic[Item]):
    item: Item
    stratum: str
    probability: float


def stratum_of(verdict: str, disputed: bool) -> str | None:
    """A missing result has no stratum, since there is nothing to read."""
    if disputed:
        return "disputed"
    return {"fail": "failed", "unscored": "unscored", "pass": "passed"}.get(verdict)


def smallest_budget(sizes: Mapping[str, int]) -> int:
    return sum(min(size, FEWEST_PER_STRATUM) for size in sizes.values())


def allocate(sizes: Mapping[str, int], sample_rate: float = 0.15, budget: int | None = None) -> dict[str, int]:
    """How many to draw from each stratum. A budget is never exceeded: one too small raises BudgetTooSmall."""
    if budget is not None:
        return _share_out(budget, sizes)
    counts = dict(sizes)
    if passes := sizes.get("passed"):
        share = ceil(round(sample_rate * passes, 6))
        counts["passed"] = min(passes, max(FEWEST_PASSES, share))
    return counts


def draw(strata: Mapping[str, Sequence[Item]], counts: Mapping[str, int], seed: int) -> list[Drawn[Item]]:
    """The sample, in random order so that a half-finished batch is still a random sample.

    The same seed gives the same sample when each stratum lists its items in the same order.
    """
    chance = random.Random(seed)
    sample = [
        Drawn(item, name, counts[name] / len(items))
        for name, items in sorted(strata.items())
        if items
        for item in chance.sample(items, counts[name])
    ]
    chance.shuffle(sample)
    return sample


def _share_out(budget: int, sizes: Mapping[str, int]) -> dict[str, int]:
    if budget < (minimum := smallest_budget(sizes)):
        raise BudgetTooSmall(budget, minimum)
    counts = dict.fromkeys(sizes, 0)
    results = sum(sizes.values())
    budget = min(budget, results)
    # Smallest first, so that what a small stratum takes beyond its share comes out of the larger ones in proportion.
    for name in sorted(filter(sizes.get, sizes), key=lambda name: (sizes[name], name)):
        size = sizes[name]
        counts[name] = max(min(size, FEWEST_PER_STRATUM), round(budget * size / results))
        budget -= counts[name]
        results -= size
    return counts
