"""The periodic work of feedback."""

from django.utils import timezone

from evalhub.common.conflicts import project_transaction
from evalhub.common.priority import short_batches
from evalhub.models import Project
from feedback import drafts, importing, uploads
from feedback.events import link_late_traces
from feedback.folders import look_in_folders
from feedback.models import FeedbackImport
from feedback.topics import regroup_due


def run_periodic() -> None:
    importing.requeue_unleased()
    look_in_folders()
    regroup_due()


def clean_up() -> None:
    uploads.discard_previews(FeedbackImport.objects.filter(created_at__lt=timezone.now() - uploads.PREVIEW_KEPT))
    uploads.delete_stray_uploads()
    discard_stale_drafts()
    link_late_traces()


def discard_stale_drafts() -> None:
    """Their feedback stays, and a new complaint makes a new draft."""
    stale = list(drafts.stale_drafts().values_list("pk", "project")[:1000])
    for project in Project.objects.filter(pk__in={project for _, project in stale}):
        for batch in short_batches(pk for pk, owner in stale if owner == project.pk):
            with project_transaction(project.pk):
                drafts.stale_drafts().filter(pk__in=batch).delete()
