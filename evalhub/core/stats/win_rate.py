"""How often one version's answer is preferred. A pair counts 1 for a win, 0 for a loss and a half otherwise."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import fmean, linear_regression

from evalhub.core.stats.intervals import Interval, Z, around

FEWEST_RATED = 2
FEWEST_FOR_A_SLOPE = 10
ADDED_PAIRS = 4  # half of them won and half lost, as in the interval of Agresti and Coull


@dataclass(frozen=True)
class WinRate:
    value: float
    interval: Interval  # for cases like these, and not only for these


@dataclass(frozen=True, slots=True)
class PairObservation:
    case: Hashable
    judge: float | None
    people: float | None = None  # only if the pair is in a random sample
    is_obvious: bool = False  # then `people` is known without asking them


def win_rate(outcomes: Iterable[tuple[Hashable, float]]) -> WinRate | None:
    """From each pair's case and value."""
    outcomes = list(outcomes)
    return _with_interval(outcomes, 1) if outcomes else None


def corrected_win_rate(pairs: Sequence[PairObservation]) -> WinRate | None:
    """People's win rate over all pairs: a prediction from the judge, plus its mean error on the rated pairs."""
    unknown = [pair for pair in pairs if not pair.is_obvious]
    usual = fmean([pair.judge for pair in unknown if pair.judge is not None] or [0.5])

    def judged(pair: PairObservation) -> float:
        return usual if pair.judge is None else pair.judge

    rated = [(judged(pair), pair.people) for pair in unknown if pair.people is not None]
    if not rated or len(rated) < min(FEWEST_RATED, len(unknown)):
        return None
    by_judge, by_people = zip(*rated, strict=True)
    has_slope = len(rated) >= FEWEST_FOR_A_SLOPE and len(set(by_judge)) > 1
    slope = min(1.0, max(0.0, linear_regression(by_judge, by_people).slope)) if has_slope else 0.0
    intercept, weight = fmean(by_people) - slope * fmean(by_judge), len(unknown) / len(rated)

    def contribution(pair: PairObservation) -> float:
        predicted = intercept + slope * judged(pair)
        if pair.people is None:
            return predicted
        return pair.people if pair.is_obvious else predicted + weight * (pair.people - predicted)

    return _with_interval([(pair.case, contribution(pair)) for pair in pairs], weight)


def _with_interval(outcomes: Sequence[tuple[Hashable, float]], weight: float) -> WinRate:
    """Trials of one case are similar, so each case is one cluster. A rated pair stands for `weight` pairs."""
    cases = defaultdict(list)
    for case, value in outcomes:
        cases[case].append(value)
    n, total = len(outcomes), fsum(value for _, value in outcomes)
    size = max(weight, n / len(cases))
    added = [(size * (place % 2), size) for place in range(ADDED_PAIRS)]
    clusters = [*((fsum(values), len(values)) for values in cases.values()), *added]
    count = n + ADDED_PAIRS * size
    centre = fsum(won for won, _ in clusters) / count
    error = sqrt(fsum((won - centre * pairs) ** 2 for won, pairs in clusters)) / count
    value = min(1.0, max(0.0, total / n))
    # With a good judge, heavy added pairs pull the centre further than they widen the interval. Cover both centres.
    ends = [end for middle in (centre, value + (centre - value) / weight) for end in around(middle, Z * error)]
    return WinRate(value, (min(*ends, value), max(*ends, value)))
