"""The work that follows a finished run, and scheduled work. Several workers may do it at the same time."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evalhub.failures.states import notice_returns
from evalhub.models import Run
from evalhub.models.drift import Reading
from evalhub.models.schedules import ScheduledRun
from evalhub.monitoring.alerting.runs import check_judge
from evalhub.monitoring.drift.check import (
    DriftAnalysis,
    analyse,
    check_for_drift,
    incidents_without_check,
    lock_suite,
    settle_check,
    settle_incident,
)
from evalhub.monitoring.drift.judge_watch import ready_to_read
from evalhub.monitoring.drift.live import check_live_traffic
from evalhub.monitoring.run_figures import compute_ahead, runs_lacking_figures
from evalhub.schedules import agent_runs
from evalhub.schedules.schedules import report_new_model, start_due_runs
from reviews.sampling import sample_within_weekly_budget

FOLLOW_UP_GRACE = timedelta(minutes=1)  # for the worker that scored a run, which can reach that run's judges
MOST_AT_A_TICK = 20

logger = logging.getLogger(__name__)


def run_periodic() -> None:
    agent_runs.requeue_unleased()
    start_due_runs()
    for run in (
        _unread().filter(finished_at__lt=timezone.now() - FOLLOW_UP_GRACE).order_by("created_at")[:MOST_AT_A_TICK]
    ):
        _apart(_read, run, judges_in_reach=not run.local)
    # A command reads its own checks, since a full watch that a server started could not reach the command's judges.
    just_ended = Q(run__local=True, spot_check__finished_at__gt=timezone.now() - FOLLOW_UP_GRACE)
    for check_id in ready_to_read().exclude(just_ended).values_list("pk", flat=True):
        _apart(settle_check, check_id)
    for incident in incidents_without_check():
        _apart(settle_incident, incident)
    unsampled = Run.objects.filter(kind=Run.Kind.LIVE, status=Run.Status.FINISHED, branch="", reading=None)
    for run in unsampled.select_related("project").defer("config"):
        zone = run.project.config.zone
        if timezone.localdate(run.created_at, zone) < timezone.localdate(timezone=zone):
            _apart(_sample_live_day, run)


def compute_figures_ahead() -> None:
    """Not in ``follow_up``, for which a command waits. One run at a tick leaves most of the time to other work."""
    if run := runs_lacking_figures().first():
        _apart(compute_ahead, run)


def follow_up(run: Run) -> None:
    """For the worker that scored the run, whatever its kind and however its time slice ended."""
    for check_id in ready_to_read().filter(Q(spot_check=run) | Q(full_watch=run)).values_list("pk", flat=True):
        settle_check(check_id)
    if run.kind == Run.Kind.LIVE and not run.branch:
        check_live_traffic(run.project)
    notice_returns(Run.objects.filter(pk=run.pk))
    if _unread().filter(pk=run.pk).exists():
        _read(run, judges_in_reach=True)


def _unread() -> QuerySet[Run]:
    return Run.objects.on_trend().exclude(pk__in=Reading.objects.filter(as_of=F("run__finished_at")).values("run"))


def _read(run: Run, *, judges_in_reach: bool) -> None:
    _record(run, analyse(run), judges_in_reach=judges_in_reach)


@transaction.atomic
def _record(run: Run, analysis: DriftAnalysis, *, judges_in_reach: bool) -> None:
    lock_suite(run)
    fresh = _unread().filter(pk=run.pk).select_related("project", "suite").first()
    if fresh is None:
        return
    is_first_time = not Reading.objects.filter(run=fresh).exists()  # a resumed run finishes again
    check_for_drift(fresh, analysis, judges_in_reach=judges_in_reach)
    check_judge(fresh)
    scheduled = ScheduledRun.objects.filter(run=fresh).first()
    if scheduled and is_first_time:
        if scheduled.base:
            report_new_model(scheduled, fresh, scheduled.base)
        if scheduled.trigger == ScheduledRun.Trigger.CLOCK:
            sample_within_weekly_budget(fresh)


@transaction.atomic
def _sample_live_day(run: Run) -> None:
    _, is_first_time = Reading.objects.get_or_create(run=run)
    if is_first_time:
        sample_within_weekly_budget(run)


def _apart(work: Callable[..., None], subject: Any, **options: Any) -> None:
    """An error in one project must not stop the others. The next tick tries again."""
    try:
        work(subject, **options)
    except Exception:
        logger.exception("Monitoring failed in %s for %s.", work.__name__, subject)
