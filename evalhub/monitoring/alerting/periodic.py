"""The periodic work of alerts."""

from datetime import timedelta

from django.utils import timezone

from evalhub.alerts.delivery import deliver_due
from evalhub.failures.states import notice_returns
from evalhub.models import Project
from evalhub.models.alerts import HourlyCheck
from evalhub.monitoring.alerting.digest import write_digest
from evalhub.monitoring.alerting.people import check_agreement, check_feedback, notice_failed_files
from evalhub.monitoring.alerting.runs import notice_finished_runs, notice_paused_runs

CHECK_EVERY = timedelta(hours=1)
TAGGED_WITHIN = timedelta(days=14)  # of a run, after which a reviewer's tag is no longer news


def run_periodic() -> None:
    """Safe on any number of workers at once. With nothing due it makes a few reads and no write."""
    try:
        notice_paused_runs()
        notice_finished_runs()
        notice_failed_files()
        if project := _claim_hourly_check():
            check_agreement(project)
            check_feedback(project)
            notice_returns(project.runs.filter(created_at__gt=timezone.now() - TAGGED_WITHIN))
            write_digest(project)
    finally:
        deliver_due()  # an error while looking for new problems must not delay the existing alerts


def _claim_hourly_check() -> Project | None:
    """The slower checks take one project a tick, so that no tick is long."""
    now = timezone.now()
    project = Project.objects.exclude(hourly_check__due_at__gt=now).first()
    if project is None:
        return None
    HourlyCheck.objects.get_or_create(project=project, defaults={"due_at": now})
    claimed = HourlyCheck.objects.filter(project=project, due_at__lte=now).update(due_at=now + CHECK_EVERY)
    return project if claimed else None
