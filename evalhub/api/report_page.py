from typing import Literal

from django.http import HttpResponse
from django.utils import translation
from ninja import Router

from evalhub.api.comparing import Against
from evalhub.common.access import ApiRequest, run_or_404
from evalhub.monitoring.report_page import report_page
from evalhub.runs.comparing import pinned_baseline

router = Router(tags=["comparing"])


class PageAsked(Against):
    language: Literal["en", "zh-hans"] = "en"


@router.post("/runs/{int:run_id}/report.html")
def make_report_page(request: ApiRequest, run_id: int, body: PageAsked) -> HttpResponse:
    """One HTML page that stands alone. If you give no baseline, the suite's pinned baseline is used."""
    run = run_or_404(request.auth, run_id)
    base = body.baseline_report if body.baseline_id is None else run_or_404(request.auth, body.baseline_id)
    with translation.override(body.language):
        return HttpResponse(report_page(run, base or pinned_baseline(run)).html)
