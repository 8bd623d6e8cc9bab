"""Finding live traces, and counting their verdicts."""

from dataclasses import astuple, dataclass
from datetime import date, datetime
from functools import partial

from django.db.models import Count, Max, Min, Q, QuerySet

from evalhub.core.days import bounds
from evalhub.core.records.live import search_terms
from evalhub.core.records.report import Interval
from evalhub.core.stats.intervals import wilson
from evalhub.models import Project, Result, Run
from evalhub.models.spans import LiveTrace
from evalhub.runs.saved_figures import saved

MOST_DAYS = 31  # runs whose saved counts are added up
KINDS = {
    "failed": Q(result__verdict=Result.Verdict.FAIL),
    "passed": Q(result__verdict=Result.Verdict.PASS),
    "unscored": Q(result__verdict=Result.Verdict.UNSCORED, result__pending=False),
    "waiting": Q(result__verdict=Result.Verdict.UNSCORED, result__pending=True),
    "judged": Q(result__judge_score__isnull=False, result__score__isnull=False),
    "incomplete": Q(complete=False),
}


@dataclass(frozen=True)
class Counts:
    total: int
    failed: int
    passed: int
    unscored: int
    waiting: int
    judged: int  # of the scored
    incomplete: int

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.scored if self.scored else None

    @property
    def pass_rate_ci(self) -> Interval | None:
        return wilson(self.passed, self.scored)


def find_traces(project: Project, since: date, until: date, words: str = "") -> QuerySet[LiveTrace]:
    """Those that hold every word and quoted phrase. Personal data is looked for by its token, and an id as typed."""
    days = bounds(since, until, project.config.zone)
    has_words = Q(*(Q(search_text__contains=term) for term in search_terms(project.masker(words))))
    return project.live_traces.filter(has_words | Q(external_id=words) if words else Q(), started_at__range=days)


def count_traces(traces: QuerySet[LiveTrace]) -> Counts:
    by_kind = {name: Count("pk", filter=condition) for name, condition in KINDS.items()}
    return Counts(**traces.aggregate(total=Count("pk"), **by_kind))


@dataclass(frozen=True)
class LiveDay:
    counts: Counts
    first: datetime | None
    last: datetime | None


def count_days(project: Project, since: date, until: date) -> Counts:
    """From the saved counts of the days' runs, if those hold exactly these days' traces."""
    traces, (start, end) = find_traces(project, since, until), bounds(since, until, project.config.zone)
    runs = list(project.runs.filter(kind=Run.Kind.LIVE, branch="", created_at__range=(start, end))[: MOST_DAYS + 1])
    if 0 < len(runs) <= MOST_DAYS:
        days = [saved(LiveDay, partial(_live_day, run), run) for run in runs]
        counts = Counts(*map(sum, zip(*(astuple(day.counts) for day in days), strict=True)))
        are_within = all(start <= moment <= end for day in days for moment in (day.first, day.last) if moment)
        if are_within and counts.total == traces.count():
            return counts
    return count_traces(traces)


def _live_day(run: Run) -> LiveDay:
    traces = LiveTrace.objects.filter(result__run=run)
    return LiveDay(count_traces(traces), **traces.aggregate(first=Min("started_at"), last=Max("started_at")))
