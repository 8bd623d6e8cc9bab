"""What would people have scored the whole run? A stratified regression estimator, on a prediction of their score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import fmean

from evalhub.core.stats.intervals import ROUNDING, Interval, around, t_quantile

FEWEST_RATINGS = 2
SCORE_PRIOR = 0.25**2  # the variance of a stratum's scores, until ratings say otherwise


@dataclass(frozen=True, slots=True)
class HumanVerdict:
    """People's verdict on a result: the ruling, or else the reviewers' mean."""

    score: float
    passed: bool
    sampled: bool = True  # False for an item picked by hand, which counts only once its whole stratum is rated


@dataclass(frozen=True, slots=True)
class Observation:
    """One result of the run, rated or not."""

    stratum: str
    judge_score: float | None
    rating: HumanVerdict | None = None
    learnt: float | None = None  # people's score, as the ratings of other answers predict it

    @property
    def predicted(self) -> float | None:
        return self.judge_score if self.learnt is None else self.learnt


@dataclass(frozen=True)
class Corrected:
    value: float
    interval: Interval


@dataclass(frozen=True)
class Estimate:
    score: Corrected
    pass_rate: Corrected
    rated: int
    total: int

    @property
    def census(self) -> bool:
        return self.rated == self.total


@dataclass(frozen=True)
class Precision:
    """Half the width that the intervals would have."""

    score: float
    pass_rate: float
    assumed: bool  # some stratum has no ratings yet, so a cautious variance was assumed


@dataclass(frozen=True)
class _Stratum:
    size: int
    predicted_mean: float
    predicted: Sequence[float]  # for the rated results
    ratings: Sequence[HumanVerdict]

    @property
    def wanted(self) -> int:
        return max(0, min(self.size, FEWEST_RATINGS) - len(self.ratings))


@dataclass(frozen=True)
class _Fit:
    mean: float
    variance: float


def shortfall(observations: Iterable[Observation]) -> dict[str, int]:
    """The strata that prevent an estimate, and how many more ratings each needs."""
    return {name: stratum.wanted for name, stratum in _stratify(observations).items() if stratum.wanted}


def estimate(observations: Iterable[Observation]) -> Estimate | None:
    """The run's score and pass rate by people's standards, or None while there is a shortfall."""
    strata = list(_stratify(observations).values())
    if not strata or any(stratum.wanted for stratum in strata):
        return None
    counts = [len(stratum.ratings) for stratum in strata]
    total = sum(stratum.size for stratum in strata)

    def correct(fits: Sequence[_Fit]) -> Corrected:
        value = fsum(stratum.size * fit.mean for stratum, fit in zip(strata, fits, strict=True)) / total
        value = min(1.0, max(0.0, value))
        return Corrected(value, around(value, _half_width(strata, fits, counts)))

    return Estimate(correct(_fit_scores(strata)), correct(_fit_passes(strata)), sum(counts), total)


def project(observations: Iterable[Observation], planned: Mapping[str, int]) -> Precision | None:
    """The precision to expect once each stratum has its planned number of ratings, those made so far included.

    None if that would still leave a shortfall.
    """
    named = _stratify(observations)
    strata = list(named.values())
    counts = [min(each.size, max(len(each.ratings), planned.get(name, 0))) for name, each in named.items()]
    if not strata or any(n < min(stratum.size, FEWEST_RATINGS) for stratum, n in zip(strata, counts, strict=True)):
        return None
    return Precision(
        score=_half_width(strata, _fit_scores(strata), counts),
        pass_rate=_half_width(strata, _fit_passes(strata), counts),
        assumed=any(stratum.wanted for stratum in strata),
    )


def _stratify(observations: Iterable[Observation]) -> dict[str, _Stratum]:
    members = defaultdict(list)
    for observation in observations:
        members[observation.stratum].append(observation)
    return {name: _stratum(found) for name, found in members.items()}


def _stratum(members: Sequence[Observation]) -> _Stratum:
    # A result with no prediction takes its stratum's mean, which adds no bias.
    predicted_mean = fmean([each.predicted for each in members if each.predicted is not None] or [0.0])
    complete = all(each.rating for each in members)
    predicted, ratings = [], []
    for each in members:
        if each.rating and (each.rating.sampled or complete):
            predicted.append(predicted_mean if each.predicted is None else each.predicted)
            ratings.append(each.rating)
    return _Stratum(len(members), predicted_mean, predicted, ratings)


def _fit_scores(strata: Sequence[_Stratum]) -> list[_Fit]:
    fits = _regress(strata, [[rating.score for rating in stratum.ratings] for stratum in strata])
    counts = [max(1, len(stratum.ratings)) for stratum in strata]
    return [_Fit(fit.mean, ((n - 1) * fit.variance + SCORE_PRIOR) / n) for fit, n in zip(fits, counts, strict=True)]


def _fit_passes(strata: Sequence[_Stratum]) -> list[_Fit]:
    outcomes = [[float(rating.passed) for rating in stratum.ratings] for stratum in strata]
    fits = _regress(strata, outcomes)
    return [_Fit(fit.mean, fit.variance + _unseen_variance(passes)) for fit, passes in zip(fits, outcomes, strict=True)]


def _unseen_variance(passes: Sequence[float]) -> float:
    """Five passes in five show no variance, yet the stratum may well hold failures."""
    seen = fmean(passes or [0.0])
    smoothed = (sum(passes) + 1) / (len(passes) + 2)
    return max(0.0, smoothed * (1 - smoothed) - seen * (1 - seen))


def _regress(strata: Sequence[_Stratum], human: Sequence[Sequence[float]]) -> list[_Fit]:
    """Each stratum's corrected mean, and the sample variance of what the prediction does not explain."""
    slope = _pooled_slope([stratum.predicted for stratum in strata], human)
    fits = []
    for stratum, values in zip(strata, human, strict=True):
        left = [y - slope * f for y, f in zip(values, stratum.predicted, strict=True)]
        variance = _co_moment(left, left) / max(1, len(left) - 1)
        fits.append(_Fit(fmean(left or [0.0]) + slope * stratum.predicted_mean, variance))
    return fits


def _pooled_slope(predicted: Sequence[Sequence[float]], human: Sequence[Sequence[float]]) -> float:
    spread = fsum(map(_co_moment, predicted, predicted))
    spare = sum(len(scores) - 1 for scores in predicted if scores)
    if spread < ROUNDING or spare < 2:  # a line through two points would explain everything
        return 0.0
    return max(0.0, fsum(map(_co_moment, predicted, human)) / spread)


def _co_moment(xs: Sequence[float], ys: Sequence[float]) -> float:
    if not xs:
        return 0.0
    x_mean, y_mean = fmean(xs), fmean(ys)
    return fsum((x - x_mean) * (y - y_mean) for x, y in zip(xs, ys, strict=True))


def _half_width(strata: Sequence[_Stratum], fits: Sequence[_Fit], counts: Sequence[int]) -> float:
    total = sum(stratum.size for stratum in strata)
    variance = fsum(
        (stratum.size / total) ** 2 * fit.variance / n * (1 - n / stratum.size)
        for stratum, fit, n in zip(strata, fits, counts, strict=True)
    )
    return t_quantile(max(1, sum(counts) - len(strata) - 1)) * sqrt(variance)
