from typing import get_args

from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path

from evalhub.models import Role
from evalhub.monitoring.exports import Format, Kind, export
from evalhub.services.access import ProjectRequest, project_view, run_or_404
from evalhub.services.pages import refusals_on


@project_view(Role.LEAD)
def download(request: ProjectRequest, kind: Kind, format: Format) -> HttpResponseBase:
    if kind not in get_args(Kind) or format not in get_args(Format):
        raise Http404
    chosen = request.GET.get("run", "")
    run = run_or_404(request.project, int(chosen)) if chosen.isdecimal() else None
    with refusals_on(request):
        return export(request.project, kind, format, run=run)
    return redirect(run or request.project)


urls = [path("exports/<slug:kind>.<slug:format>", download, name="export")]
