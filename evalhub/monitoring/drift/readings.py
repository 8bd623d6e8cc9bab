"""Taking a finished run's reading, and comparing readings on the case versions that they share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from django.db.models import Avg, Case, Count, Q, QuerySet, When

from evalhub.core.records.scores import values_of
from evalhub.core.records.trace import Usage
from evalhub.core.records.usage import CallTotals
from evalhub.core.scoring.comparison import is_judge_outage
from evalhub.core.stats.drift import FIRST_RUNS
from evalhub.core.stats.paired import PairedChange, compare_paired
from evalhub.core.values import digest
from evalhub.models import Project, Result, Run
from evalhub.models.drift import CaseMeans, Incident, Reading
from evalhub.runs.costs import bills_of

PASS_RATE, SCORE, JUDGE_SCORE = CaseMeans._fields
MEASURES = (PASS_RATE, SCORE)
HISTORY = 90  # runs
ALPHA = 0.05


def take_reading(run: Run) -> Reading:
    """Not yet saved."""
    return Reading(
        run=run,
        as_of=run.finished_at,
        cases={} if is_unanswered(run) else case_means(run),  # an agent that does not answer is not a pass rate of 0
        scores=score_means(run),
        case_set=digest(sorted(set(run.results.values_list("version", flat=True)))),
        judge_usage=_usage_by_model(run),
    )


def _usage_by_model(run: Run) -> dict[str, Usage]:
    """One model may be both a judge and the simulated user."""
    usages = defaultdict(list)
    for bill in bills_of(run, run.config):
        usages[bill.model].append(Usage() if bill.uncounted else bill.usage)
    totals = {model: CallTotals.of(each) for model, each in usages.items()}
    return {model: Usage() if each.uncounted else each.usage for model, each in totals.items()}


def is_unanswered(run: Run) -> bool:
    """Every trace is an error, or has neither an answer nor a call."""
    traced = run.results.filter(trace__isnull=False)
    records = traced.filter(agent_error=False).values_list("trace__record", flat=True).iterator(20)
    return traced.exists() and not any(record.calls or (record.final_answer or "").strip() for record in records)


def case_means(run: Run) -> dict[int, CaseMeans]:
    passed = Case(When(verdict=Result.Verdict.PASS, then=1.0), default=0.0)
    rows = run.results.filter(score__isnull=False).values_list("version")
    counts = run.results.aggregate(total=Count("pk"), lost=Count("pk", filter=Q(judge_failed=True, score=None)))
    if is_judge_outage(**counts):
        rows = rows.filter(judge_failed=False, agent_error=False)
    means = rows.annotate(Avg("score"), Avg("judge_score"), rate=Avg(passed))
    return {version: CaseMeans(rate, score, judge_score) for version, score, judge_score, rate in means}


def score_means(run: Run) -> dict[str, dict[int, float]]:
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for version, scores in run.results.exclude(scores={}).values_list("version", "scores").iterator():
        for name, value in values_of(scores).items():
            values[name][version].append(value)
    for check in run.failure_checks:  # a failure type has its own alert
        values.pop(check.name, None)
    return {name: {version: fmean(trials) for version, trials in cases.items()} for name, cases in values.items()}


def on_same_scale(run: Run) -> QuerySet[Run]:
    """The trend's runs of the same suite. Those under another scorecard are on another scale."""
    return Run.objects.on_trend().filter(suite=run.suite_id, scorecard=run.scorecard_id)


def runs_before(run: Run) -> QuerySet[Run]:
    """On the same scale, newest first."""
    earlier = Q(created_at__lt=run.created_at) | Q(created_at=run.created_at, pk__lt=run.pk)
    return on_same_scale(run).filter(earlier).order_by("-created_at", "-pk")


def readings_before(run: Run) -> QuerySet[Reading]:
    return _readings_of(runs_before(run)).reverse()[:HISTORY]


def reference_period(history: Sequence[Reading], incidents: QuerySet[Incident]) -> list[Reading]:
    """The runs that should be level: those since the pinned baseline or the last lasting incident, or else all.

    Where these began before the history did, their first runs are read too. Runs inside an incident are left out.
    """
    *earlier, latest = history
    run, baseline = latest.run, latest.run.suite and latest.run.suite.baseline
    spans = list(incidents.values_list("began_in__created_at", "found_in__created_at", "ended_in__created_at"))
    runs = runs_before(run)
    if baseline and baseline.scorecard_id == run.scorecard_id:
        runs = runs.filter(created_at__gte=baseline.created_at)
    for began, found, ended in spans:
        runs = runs.exclude(created_at__range=(began, ended)) if ended else runs.filter(created_at__gt=found)
    level = set(runs.values_list("pk", flat=True))
    older = runs.filter(created_at__lt=history[0].run.created_at)
    first = list(_readings_of(older)[: FIRST_RUNS[-1]]) if len(earlier) == HISTORY else []
    readings = [*first, *(reading for reading in earlier if reading.run_id in level), latest]
    return [each for each in readings if 2 * len(each.cases.keys() & latest.cases.keys()) >= len(latest.cases) > 0]


def _readings_of(runs: QuerySet[Run]) -> QuerySet[Reading]:
    readings = Reading.objects.filter(run__in=runs.order_by()).select_related("run").defer("run__config")
    return readings.order_by("run__created_at", "run_id")


def means_over(readings: Iterable[Reading], measure: str) -> dict[int, float]:
    """Each case version's mean over the runs that scored it."""
    values = defaultdict(list)
    for reading in readings:
        for version, means in reading.cases.items():
            if (value := getattr(means, measure)) is not None:
                values[version].append(value)
    return {version: sum(found) / len(found) for version, found in values.items()}


def change_between(
    before: Sequence[Reading], after: Sequence[Reading], measure: str, alpha: float = ALPHA
) -> PairedChange | None:
    old, new = means_over(before, measure), means_over(after, measure)
    shared = [version for version in new if version in old]
    return compare_paired([old[version] for version in shared], [new[version] for version in shared], alpha)


def day_of(run: Run, project: Project) -> str:
    return run.created_at.astimezone(project.config.zone).date().isoformat()


def size_of(change: float, measure: str) -> str:
    """A pass rate moves in points, and a score on its own scale. A small change gets one more digit."""
    size, digits = (100 * abs(change), 0) if measure == PASS_RATE else (abs(change), 2)
    return f"{size:.{digits + (abs(change) < 0.02)}f}"
