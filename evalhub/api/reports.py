from django.core.serializers.json import DjangoJSONEncoder
from django.http import FileResponse
from ninja import Router

from evalhub.common.access import ApiRequest, run_or_404
from evalhub.common.files import long_json
from evalhub.core.records.report import Report, ShortReport
from evalhub.runs.reports import head_of, reported_results, short_report_of

router = Router(tags=["runs"])


@router.get("/runs/{int:run_id}/report", response=Report)
def show_report(request: ApiRequest, run_id: int) -> FileResponse:
    run = run_or_404(request.auth, run_id)
    head = head_of(run)
    results = (result.model_dump(mode="json") for result in reported_results(run))
    created_at = DjangoJSONEncoder().default(head.created_at)  # as other endpoints write a time
    return long_json((head.model_dump(mode="json") | {"created_at": created_at, "results": results}).items())


@router.get("/runs/{int:run_id}/report/short", response=ShortReport)
def show_short_report(request: ApiRequest, run_id: int) -> ShortReport:
    """The report with only the first 20 results that failed, the first 20 unscored and the first 20 missing."""
    return short_report_of(run_or_404(request.auth, run_id))
