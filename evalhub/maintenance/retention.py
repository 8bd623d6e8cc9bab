"""Erasing the text of records that are older than a project's retention period. With no period, nothing expires."""

import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from evalhub.common import audit_log
from evalhub.core.messages import message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.maintenance import erasing
from evalhub.maintenance.schema import upgrade_copies
from evalhub.models import Case, CaseVersion, Project, Result, Trace
from feedback.models import FeedbackEvent, RejectedRow

LONGEST_PERIOD = 36_500  # days
TIME_BUDGET = 5  # seconds of each minute, for each project


class Overdue(NamedTuple):
    traces: QuerySet[Trace]
    events: QuerySet[FeedbackEvent]
    rejected_rows: QuerySet[RejectedRow]
    versions: QuerySet[CaseVersion]


@transaction.atomic
def set_retention(project: Project, days: int | None) -> None:
    if days != project.retention_days:
        project.retention_days = days
        project.save(update_fields=["retention_days"])
        audit_log.record(project.pk, message("change.retention", days=days) if days else message("change.no_retention"))


def overdue(project: Project, days: int) -> Overdue:
    """Curated cases are kept, and so are the answers of each pinned baseline."""
    cutoff = _cutoff(days)
    pinned = Result.objects.filter(run__in=project.suites.values("baseline"), trace__isnull=False)
    traces = project.traces.filter(erased=False, created_at__lt=cutoff).exclude(pk__in=pinned.values("trace"))

    written_here = CaseVersion.objects.filter(author__isnull=False, case__origin=Case.Origin.WRITTEN)
    loose = project.cases.filter(suites=None).exclude(pk__in=written_here.values("case"))
    quiet = loose.filter(Q(draft=None) | Q(draft__last_heard_at__lt=cutoff))
    answers_kept = Result.objects.filter(version=OuterRef("pk"), trace__erased=False).filter(
        Q(trace__created_at__gte=cutoff) | Q(trace__in=pinned.values("trace"))
    )
    versions = CaseVersion.objects.filter(~Exists(answers_kept), case__in=quiet, created_at__lt=cutoff)

    rejected = RejectedRow.objects.filter(feedback_import__project=project, feedback_import__created_at__lt=cutoff)
    return Overdue(
        traces=traces,
        events=project.feedback_events.filter(erased=False, occurred_at__lt=cutoff),
        rejected_rows=rejected.exclude(values={ERASED: ERASED}),
        versions=versions.exclude(input=ERASED),
    )


def expire(project: Project, days: int) -> bool:
    """One batch of each kind. False once nothing is left."""
    traces, events, rejected_rows, versions = batches = [_one_batch(rows) for rows in overdue(project, days)]
    erasing.erase_traces(project, traces)
    erasing.erase_events(project, events)
    erasing.erase_rejected_rows(rejected_rows)
    if not traces:  # their answers are already erased, so the batch is small
        erasing.erase_versions(project, versions)
    return any(batches)


def expire_everywhere() -> None:
    for project in Project.objects.filter(retention_days__gt=0):
        days, ends_at = project.retention_days or 0, time.monotonic() + TIME_BUDGET
        while time.monotonic() < ends_at and expire(project, days):
            time.sleep(0.1)  # SQLite's waiting writers try this often
        erasing.erase_failures(project, created_at__lt=_cutoff(days))
        for copy in upgrade_copies():
            if copy.stat().st_mtime < _cutoff(days).timestamp():
                copy.unlink(missing_ok=True)


def _cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def _one_batch(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by().values_list("pk", flat=True)[: erasing.BATCH])
