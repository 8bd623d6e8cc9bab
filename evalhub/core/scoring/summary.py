"""The figures of a set of results. Rates and means cover the passed and the failed, and nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from evalhub.core.records.report import Figure, Interval, ScoreFigure, Summary
from evalhub.core.scoring.failure_groups import count_failures
from evalhub.core.stats.intervals import mean_interval, pass_hat_k, pass_rate_interval, unbounded_interval

T = TypeVar("T")


NOTHING: Mapping[str, Any] = MappingProxyType({})  # shared, since a large run has a tally for each result


class Tally(NamedTuple):
    """What a summary needs to know of one result."""

    case_id: str
    dimensions: Mapping[str, float]
    scores: Mapping[str, bool | float]
    verdict: str
    score: float | None
    causes: Sequence[str] = ()
    arbitrated: bool = False
    arbiter_failed: bool = False
    disputed: bool = False
    broke_rule: bool | None = None  # None where no rule applied
    latency_ms: float | None = None
    tokens: int | None = None


def summarise(results: Sequence[Tally]) -> Summary:
    verdicts = Counter(result.verdict for result in results)
    passes = _by_case((r.case_id, r.verdict == "pass") for r in results if r.score is not None)
    pass_rate, score = _rate(passes), _mean(_by_case((r.case_id, r.score) for r in results))
    chances = pass_hat_k(passes.values())
    dimensions = dict.fromkeys(name for result in results for name in result.dimensions)
    scores = dict.fromkeys(name for result in results for name in result.scores)
    return Summary(
        total=len(results),
        passed=verdicts["pass"],
        failed=verdicts["fail"],
        unscored=verdicts["unscored"],
        missing=verdicts["missing"],
        arbitrated=sum(result.arbitrated for result in results),
        not_arbitrated=sum(result.arbiter_failed for result in results),
        disputed=sum(result.disputed for result in results),
        pass_rate=pass_rate.value if pass_rate else None,
        pass_rate_ci=pass_rate.ci if pass_rate else None,
        score=score.value if score else None,
        score_ci=score.ci if score else None,
        pass_hat_k={str(k): round(value, 6) for k, value in chances.items()} or {"1": None},
        pass_hat_k_n={str(k): sum(len(trials) >= k for trials in passes.values()) for k in chances},
        flaky=[case_id for case_id, trials in passes.items() if len(set(trials)) > 1],
        dimensions={name: _mean(_by_case((r.case_id, r.dimensions.get(name)) for r in results)) for name in dimensions},
        scores={name: _named(_by_case((r.case_id, r.scores.get(name)) for r in results)) for name in scores},
        failures=count_failures(cause for result in results for cause in result.causes),
        violations=_rate(_by_case((r.case_id, r.broke_rule) for r in results)),
        latency_ms=_amount(_by_case((r.case_id, r.latency_ms) for r in results)),
        tokens=_amount(_by_case((r.case_id, r.tokens) for r in results)),
    )


def _by_case(pairs: Iterable[tuple[str, T | None]]) -> dict[str, list[T]]:
    """The known values, with the trials of each case together."""
    cases = defaultdict(list)
    for case_id, value in pairs:
        if value is not None:
            cases[case_id].append(value)
    return cases


def _rate(cases: Mapping[str, Sequence[bool]]) -> Figure | None:
    return _figure(cases, pass_rate_interval(cases.values()))


def _mean(cases: Mapping[str, Sequence[float]]) -> Figure | None:
    return _figure(cases, mean_interval(cases.values()))


def _named(cases: Mapping[str, Sequence[Any]]) -> ScoreFigure:
    values = [value for trials in cases.values() for value in trials]
    if all(isinstance(value, bool) for value in values):
        interval = pass_rate_interval(cases.values())
    else:
        is_share = all(0 <= value <= 1 for value in values)
        interval = (mean_interval if is_share else unbounded_interval)(cases.values())
    return ScoreFigure(mean=round(fmean(values), 6), ci=interval, n=len(values))


def _amount(cases: Mapping[str, Sequence[float]]) -> Figure | None:
    """A mean that is not confined to 0..1."""
    top = max((max(trials) for trials in cases.values()), default=0) or 1
    interval = mean_interval([value / top for value in trials] for trials in cases.values())
    return _figure(cases, interval and (interval[0] * top, interval[1] * top))


def _figure(cases: Mapping[str, Sequence[float]], interval: Interval | None) -> Figure | None:
    values = [value for trials in cases.values() for value in trials]
    return Figure(value=round(fmean(values), 6), ci=interval, n=len(values)) if values else None
