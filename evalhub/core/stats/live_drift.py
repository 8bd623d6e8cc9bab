"""Has live traffic's pass rate fallen? No two days share a trace, so the latest days are compared with earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import asin, sqrt
from statistics import fmean
from typing import NamedTuple

SPANS = (1, 2, 3, 7)  # how many of the latest days are taken together
REFERENCE_DAYS = 28
FEWEST_RESULTS = 20  # on each side
LEAST_FALL = 0.05
LIMIT = 4.6  # standard errors; strict, because it is tested whenever traces have been scored

# Days differ by more than chance, since their users do. Until there are days to learn from, 3 points are assumed.
ASSUMED_DAY_NOISE = 0.06  # on the arcsine scale
ASSUMED_DAYS = 4


class Day(NamedTuple):
    passed: int
    scored: int


@dataclass(frozen=True)
class LiveFall:
    """Days are named by their place."""

    reference: range
    began: int


def pooled(days: Sequence[Day]) -> Day:
    return Day(sum(day.passed for day in days), sum(day.scored for day in days))


def rate(days: Sequence[Day]) -> float:
    passed, scored = pooled(days)
    return passed / scored


def find_fall(days: Sequence[Day], earliest: int = 1) -> LiveFall | None:
    """The clearest fall that lasts until the latest day, and began at ``earliest`` or later. Every day has results."""
    found = {}
    for began in (len(days) - span for span in SPANS if len(days) - span >= max(earliest, 1)):
        reference = range(max(0, began - REFERENCE_DAYS), began)
        before, after = days[reference.start : began], days[began:]
        if min(pooled(before).scored, pooled(after).scored) < FEWEST_RESULTS:
            continue
        fall = rate(before) - rate(after)
        is_low_at_both_ends = all(rate(before) - rate([day]) > fall / 2 for day in (after[0], after[-1]))
        if fall >= LEAST_FALL and is_low_at_both_ends and (size := _standard_errors(before, after)) > LIMIT:
            found[size] = LiveFall(reference, began)
    return found[max(found)] if found else None


def is_back(before: Sequence[Day], since: Sequence[Day]) -> bool:
    """Have the latest days made up most of the fall? Its first day counts too, while it is the only one."""
    start = next((n for n in reversed(range(len(since))) if pooled(since[n:]).scored >= 2 * FEWEST_RESULTS), 0)
    owed, fall = rate(before) - rate(since[start:]), rate(before) - rate(since)
    return owed < max(LEAST_FALL / 2, fall / 3)


def _standard_errors(before: Sequence[Day], after: Sequence[Day]) -> float:
    level = _arcsine(pooled(before))
    excess = [(_arcsine(day) - level) ** 2 - 1 / day.scored for day in before]
    learnt = max(0.0, fmean(excess)) * (len(before) - 1)
    of_day = (learnt + ASSUMED_DAYS * ASSUMED_DAY_NOISE**2) / (len(before) - 1 + ASSUMED_DAYS)
    variance = 0.0
    for days in (before, after):
        scored = pooled(days).scored
        variance += 1 / scored + of_day * sum((day.scored / scored) ** 2 for day in days)
    return (level - _arcsine(pooled(after))) / sqrt(variance)


def _arcsine(day: Day) -> float:
    """Anscombe's transform. Its variance is near 1 / n at any rate, also where failures are rare."""
    return 2 * asin(sqrt((day.passed + 3 / 8) / (day.scored + 3 / 4)))
