from typing import Literal

from django.http import HttpResponse
from django.utils import translation
from ninja import File, Form, Router, UploadedFile

from evalhub.api.comparing import Against, AgainstFile, baseline_in
from evalhub.common.access import ApiRequest, run_or_404
from evalhub.monitoring.report_page import report_page
from evalhub.runs.comparing import pinned_baseline

router = Router(tags=["comparing"])


class PageAsked(Against):
    language: Literal["en", "zh-hans"] = "en"


class PageAskedAgainstFile(AgainstFile):
    language: Literal["en", "zh-hans"] = "en"


@router.post("/runs/{int:run_id}/report.html")
def make_report_page(request: ApiRequest, run_id: int, body: PageAsked) -> HttpResponse:
    """One HTML page that stands alone. If you give no baseline, the suite's pinned baseline is used."""
    run = run_or_404(request.auth, run_id)
    base = baseline_in(request, body)
    with translation.override(body.language):
        return HttpResponse(report_page(run, base or pinned_baseline(run)).html)


@router.post("/runs/{int:run_id}/report.html/upload")
def make_report_page_against_file(
    request: ApiRequest, run_id: int, form: Form[PageAskedAgainstFile], baseline: File[UploadedFile]
) -> HttpResponse:
    """The same, with a saved report as the baseline."""
    run = run_or_404(request.auth, run_id)
    with form.opened(baseline) as saved, translation.override(form.language):
        return HttpResponse(report_page(run, saved).html)
