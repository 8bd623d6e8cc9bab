from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q
from ninja import Field, File, Form, Router, Schema, UploadedFile

from evalhub.cases.cases import CaseImport, import_cases
from evalhub.cases.edits import merge_with_edits
from evalhub.common.access import ApiRequest
from evalhub.common.endpoints import UploadedOverlay
from evalhub.common.files import notes_on, rows_as_upload, upload_of
from evalhub.core.records.case_rows import case_row, read_cases
from evalhub.core.tables.rows import Upload
from evalhub.models import Case

router = Router(tags=["cases"])


class NewCases(Schema):
    cases: list[dict[str, Any]]
    suite: str = ""
    force: bool = False


class UploadedCases(UploadedOverlay):
    suite: str = ""
    force: bool = False


@dataclass(frozen=True)
class ImportedCases(CaseImport):
    notes: list[str]  # an encoding that was guessed, columns that nothing reads, and edits that were kept


class ListedSuite(Schema):
    name: str
    cases: int = Field(alias="active")
    baseline_id: int | None


@router.get("/suites", response=list[ListedSuite])
def list_suites(request: ApiRequest) -> Any:
    """List the suites, each with its number of active cases. To get the cases, use the exports."""
    return request.auth.suites.annotate(active=Count("cases", filter=Q(cases__status=Case.Status.ACTIVE)))


@router.post("/cases", response=ImportedCases)
def add_cases(request: ApiRequest, body: NewCases) -> ImportedCases:
    """Add cases to a suite. If a `case_id` exists and its content is different, the case gets a new version.

    A case that was edited in the browser keeps its edits if you send its old values again, unless `force` is set.
    """
    return _import(request, rows_as_upload("cases", body.cases), body)


@router.post("/cases/upload", response=ImportedCases)
def upload_cases(request: ApiRequest, file: File[UploadedFile], form: Form[UploadedCases]) -> ImportedCases:
    """Add cases to a suite from an uploaded file."""
    region = request.auth.config.overlaid(form.config).region
    return _import(request, upload_of(file, form.encoding, region), form)


@router.post("/cases/edits", response=list[dict[str, Any]])
def show_edits(request: ApiRequest, file: File[UploadedFile], form: Form[UploadedOverlay]) -> list[dict[str, Any]]:
    """Show the file's cases that were edited in the browser, as a run would use them. Nothing is stored."""
    config = request.auth.config.overlaid(form.config)
    merged = merge_with_edits(request.auth, read_cases([upload_of(file, form.encoding, config.region)], config.zone))
    edited = {case.case_id for case in merged.edited}
    return [case_row(record) for record in merged.records if record.case_id in edited]


def _import(request: ApiRequest, upload: Upload, asked: NewCases | UploadedCases) -> ImportedCases:
    counts = import_cases(request.auth, read_cases([upload], request.auth.config.zone), asked.suite, force=asked.force)
    return ImportedCases(**vars(counts), notes=[*notes_on(upload), *map(str, counts.warnings)])
