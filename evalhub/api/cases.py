from typing import Any

from django.db.models import Count, Q
from ninja import Field, File, Form, Router, Schema, UploadedFile

from evalhub.formats.cases import read_cases
from evalhub.models import Case
from evalhub.services.access import ApiRequest
from evalhub.services.cases import CaseImport, import_cases
from evalhub.services.files import rows_as_upload, upload_of

router = Router(tags=["cases"])


class NewCases(Schema):
    cases: list[dict[str, Any]]
    suite: str = ""


class ListedSuite(Schema):
    name: str
    cases: int = Field(alias="active")
    baseline_id: int | None


@router.get("/suites", response=list[ListedSuite])
def list_suites(request: ApiRequest) -> Any:
    """Each with its number of active cases. For the cases themselves, see the exports."""
    return request.auth.suites.annotate(active=Count("cases", filter=Q(cases__status=Case.Status.ACTIVE)))


@router.post("/cases", response=CaseImport)
def add_cases(request: ApiRequest, body: NewCases) -> CaseImport:
    """Add cases to a suite. A known `case_id` with other content becomes a new version."""
    records = read_cases([rows_as_upload("cases", body.cases)], request.auth.config.zone)
    return import_cases(request.auth, records, body.suite)


@router.post("/cases/upload", response=CaseImport)
def upload_cases(request: ApiRequest, file: File[UploadedFile], suite: Form[str] = "") -> CaseImport:
    """The same, from a file."""
    return import_cases(request.auth, read_cases([upload_of(file)], request.auth.config.zone), suite)
