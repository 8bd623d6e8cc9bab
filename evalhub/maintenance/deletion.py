"""Deleting a project or a run, permanently."""

import shutil
import time
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery

from evalhub.common import audit_log
from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import lock_project
from evalhub.core.messages import UserError, message
from evalhub.maintenance.erasing import vacuum
from evalhub.maintenance.personal_data import sources_among
from evalhub.models import CaseSource, Project, Result, Role, Run, RunSummary
from evalhub.monitoring.drift.forgetting import forgetting, watches_lost_with
from feedback.folders import inbox_of
from feedback.models import FeedbackImport, RejectedRow
from reviews.models import AnswerPair, PairJudging, Preference, Rating, ReviewItem

BATCH = 2000
LONGEST_HOLD = 1  # seconds, after which other writers get a turn


def delete_project(project: Project, typed_name: str) -> bool:
    """Returns whether the bytes are gone too. If it is interrupted, the project's admins can delete the rest."""
    if typed_name.strip() != project.name:
        raise UserError("delete.wrong_name", name=project.name)
    _shut(project)
    # Django loads what it deletes, so the large tables go a batch at a time. The last step takes all the others.
    for rows in (
        Result.objects.filter(run__project=project),
        project.traces.all(),
        project.spans.all(),
        project.feedback_events.all(),
        RejectedRow.objects.filter(feedback_import__project=project),
        project.cases.all(),
    ):
        _delete_in_batches(rows)
    with transaction.atomic():
        locked = Project.objects.select_for_update().get(pk=project.pk)
        for job in locked.feedback_imports.only("stored_as", "project"):
            job.path.unlink(missing_ok=True)
        shutil.rmtree(inbox_of(locked), ignore_errors=True)  # or the next project of this name could read it
        locked.delete()
    return vacuum()


@transaction.atomic
def delete_run(run: Run) -> None:
    """Answers that another run also scored stay, with their ratings."""
    project = run.project
    lock_project(project.pk)
    run.refresh_from_db()
    if run.is_running or run.kind == Run.Kind.LIVE or project.suites.filter(baseline=run).exists():
        raise UserError("run.cannot_delete")
    doomed = _with_its_checks(run)
    items, heirs = ReviewItem.objects.filter(run__in=doomed), _scored_elsewhere(doomed, "trace")
    items.filter(Exists(heirs)).update(run=Subquery(heirs.order_by("pk").values("run")[:1]))
    traces = project.traces.filter(~Exists(_scored_elsewhere(doomed, "pk")), results__run=run)
    trace_pks = list(traces.values_list("pk", flat=True))
    CaseSource.objects.bulk_create(sources_among(project, trace_pks))
    audit_log.record(project.pk, message("change.run_deleted", run=run.name))
    with forgetting(run):
        project.alerts.filter(path__startswith=run.get_absolute_url()).delete()
        Result.objects.filter(run__in=doomed).only("pk").delete()
        for batch in in_batches(trace_pks):
            # Of the judge watches that use these traces.
            RunSummary.objects.filter(run__results__trace__in=batch).delete()
            project.traces.filter(pk__in=batch).only("pk").delete()
        project.runs.filter(pk__in=doomed).delete()


def ratings_lost_with(run: Run) -> int:
    """With the preferences between its answers and another run's."""
    doomed = _with_its_checks(run)
    ratings = Rating.objects.filter(~Exists(_scored_elsewhere(doomed, "item__trace")), item__run__in=doomed)
    traces = run.results.filter(~Exists(_scored_elsewhere(doomed, "trace"))).values("trace")
    return ratings.count() + Preference.objects.filter(pair__in=AnswerPair.objects.of_traces(traces)).count()


def _with_its_checks(run: Run) -> list[int]:
    return [run.pk, *watches_lost_with(run).values_list("pk", flat=True)]


def _scored_elsewhere(run_pks: list[int], trace: str) -> QuerySet[Result]:
    return Result.objects.filter(trace=OuterRef(trace)).exclude(run__in=run_pks).exclude(run__kind=Run.Kind.WATCH)


@transaction.atomic
def _shut(project: Project) -> None:
    """Stops all intake, scoring and sending. Only admins see what is left."""
    project.runs.filter(status=Run.Status.RUNNING).update(status=Run.Status.CANCELLED, lease_token=None)
    PairJudging.objects.filter(run__project=project).update(status=Run.Status.CANCELLED, lease_token=None)
    importing = project.feedback_imports.filter(status=FeedbackImport.Status.RUNNING)
    importing.update(status=FeedbackImport.Status.FAILED, lease_token=None)
    project.feedback_sources.update(folder="")
    for rows in (project.keys, project.invitations, project.agents, project.destinations):
        rows.all().delete()
    project.memberships.exclude(role=Role.ADMIN).delete()


def _delete_in_batches(rows: QuerySet[Any]) -> None:
    rested_at = time.monotonic()
    while pks := list(rows.order_by().values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            rows.model.objects.filter(pk__in=pks).only("pk").delete()
        if time.monotonic() - rested_at > LONGEST_HOLD:
            time.sleep(0.1)  # SQLite's waiting writers try this often
            rested_at = time.monotonic()
