"""Deleting a project or a run, permanently."""

import shutil
from datetime import timedelta
from typing import Any

from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.deletion import get_candidate_relations_to_delete
from django.utils import timezone

from evalhub.common import audit_log
from evalhub.common.conflicts import lock_project, project_transaction
from evalhub.common.priority import short_batches
from evalhub.common.progress import Progress
from evalhub.core.messages import UserError, message
from evalhub.maintenance.erasing import vacuum
from evalhub.maintenance.personal_data import sources_among
from evalhub.models import CaseSource, Project, Result, Role, Run, RunSummary, Trace
from evalhub.models.leases import unleased
from evalhub.monitoring.drift.forgetting import forgetting, watches_lost_with
from feedback.folders import inbox_of
from feedback.models import FeedbackImport, RejectedRow
from reviews.models import AnswerPair, PairJudging, Preference, Rating, ReviewItem

BATCH = 500
LEASE = timedelta(minutes=1)


def delete_project(project: Project, typed_name: str) -> bool:
    """Returns whether the bytes are gone too. If it is interrupted, the project's admins can delete the rest."""
    if typed_name.strip() != project.name:
        raise UserError("delete.wrong_name", name=project.name)
    _shut(project)
    # Django loads what it deletes, so the large tables go a batch at a time. The last step takes all the others.
    large: list[QuerySet[Any]] = [
        Result.objects.filter(run__project=project),
        project.traces.all(),
        project.spans.all(),
        project.erased_traces.all(),
        project.feedback_events.all(),
        RejectedRow.objects.filter(feedback_import__project=project),
        project.cases.all(),
        project.runs.all(),
    ]
    with Progress(project.pk, sum(rows.count() for rows in large)) as progress:
        for rows in large:
            for batch in short_batches(progress.counting(_keys_of(rows)), BATCH, rest=True):
                with transaction.atomic():
                    rows.model.objects.filter(pk__in=batch).only("pk").delete()
        with transaction.atomic():
            locked = Project.objects.select_for_update().get(pk=project.pk)
            for job in locked.feedback_imports.only("stored_as", "project"):
                job.path.unlink(missing_ok=True)
            shutil.rmtree(inbox_of(locked), ignore_errors=True)  # or the next project of this name could read it
            locked.delete()
        return vacuum()


def delete_run(run: Run) -> None:
    """Answers that another run also scored stay, with their ratings.

    The run leaves every page at once, so that none shows a part of it. Its results then go a batch at a time.
    """
    for hidden in Run.objects.filter(pk__in=_hide(run)).order_by("pk"):
        _delete_hidden(hidden)


def finish_deleting_runs() -> None:
    """For the tick, after a process has been killed in ``delete_run``."""
    for hidden in unleased(_being_deleted()):
        _delete_hidden(hidden)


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


def _being_deleted() -> QuerySet[Run]:
    """They are hidden in the same way as a run that is loading, which has no reason."""
    return Run.objects.filter(status=Run.Status.LOADING, status_reason__isnull=False)


@transaction.atomic
def _hide(run: Run) -> list[int]:
    """All but the results and traces go here. Returns the runs that are left to delete."""
    project = run.project
    lock_project(project.pk)
    if not project.runs.loaded().filter(pk=run.pk).exists():  # someone else has just deleted it
        return []
    run.refresh_from_db()
    if run.is_running or run.kind == Run.Kind.LIVE or project.suites.filter(baseline=run).exists():
        raise UserError("run.cannot_delete")
    doomed = _with_its_checks(run)
    items = ReviewItem.objects.filter(run__in=doomed)
    heirs = _scored_elsewhere(doomed, "trace").exclude(run__in=_being_deleted())
    items.filter(Exists(heirs)).update(run=Subquery(heirs.order_by("pk").values("run")[:1]))
    audit_log.record(project.pk, message("change.run_deleted", run=run.name))
    with forgetting(run):
        project.alerts.filter(path__startswith=run.get_absolute_url()).delete()
        _detach(doomed)
        project.runs.filter(pk__in=doomed).update(
            status=Run.Status.LOADING,
            status_reason=message("run.deleting"),
            lease_token=None,
            lease_until=timezone.now() + LEASE,
        )
    return doomed


def _detach(run_pks: list[int]) -> None:
    """What deleting the runs would do to every row that refers to them, except to their results."""
    meta: Any = Run._meta
    relation: Any
    for relation in get_candidate_relations_to_delete(meta):
        rows = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": run_pks})
        if relation.on_delete is models.SET_NULL:
            rows.update(**{relation.field.name: None})
        elif relation.related_model is not Result:
            rows.delete()


def _delete_hidden(run: Run) -> None:
    """Safe to call twice at once."""
    project, results = run.project, _keys_of(run.results.all())

    def own_traces(batch: list[int]) -> list[int]:
        own = Result.objects.filter(~Exists(_scored_elsewhere([run.pk], "trace")), pk__in=batch)
        return [] if run.kind == Run.Kind.WATCH else list(filter(None, own.values_list("trace", flat=True)))

    # Every source is recorded first, since the results show which trace brought a case.
    for batch in short_batches(results, BATCH, rest=True):
        with project_transaction(project.pk):
            run.renew_lease(LEASE)
            CaseSource.objects.bulk_create(sources_among(project, own_traces(batch)))
    with Progress(project.pk, len(results)) as progress:
        for batch in short_batches(progress.counting(results), BATCH, rest=True):
            with project_transaction(project.pk):
                run.renew_lease(LEASE)
                _delete_results(batch, own_traces(batch))
    Run.objects.filter(pk=run.pk).delete()


def _delete_results(result_pks: list[int], trace_pks: list[int]) -> None:
    Result.objects.filter(pk__in=result_pks).only("pk").delete()
    RunSummary.objects.filter(run__results__trace__in=trace_pks).delete()  # of the judge watches that use the traces
    Trace.objects.filter(pk__in=trace_pks).only("pk").delete()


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


def _keys_of(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by().values_list("pk", flat=True))
