"""Deleting a project, for good."""

import shutil
import time
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from evalhub.formats.messages import Refusal
from evalhub.models import Project, Result, Role, Run
from evalhub.upkeep.scrubbing import scrub
from feedback.folders import inbox_of
from feedback.models import FeedbackImport, RejectedRow

BATCH = 2000
LONGEST_HOLD = 1  # seconds, after which other writers get a turn


def delete_project(project: Project, typed_name: str) -> bool:
    """Returns whether the bytes are gone too. If it is interrupted, the project's admins can delete the rest."""
    if typed_name.strip() != project.name:
        raise Refusal("delete.wrong_name", name=project.name)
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
    return scrub()


@transaction.atomic
def _shut(project: Project) -> None:
    """Nothing more comes in, is scored or is sent, and only admins see what is left."""
    project.runs.filter(status=Run.Status.RUNNING).update(status=Run.Status.CANCELLED, lease_token=None)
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
