"""How figures are written, on a page and in a terminal alike. An unknown one is a dash, never 0."""

import math
from collections.abc import Sequence

UNKNOWN = "–"


def percent(rate: float | None) -> str:
    if rate is None:
        return UNKNOWN
    # Rounding must not turn "nearly all" into "all", nor "a few" into "none".
    if 0.995 <= rate < 1:
        return ">99%"
    return "<1%" if 0 < rate <= 0.005 else f"{_half_up(rate):.0%}"


def score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{_half_up(value):z.2f}".replace("-", "−")


def amount(value: float | None) -> str:
    return UNKNOWN if value is None else f"{_half_up(value):,.0f}"


def money(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.2f}" if value >= 0.1 or not value else f"{value:.2g}" if value >= 0.0001 else "<0.0001"


def points(change: float | None) -> str:
    """A change in a rate or a score, in hundredths."""
    return UNKNOWN if change is None else f"{change * 100:+z.1f}".replace("-", "−")


def change(value: float | None) -> str:
    """A change in a score, on the score's own scale."""
    return UNKNOWN if value is None else f"{value:+z.2f}".replace("-", "−")


def percent_range(interval: Sequence[float] | None) -> str:
    return _range(interval, "%", 0)


def score_range(interval: Sequence[float] | None) -> str:
    return _range(interval, "f", 2)


def _range(interval: Sequence[float] | None, style: str, usual_places: int) -> str:
    """With the decimals that it takes to tell the ends apart: 100%–100% would claim certainty."""
    if not interval:
        return UNKNOWN
    spellings = [[f"{end:z.{places}{style}}" for end in interval] for places in range(usual_places, 5)]
    return (" – " if interval[0] < 0 else "–").join(
        next((ends for ends in spellings if ends[0] != ends[1]), spellings[0])
    )


def _half_up(value: float) -> float:
    """Left to binary fractions, 0.435 would be 44% in one place and 0.43 in the next."""
    return value + math.copysign(1e-9, value)
