"""The state of the whole server, for its owner: what waits, and what failed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from evalhub.core.messages import Message
from evalhub.models import Project, Result, Run
from evalhub.models.alerts import Delivery, Destination
from evalhub.models.schedules import ScheduledRun
from evalhub.models.spans import Span
from feedback.models import FeedbackImport

RECENT = timedelta(days=7)
MOST_SHOWN = 20


@dataclass(frozen=True)
class Backlog:
    runs: int
    results: int
    scheduled_runs: int
    imports: int
    spans: int
    alerts: int


@dataclass(frozen=True)
class RecentFailure:
    kind: str
    project: Project
    name: str
    path: str
    cause: Message | None
    began_at: datetime | None


def backlog() -> Backlog:
    running = Run.objects.filter(status=Run.Status.RUNNING)
    return Backlog(
        runs=running.count(),
        results=Result.objects.filter(run__in=running, pending=True).count(),
        scheduled_runs=ScheduledRun.objects.filter(is_running=True).count(),
        imports=FeedbackImport.objects.filter(status=FeedbackImport.Status.RUNNING).count(),
        spans=Span.objects.filter(waiting=True).count(),
        alerts=Delivery.objects.filter(state=Delivery.State.WAITING).count(),
    )


def open_runs() -> QuerySet[Run]:
    """The oldest, each with ``left``, its results that are still to be scored."""
    running = Run.objects.filter(status=Run.Status.RUNNING).select_related("project").defer("config")
    return running.annotate(left=Count("results", filter=Q(results__pending=True))).order_by("pk")[:MOST_SHOWN]


def failures() -> list[RecentFailure]:
    """The latest of each kind."""
    recent = Q(created_at__gt=timezone.now() - RECENT)
    runs = Run.objects.filter(recent, status=Run.Status.PAUSED).select_related("project").defer("config")
    scheduled = ScheduledRun.objects.filter(recent, failure__isnull=False).select_related("schedule__suite__project")
    imports = FeedbackImport.objects.filter(recent, status=FeedbackImport.Status.FAILED).select_related("project")
    destinations = Destination.objects.filter(problem__isnull=False).select_related("project")
    return [
        *map(_of_run, runs.order_by("-pk")[:MOST_SHOWN]),
        *map(_of_scheduled_run, scheduled.order_by("-pk")[:MOST_SHOWN]),
        *map(_of_import, imports.order_by("-pk")[:MOST_SHOWN]),
        *map(_of_destination, destinations[:MOST_SHOWN]),
    ]


def _of_run(run: Run) -> RecentFailure:
    return RecentFailure(
        _("Paused run"), run.project, run.name, run.get_absolute_url(), run.status_reason, run.created_at
    )


def _of_scheduled_run(scheduled: ScheduledRun) -> RecentFailure:
    suite = scheduled.schedule.suite
    path = reverse("schedules", args=[suite.project.slug])
    return RecentFailure(_("Scheduled run"), suite.project, suite.name, path, scheduled.failure, scheduled.created_at)


def _of_import(job: FeedbackImport) -> RecentFailure:
    return RecentFailure(
        _("Feedback import"), job.project, job.file_name, job.get_absolute_url(), job.problem, job.created_at
    )


def _of_destination(destination: Destination) -> RecentFailure:
    path = reverse("destinations", args=[destination.project.slug])
    return RecentFailure(_("Alert destination"), destination.project, destination.name, path, destination.problem, None)
