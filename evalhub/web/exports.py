from typing import get_args

from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.pages import user_errors_on
from evalhub.core.tables.file_kinds import ExportKind, Format
from evalhub.models import Role
from evalhub.monitoring.exports import export
from reviews.blindness import note_exported


@project_view(Role.LEAD)
def download(request: ProjectRequest, kind: ExportKind, format: Format) -> HttpResponseBase:
    if kind not in get_args(ExportKind) or format not in get_args(Format):
        raise Http404
    chosen = request.GET.get("run", "")
    run = run_or_404(request.project, int(chosen)) if chosen.isdecimal() else None
    with user_errors_on(request):
        response = export(request.project, kind, format, run=run)
        note_exported(request, kind, run)
        return response
    return redirect(run or request.project)
