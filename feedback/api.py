from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Router, Schema, Status, UploadedFile

from evalhub.common.access import ApiRequest
from evalhub.common.endpoints import Overlay, UploadedOverlay
from evalhub.common.files import download, rows_as_upload, upload_of
from evalhub.core.tables.file_kinds import Format
from evalhub.core.tables.rows import Upload
from evalhub.models import Project
from feedback.exports import rejected_rows
from feedback.importing import undo_import
from feedback.models import FeedbackImport, Source
from feedback.parsing.rejected import ADDED_COLUMNS
from feedback.sources import open_source, source_of_corrected
from feedback.uploads import start_import

router = Router(tags=["feedback"])


class NewFeedback(Overlay):
    feedback: list[dict[str, Any]]
    source: str = ""


class UploadedFeedback(UploadedOverlay):
    source: str = ""


class Rejected(Schema):
    line: int
    reason: str


class ListedImport(Schema):
    id: int
    file_name: str
    source: str = Field(alias="source.name")
    status: str
    created_at: datetime
    rows: int
    new: int


class ImportState(Schema):
    id: int
    status: str
    problem: str | None
    server_fault: bool  # as against a fault in the file
    notes: list[str]
    done: int
    total: int | None
    rows: int
    new: int
    duplicates: int
    ignored: int
    flagged: int
    cases_created: int
    rejected: list[Rejected]

    @staticmethod
    def resolve_problem(job: FeedbackImport) -> str | None:
        return str(job.problem) if job.problem else None

    @staticmethod
    def resolve_server_fault(job: FeedbackImport) -> bool:
        return job.problem is not None and job.problem.code == "feedback.import_broke"

    @staticmethod
    def resolve_notes(job: FeedbackImport) -> list[str]:
        return list(map(str, job.notes))

    @staticmethod
    def resolve_rejected(job: FeedbackImport) -> list[dict[str, Any]]:
        rows = [] if job.is_busy else job.rejected_rows.values_list("line", "reason")
        return [{"line": line, "reason": str(reason)} for line, reason in rows]


@router.post("/feedback", response={202: ImportState})
def add_feedback(request: ApiRequest, body: NewFeedback) -> Status:
    """Import feedback, and return an import to poll. Repeated rows are skipped. `source` names a saved mapping."""
    upload = rows_as_upload("feedback", body.feedback)
    source = _source(request.auth, body.source, upload)
    return Status(202, start_import(source, upload, body.config, FeedbackImport.Origin.ROWS))


@router.post("/feedback/upload", response={202: ImportState})
def upload_feedback(request: ApiRequest, file: File[UploadedFile], form: Form[UploadedFeedback]) -> Status:
    """Import feedback from an uploaded file."""
    upload = upload_of(file, form.encoding, request.auth.config.region)
    return Status(202, start_import(_source(request.auth, form.source, upload), upload, form.config))


@router.get("/feedback/imports", response=list[ListedImport])
def list_imports(request: ApiRequest) -> QuerySet[FeedbackImport]:
    """List the latest 100 imports, newest first."""
    started = request.auth.feedback_imports.exclude(status=FeedbackImport.Status.PREVIEW)
    return started.select_related("source").order_by("-created_at")[:100]


@router.get("/feedback/imports/{import_id}", response=ImportState)
def get_import(request: ApiRequest, import_id: int) -> FeedbackImport:
    """Get an import. Its status is `running`, then `finished` or `failed`. `rejected` is listed after it ends."""
    return get_object_or_404(request.auth.feedback_imports, pk=import_id)


@router.post("/feedback/imports/{import_id}/undo", response={202: ImportState})
def undo(request: ApiRequest, import_id: int) -> Status:
    """Delete the feedback that came only from this import. Poll the import: its status is `undoing`, then `undone`."""
    job = get_import(request, import_id)
    undo_import(job)
    return Status(202, job)


@router.get("/feedback/imports/{import_id}/rejected")
def download_rejected(request: ApiRequest, import_id: int, format: Format = "jsonl") -> StreamingHttpResponse:
    """Download the rejected rows, each with its line number and cause. Personal data is masked."""
    return download(rejected_rows(get_import(request, import_id)), "rejected", format, ADDED_COLUMNS)


def _source(project: Project, name: str, upload: Upload) -> Source:
    return (not name and source_of_corrected(project, upload)) or open_source(project, name)
