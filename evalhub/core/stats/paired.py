"""Did the same cases do worse? A one-sided paired t-test."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import fmean

from evalhub.core.stats.intervals import ROUNDING, Interval, t_quantile

POWER = 0.8


@dataclass(frozen=True)
class PairedChange:
    n: int
    change: float  # after minus before
    interval: Interval
    p_drop: float
    dropped: bool
    detectable_drop: float | None  # detected with a chance of 80%; None if the noise is unknown or would hide any drop

    @property
    def uniform(self) -> bool:
        """Every case moved alike. The interval then has no width, and would read as certainty."""
        return self.interval[0] == self.interval[1]


def compare_paired(before: Sequence[float], after: Sequence[float], alpha: float) -> PairedChange | None:
    """Compare the values, from 0 to 1, that the same cases had in two runs. It takes two pairs."""
    changes = [new - old for old, new in zip(before, after, strict=True)]
    n = len(changes)
    if n < 2:
        return None
    change = fmean(changes)
    error = sqrt(fsum((each - change) ** 2 for each in changes) / (n - 1) / n)
    if abs(change) < ROUNDING:
        change = 0.0
    if error < ROUNDING:
        # Every case changed equally, so the direction is clear but the noise is unknown.
        dropped = change < 0
        return PairedChange(n, change, (change, change), 0.0 if dropped else 1.0, dropped, None)

    from scipy.special import stdtr

    p_drop = float(stdtr(n - 1, change / error))
    half_width = t_quantile(n - 1) * error
    detectable = (t_quantile(n - 1, 1 - alpha) + t_quantile(n - 1, POWER)) * error
    return PairedChange(
        n=n,
        change=change,
        interval=(max(-1.0, change - half_width), min(1.0, change + half_width)),
        p_drop=p_drop,
        dropped=p_drop < alpha,
        detectable_drop=detectable if detectable <= 1 else None,
    )
