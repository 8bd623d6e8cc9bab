"""Each suite's current status: its latest run's reading, and any later event that makes the reading unreliable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from evalhub.core.messages import Message, message
from evalhub.models import Run, Suite
from evalhub.models.drift import JudgeCheck, Reading
from evalhub.models.schedules import ScheduledRun
from evalhub.monitoring.drift.trend_status import NOT_ANSWERING, ExplainedStatus, TrendStatus
from evalhub.monitoring.trends import reading_of

ALL_CLEAR = {TrendStatus.STEADY, TrendStatus.BETTER}
TROUBLE = [TrendStatus.WORSE, TrendStatus.DOUBTFUL]  # worst first


@dataclass(frozen=True)
class Headline:
    run: Run
    trend_status: str
    sentences: list[Message]  # the conclusion, then its evidence

    @property
    def is_trouble(self) -> bool:
        return self.trend_status in TROUBLE


def latest_runs(suites: QuerySet[Suite]) -> QuerySet[Run]:
    newest = Run.objects.on_trend().filter(suite=OuterRef("pk")).order_by("-created_at", "-pk").values("pk")[:1]
    return Run.objects.filter(pk__in=suites.values(latest=Subquery(newest)))


def headline_of(suite: Suite) -> Headline | None:
    return next(iter(headlines_of([suite])), None)


def headlines_of(suites: Sequence[Suite]) -> list[Headline]:
    """For those with a finished run: an open fall first, and then by the latest run."""
    runs = latest_runs(Suite.objects.filter(pk__in=[suite.pk for suite in suites]))
    runs = runs.select_related("project", "suite", "reading__incident")
    runs = runs.defer("reading__cases", "reading__scores").order_by("-created_at", "-pk")
    checks = {check.run_id: check for check in JudgeCheck.objects.filter(run__in=list(runs)).order_by("pk")}
    interruptions = _interruptions(list(runs))
    headlines = []
    for run in runs:
        status, sentences = _with_judge(run, _as_read(reading_of(run)), checks.get(run.pk))
        if interruption := interruptions.get(run):
            kept = [] if status in ALL_CLEAR else sentences
            is_more_urgent = interruption[0] == TrendStatus.WORSE or status not in TROUBLE
            sentences = [*interruption[1], *kept] if is_more_urgent else [*kept, *interruption[1]]
            status = interruption[0] if is_more_urgent else status
        headlines.append(Headline(run, status, sentences))
    return sorted(headlines, key=lambda headline: headline.trend_status != TrendStatus.WORSE)


def _as_read(reading: Reading | None) -> ExplainedStatus:
    if reading is None:
        return TrendStatus.UNKNOWN, [message("standing.not_read_yet")]
    explained = [reading.incident.headline, *reading.incident.evidence] if reading.incident else []
    sentences = sorted([*explained, *reading.sentences], key=lambda sentence: sentence.code != NOT_ANSWERING)
    return TrendStatus(reading.trend_status), sentences or [message("standing.not_read_yet")]


def _with_judge(run: Run, explained: ExplainedStatus, check: JudgeCheck | None) -> ExplainedStatus:
    status, sentences = explained
    if check and check.outcome == JudgeCheck.Outcome.DOUBTFUL and status != TrendStatus.WORSE:
        kept = sentences if status == TrendStatus.DOUBTFUL else []
        return TrendStatus.DOUBTFUL, [message("standing.judge_doubtful"), *check.evidence, *kept]
    if status not in ALL_CLEAR or not run.config.models.primary_judge:
        return explained
    if check is None:
        return status, [*sentences, message("standing.judge_never_checked")]
    if not check.outcome:
        return TrendStatus.UNKNOWN, [message("standing.judge_checking")]
    if check.outcome == JudgeCheck.Outcome.UNCHECKED:
        return TrendStatus.UNKNOWN, [message("standing.judge_unchecked"), *check.evidence]
    return status, [*sentences, *check.evidence]


def _interruptions(runs: Sequence[Run]) -> dict[Run, ExplainedStatus]:
    """Later tries that gave no finished run, by the suite's last run that did finish."""
    if not runs:
        return {}
    by_suite, since = {run.suite_id: run for run in runs}, runs[-1].created_at
    found: dict[Run, ExplainedStatus] = {}
    paused = Run.objects.filter(kind=Run.Kind.SUITE, branch="", status=Run.Status.PAUSED, suite__in=by_suite)
    for each in paused.filter(created_at__gt=since).defer("config").order_by("created_at"):
        if each.created_at > by_suite[each.suite_id].created_at:
            reasons = [each.status_reason] if each.status_reason else []
            found[by_suite[each.suite_id]] = TrendStatus.UNKNOWN, [message("standing.paused", run=each.name), *reasons]

    failures = defaultdict(list)
    failed = ScheduledRun.objects.filter(schedule__suite__in=by_suite, failure__isnull=False, created_at__gt=since)
    for suite, when, failure in failed.order_by("created_at").values_list("schedule__suite", "created_at", "failure"):
        if failure and when > by_suite[suite].created_at:
            failures[by_suite[suite]].append(failure)
    for run, (*_, last) in failures.items():
        is_dead = last.code == "schedule.no_answer"
        code = "standing.launch_unanswered" if is_dead else "standing.launch_failed"
        found[run] = TrendStatus.WORSE if is_dead else TrendStatus.UNKNOWN, [message(code, n=len(failures[run])), last]
    return found
