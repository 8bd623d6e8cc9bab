"""People's ratings of a run, as the API and the command line report them. A `_ci` is a 95% interval."""

from typing import TYPE_CHECKING, Any

from evalhub.core.records.report import Interval
from evalhub.core.stats import estimate as stats
from evalhub.core.values import Value
from evalhub.models import Run
from reviews.agreement import agreement_of
from reviews.blindness import withheld_in
from reviews.estimates import Evidence
from reviews.exclusions import excluded_ratings
from reviews.judges import alignment_of, compare
from reviews.models import ReviewItem
from reviews.reviewers import ReviewerRow, reviewer_rows

if TYPE_CHECKING:
    from evalhub.core.stats.agreement import Agreement
    from evalhub.core.stats.bootstrap import Statistic
    from evalhub.core.stats.calibration import Alignment


class Kappas(Value):
    n: int = 0
    weighted_kappa: float | None = None
    weighted_kappa_ci: Interval | None = None


class PairKappas(Kappas):
    a: str
    b: str
    raw: float
    kappa: float | None
    kappa_ci: Interval | None
    confusion: list[list[int]]


class JudgeKappas(Kappas):
    """Against each reviewer. `weighted_kappa` is with arbitration, and `people_` is among the reviewers."""

    calibrated_weighted_kappa: float | None = None
    calibrated_weighted_kappa_ci: Interval | None = None
    primary_weighted_kappa: float | None = None
    primary_weighted_kappa_ci: Interval | None = None
    people_weighted_kappa: float | None = None
    people_weighted_kappa_ci: Interval | None = None


class DimensionKappas(Kappas):
    standing: str
    fleiss: float | None
    fleiss_ci: Interval | None
    alpha: float | None
    alpha_ci: Interval | None
    raw: float | None
    raw_ci: Interval | None
    pairs: list[PairKappas]
    judge: JudgeKappas


class BeforeRescoring(Value):
    """The judges of the run that was rescored, and this run's, on the same answers."""

    run: str
    before: JudgeKappas
    after: JudgeKappas


class CorrectedFigure(Value):
    value: float
    ci: Interval


class CorrectedRun(Value):
    score: CorrectedFigure
    pass_rate: CorrectedFigure
    rated: int
    total: int


class AgreementReport(Value):
    kappa_threshold: float
    dimensions: dict[str, DimensionKappas]
    judge: JudgeKappas
    judge_standing: str | None  # against one more reviewer: behind, level or ahead; null with too few answers
    judge_weak_on: list[str]
    source: BeforeRescoring | None
    estimate: CorrectedRun | None
    ratings_needed: dict[str, int]
    left_out: int
    withheld: int
    reviewers: list[ReviewerRow]
    excluded: dict[str, int]  # the ratings that every figure leaves out, by reviewer
    missing_dimensions: list[str]  # that answers rated before an edit to the rubric need, for an estimate


def report_on(run: Run, threshold: float) -> AgreementReport:
    alignment, evidence = alignment_of(run), Evidence(run)
    observations, unfinished = evidence.observations(), evidence.unfinished()
    return AgreementReport(
        kappa_threshold=threshold,
        dimensions={
            name: _dimension(found, threshold, alignment.dimensions[name] if alignment else None)
            for name, found in agreement_of(run.rubric, run).items()
        },
        judge=_judge(alignment.overall if alignment else None),
        judge_standing=alignment.overall.against_people if alignment else None,
        judge_weak_on=list(alignment.weak_dimensions(threshold)) if alignment else [],
        source=_source(run),
        estimate=_corrected(stats.estimate(observations)),
        ratings_needed=stats.shortfall(observations),
        left_out=evidence.left_out_of(observations),
        withheld=withheld_in(ReviewItem.objects.of_run(run)),
        reviewers=reviewer_rows(run.rubric, run),
        excluded=excluded_ratings(run.project, run),
        missing_dimensions=unfinished.dimensions if unfinished else [],
    )


def _figures(**figures: "Statistic") -> dict[str, Any]:
    values = {name: figure.value for name, figure in figures.items()}
    return values | {f"{name}_ci": figure.interval for name, figure in figures.items()}


def _dimension(found: "Agreement", threshold: float, judge: "Alignment | None") -> DimensionKappas:
    pairs = [
        PairKappas(
            a=pair.a,
            b=pair.b,
            n=pair.n,
            raw=pair.raw,
            confusion=list(map(list, pair.confusion)),
            **_figures(kappa=pair.kappa, weighted_kappa=pair.weighted_kappa),
        )
        for pair in found.pairs
    ]
    figures = _figures(weighted_kappa=found.weighted_kappa, fleiss=found.fleiss, alpha=found.alpha, raw=found.raw)
    return DimensionKappas(n=found.n, standing=found.status(threshold), pairs=pairs, judge=_judge(judge), **figures)


def _judge(found: "Alignment | None") -> JudgeKappas:
    if found is None:
        return JudgeKappas()
    figures = _figures(
        weighted_kappa=found.arbitrated,
        calibrated_weighted_kappa=found.calibrated,
        primary_weighted_kappa=found.primary,
        people_weighted_kappa=found.people,
    )
    return JudgeKappas(n=found.arbitrated.n, **figures)


def _source(run: Run) -> BeforeRescoring | None:
    comparison = compare(run, run.source) if run.source and run.source.rubric_id == run.rubric_id else None
    if comparison is None:
        return None
    return BeforeRescoring(run=comparison.run.name, before=_judge(comparison.theirs), after=_judge(comparison.ours))


def _corrected(found: stats.Estimate | None) -> CorrectedRun | None:
    if found is None:
        return None
    score, pass_rate = (CorrectedFigure(value=each.value, ci=each.interval) for each in (found.score, found.pass_rate))
    return CorrectedRun(score=score, pass_rate=pass_rate, rated=found.rated, total=found.total)
