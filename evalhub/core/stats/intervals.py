"""Confidence intervals for a run's figures. Trials of one case are similar, so each case is one cluster."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import comb, fsum, hypot, sqrt

Interval = tuple[float, float]

Z = 1.959963984540054  # the normal quantile of a 95% interval
ROUNDING = 1e-9  # a difference this small is a floating point error


def t_quantile(degrees: float, probability: float = 0.975) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, probability))


def around(value: float, half_width: float) -> Interval:
    """The interval about a value that cannot leave 0..1."""
    return max(0.0, value - half_width), min(1.0, value + half_width)


def wilson(k: float, n: float) -> Interval | None:
    """Wilson's 95% interval for k successes in n."""
    return _wilson(k / n, n) if n else None


def difference_interval(rate: float, n: int, other: float, other_n: int) -> Interval:
    """Newcombe's 95% interval for the first rate minus the second, in two separate samples."""
    (low, high), (other_low, other_high) = _wilson(rate, n), _wilson(other, other_n)
    return rate - other - hypot(rate - low, other_high - other), rate - other + hypot(high - rate, other - other_low)


def pass_rate_interval(clusters: Iterable[Sequence[bool]]) -> Interval | None:
    """Wilson's interval on as many independent results as the cases' trials are worth."""
    cases = [trials for trials in clusters if trials]
    if not cases:
        return None
    results = sum(map(len, cases))
    rate = sum(map(sum, cases)) / results
    worth = _independent_cases(cases)
    if len(cases) > 1 and 0 < rate < 1:
        variance = _variance_of_mean(cases, rate)
        worth = max(worth, min(results, rate * (1 - rate) / variance)) if variance else results
    return _wilson(rate, worth)


def mean_interval(clusters: Iterable[Sequence[float]]) -> Interval | None:
    """The cluster-robust t interval of a mean score. It takes two cases."""
    cases = [trials for trials in clusters if trials]
    if len(cases) < 2:
        return None
    mean = fsum(map(fsum, cases)) / sum(map(len, cases))
    error = sqrt(_variance_of_mean(cases, mean))
    if error < ROUNDING:
        # Five equal scores do not prove the sixth: allow for the share of unlike cases that could have gone unseen.
        _, unseen = _wilson(0, len(cases))
        return mean * (1 - unseen), mean + (1 - mean) * unseen
    return around(mean, t_quantile(len(cases) - 1) * error)


def unbounded_interval(clusters: Iterable[Sequence[float]]) -> Interval | None:
    """The same for values of any size. If they are all equal, nothing says how far the next could be."""
    cases = [trials for trials in clusters if trials]
    if len(cases) < 2:
        return None
    mean = fsum(map(fsum, cases)) / sum(map(len, cases))
    half_width = t_quantile(len(cases) - 1) * sqrt(_variance_of_mean(cases, mean))
    return (mean - half_width, mean + half_width) if half_width > ROUNDING else None


def pass_hat_k(clusters: Iterable[Sequence[bool]]) -> dict[int, float]:
    """For each k, the chance that k trials of a case all pass, over the cases that have k trials.

    It stops at the k that half of the cases reach, so that a few much-tried cases never speak for the run.
    """
    tallies = Counter((sum(trials), len(trials)) for trials in clusters if trials)
    chances = {}
    for k in range(1, max((trials for _, trials in tallies), default=0) + 1):
        tried = [(passes, trials, cases) for (passes, trials), cases in tallies.items() if trials >= k]
        reached = sum(cases for *_, cases in tried)
        if 2 * reached < tallies.total():
            break
        chances[k] = fsum(cases * comb(passes, k) / comb(trials, k) for passes, trials, cases in tried) / reached
    return chances


def _wilson(rate: float, n: float) -> Interval:
    centre = (rate + Z**2 / (2 * n)) / (1 + Z**2 / n)
    low, high = around(centre, Z * sqrt(rate * (1 - rate) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n))
    return (0.0 if rate == 0 else low), (1.0 if rate == 1 else high)


def _independent_cases(cases: Sequence[Sequence[float]]) -> float:
    """What the results are worth if a case's trials always agree: the number of cases, or less if they are uneven."""
    return sum(map(len, cases)) ** 2 / sum(len(trials) ** 2 for trials in cases)


def _variance_of_mean(cases: Sequence[Sequence[float]], mean: float) -> float:
    squares = fsum((fsum(trials) - mean * len(trials)) ** 2 for trials in cases)
    return len(cases) / (len(cases) - 1) * squares / sum(map(len, cases)) ** 2
