"""Taking a finished run's reading, and comparing readings on the case versions that they share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Avg, Case, Count, Q, QuerySet, When

from evalhub.formats.base import digest
from evalhub.formats.records import Usage
from evalhub.formats.report import too_few_scored
from evalhub.models import Result, Run
from evalhub.models.drift import CaseMeans, Reading
from evalhub.services.costs import bills_of
from evalhub.stats.paired import PairedChange, compare_paired

PASS_RATE, SCORE, JUDGE_SCORE = CaseMeans._fields
MEASURES = (PASS_RATE, SCORE)
HISTORY = 90  # runs
ALPHA = 0.05


def take_reading(run: Run) -> Reading:
    """Not yet saved."""
    return Reading(
        run=run,
        as_of=run.finished_at,
        cases=case_means(run),
        case_set=digest(sorted(set(run.results.values_list("version", flat=True)))),
        judge_usage={bill.model: Usage() if bill.uncounted else bill.usage for bill in bills_of(run, run.config)},
    )


def case_means(run: Run) -> dict[int, CaseMeans]:
    passed = Case(When(verdict=Result.Verdict.PASS, then=1.0), default=0.0)
    rows = run.results.filter(score__isnull=False).values_list("version")
    counts = run.results.aggregate(all=Count("pk"), lost=Count("pk", filter=Q(judge_failed=True, score=None)))
    if too_few_scored(counts["all"] - counts["lost"], counts["all"]):  # as the gate does, or an outage would be a fall
        rows = rows.filter(judge_failed=False, agent_error=False)
    means = rows.annotate(Avg("score"), Avg("judge_score"), rate=Avg(passed))
    return {version: CaseMeans(rate, score, judge_score) for version, score, judge_score, rate in means}


def readings_before(run: Run) -> QuerySet[Reading]:
    """Of the same suite, newest first. Runs under another scorecard are on another scale."""
    earlier = Q(created_at__lt=run.created_at) | Q(created_at=run.created_at, pk__lt=run.pk)
    runs = Run.objects.on_trend().filter(earlier, suite=run.suite, scorecard=run.scorecard_id)
    readings = Reading.objects.filter(run__in=runs).select_related("run").defer("run__config")
    return readings.order_by("-run__created_at", "-run_id")[:HISTORY]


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
