"""Whether the suite keeps up: what was added, what now passes, and what could go."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from evalhub.cases.cases import main_line, set_status
from evalhub.cases.latest_results import latest_run
from evalhub.core.days import midnight, monday_of
from evalhub.models import Case, Project, Result
from evalhub.runs.saved_figures import saved
from feedback.models import FeedbackEvent

RETIRED_SHARE = 0.1
RUNS_READ = 200
LEAST_RUNS_PASSED = 2
LEAST_STREAK = timedelta(days=7)
RECENT_COMPLAINT = timedelta(days=30)


@dataclass(frozen=True)
class Streak:
    case: Case
    since: datetime
    runs: int


@dataclass(frozen=True)
class Retirement:
    active: int
    retired_this_month: int
    proposed: list[Streak]


def active(project: Project) -> QuerySet[Case]:
    return main_line(project).filter(status=Case.Status.ACTIVE).defer("current__record")


def retired(project: Project) -> QuerySet[Case]:
    return main_line(project).filter(status=Case.Status.RETIRED).defer("current__record")


def accepted_this_week(project: Project) -> QuerySet[Case]:
    """Since Monday. Imported cases do not count, or one file would meet the goal with no complaint read."""
    zone = project.config.zone
    return from_users(project).filter(
        draft__accepted_at__gte=midnight(monday_of(timezone.localdate(timezone=zone)), zone)
    )


def retirement(project: Project) -> Retirement:
    """Up to a tenth of the cases that the month began with, those that have passed longest first."""
    zone = project.config.zone
    month = midnight(timezone.localdate(timezone=zone).replace(day=1), zone)
    count, gone = active(project).count(), retired(project).filter(status_changed_at__gte=month).count()
    places = int((count + gone) * RETIRED_SHARE) - gone
    return Retirement(count, gone, _longest_streaks(project, places) if places > 0 else [])


def retire(project: Project, case_pks: list[int]) -> int:
    """Its versions, results and place in its suites all stay."""
    cases = project.cases.filter(pk__in=case_pks, status=Case.Status.ACTIVE).exclude(current__risk_level="high")
    return set_status(cases, Case.Status.RETIRED)


def restore(project: Project, case_pks: list[int]) -> int:
    return set_status(project.cases.filter(pk__in=case_pks, status=Case.Status.RETIRED), Case.Status.ACTIVE)


@dataclass(frozen=True)
class Passes:
    """The recent runs in which each case version has passed since it last failed."""

    times: list[datetime]  # of the runs, newest first
    marks: dict[int, str]  # by version: a character for each run, which is + for a pass

    def times_of(self, version: int | None) -> list[datetime]:
        return [time for time, mark in zip(self.times, self.marks.get(version or 0, ""), strict=False) if mark == "+"]


def passes_in(project: Project) -> Passes:
    """Saved with the newest run, since they come from every result of many runs."""
    newest = project.runs.on_trend().order_by("-created_at")
    runs = list(newest.values_list("pk", "created_at", "finished_at")[:RUNS_READ])
    if not runs:
        return Passes([], {})
    times = {pk: created_at for pk, created_at, _ in runs}
    return saved(Passes, lambda: _read_passes(times), project.runs.get(pk=runs[0][0]), settings=str(runs))


def _read_passes(runs: dict[int, datetime]) -> Passes:
    passed: dict[int, set[int]] = defaultdict(set)
    last_failed: dict[int, datetime] = {}
    for version, run, verdict in (
        Result.objects.filter(run__in=runs).values_list("version", "run", "verdict").iterator()
    ):
        if verdict == "pass":
            passed[version].add(run)
        elif verdict == "fail":
            last_failed[version] = max(runs[run], last_failed.get(version, runs[run]))
    marks = {}
    for version, passes in passed.items():
        since = [run for run, time in runs.items() if version not in last_failed or time > last_failed[version]]
        marks[version] = "".join("+" if run in passes else " " for run in since).rstrip()
    return Passes(list(runs.values()), marks)


def _longest_streaks(project: Project, most: int) -> list[Streak]:
    """A failure ends a streak, as does bringing the case back. An unscored result neither ends one nor adds to it."""
    passes = passes_in(project)
    eligible = active(project).filter(known_failure=False).exclude(current__risk_level="high")
    eligible = eligible.filter(guarded_failures=None)
    complained_of = _recent_complaints().filter(case__in=eligible.values("pk")).values("case")
    covering = project.feedback_topics.filter(drafts__case__status=Case.Status.DRAFT).exclude(covered_by=None)
    cases = eligible.exclude(pk__in=complained_of).exclude(pk__in=covering.values("covered_by"))

    streaks = []
    rows = cases.values_list("pk", "created_at", "status_changed_at", "current", "current__created_at")
    for pk, created_at, status_changed_at, version, edited_at in rows:
        times = passes.times_of(version)
        if times and status_changed_at > edited_at:
            times = [time for time in times if time > status_changed_at]
        if len(times) >= LEAST_RUNS_PASSED and times[0] - times[-1] >= LEAST_STREAK:
            streaks.append((times[-1], -len(times), created_at, pk))
    longest = sorted(streaks)[:most]
    found = active(project).defer("current__record").in_bulk([pk for *_, pk in longest])
    return [Streak(found[pk], since, -runs) for since, runs, _, pk in longest if pk in found]


def most_complained_of(project: Project, limit: int = 10) -> list[tuple[Case, int]]:
    """A complaint about an active case's question makes no draft, so it is in no topic."""
    recent = _recent_complaints().filter(case__in=active(project).values("pk"))
    counts = list(recent.values_list("case").annotate(n=Count("*")).order_by("-n", "case")[:limit])
    cases = active(project).in_bulk([pk for pk, _ in counts])
    return [(cases[pk], count) for pk, count in counts if pk in cases]


def _recent_complaints() -> QuerySet[FeedbackEvent]:
    return FeedbackEvent.objects.filter(flagged=True, occurred_at__gte=timezone.now() - RECENT_COMPLAINT)


def from_users(project: Project) -> QuerySet[Case]:
    return active(project).exclude(origin=Case.Origin.WRITTEN)


def with_verdicts(project: Project, cases: Sequence[Case]) -> list[tuple[Case, str | None]]:
    """Each with its verdict in the latest run that held it. One failed trial fails the case."""
    trials = Result.objects.filter(run=OuterRef("latest_run"), version__case=OuterRef("pk"))
    worst = trials.alias(passed=Q(verdict="pass")).order_by("passed", "verdict").values("verdict")[:1]
    asked = Case.objects.filter(pk__in=[case.pk for case in cases]).annotate(latest_run=latest_run(project))
    verdicts = dict(asked.values_list("pk", Subquery(worst)))
    return [(case, verdicts[case.pk]) for case in cases]
