from typing import get_args

from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from evalhub.cases.latest_results import traces_behind
from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.pages import user_errors_on
from evalhub.core.tables.file_kinds import ExportKind, Format
from evalhub.models import Case, Role
from evalhub.monitoring.exports import export
from evalhub.monitoring.report_page import report_page
from evalhub.web.case_filter import CaseFilter
from reviews.blindness import note_exported, note_shown


@project_view(Role.LEAD)
def download(request: ProjectRequest, kind: ExportKind, format: Format) -> HttpResponseBase:
    if kind not in get_args(ExportKind) or format not in get_args(Format):
        raise Http404
    chosen = request.GET.get("run", "")
    run = run_or_404(request.project, int(chosen)) if chosen.isdecimal() else None
    with user_errors_on(request):
        cases = _filtered_cases(request) if kind == "cases" and request.GET and not run else None
        response = export(request.project, kind, format, run=run, cases=cases)
        note_exported(request, kind, run)
        return response
    return redirect(run or request.project)


def _filtered_cases(request: ProjectRequest) -> QuerySet[Case]:
    listed = CaseFilter(request.GET, request.project)
    if listed.tells_verdicts:
        note_shown(request, traces_behind(listed.matching()))
    return listed.in_order()


@project_view(Role.LEAD)
def report(request: ProjectRequest, pk: int) -> HttpResponse:
    run, chosen = run_or_404(request.project, pk), request.GET.get("base", "")
    page = report_page(run, run_or_404(request.project, int(chosen)) if chosen.isdecimal() else None)
    note_shown(request, page.trace_ids)
    return HttpResponse(
        page.html, headers={"Content-Disposition": content_disposition_header(True, f"report-{pk}.html")}
    )
