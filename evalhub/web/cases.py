from dataclasses import asdict

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.cases import cases
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.files import show_notes, upload_of
from evalhub.common.pages import page_of, posted, redirect_to_next, user_errors_on
from evalhub.core.records.case_rows import read_cases
from evalhub.models import Case, Role
from evalhub.monitoring.timeline import timeline_of
from evalhub.web.case_forms import CaseFilter, CaseForm, CaseImportForm


@project_view(Role.LEAD)
def case_list(request: ProjectRequest) -> HttpResponse:
    listed = CaseFilter(request.GET).narrow(cases.main_line(request.project))
    page = page_of(
        request,
        listed.select_related("draft__merged_into")
        .defer("current__record")
        .prefetch_related("suites")
        .order_by("case_id"),
    )
    return render(request, "cases/list.html", {"page": page, "statuses": Case.Status.choices})


@project_view(Role.LEAD)
def case_page(request: ProjectRequest, pk: int) -> HttpResponse:
    case = get_object_or_404(request.project.cases, pk=pk)
    version = case.current or case.versions.latest("number")
    return render(
        request, "cases/case.html", {"case": case, "version": version, "timeline": timeline_of(case, request.user)}
    )


@project_view(Role.LEAD)
@locked
def edit(request: ProjectRequest, pk: int | None = None) -> HttpResponse:
    case = get_object_or_404(cases.main_line(request.project), pk=pk) if pk else None
    form = CaseForm(posted(request), request.project, case)
    if form.is_valid():
        with user_errors_on(form):
            saved = cases.edit_case(request.project, form.record(), form.cleaned_data["suites"], request.user)
            return redirect_to_next(request, saved)
    return render(request, "cases/edit.html", {"form": form, "case": case})


@project_view(Role.LEAD)
def import_file(request: ProjectRequest) -> HttpResponse:
    project = request.project
    form = CaseImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with user_errors_on(form):
            upload = upload_of(form.cleaned_data["file"], form.cleaned_data["encoding"], project.config.region)
            records = read_cases([upload], project.config.zone)
            suite, force = form.cleaned_data["suite"], form.cleaned_data["force"]
            counts = cases.import_cases(project, records, suite, request.user, force=force)
            text = _("Imported: %(new)s new, %(changed)s changed, %(unchanged)s unchanged.")
            messages.success(request, text % asdict(counts))
            for warning in counts.warnings:
                messages.warning(request, str(warning))
            show_notes(request, upload)
            return redirect("cases", project.slug)
    return render(request, "cases/import.html", {"form": form})


@require_POST
@project_view(Role.LEAD)
@locked
def retire_or_restore(request: ProjectRequest, pk: int) -> HttpResponse:
    settled = request.project.cases.filter(status__in=[Case.Status.ACTIVE, Case.Status.RETIRED])
    case = get_object_or_404(settled, pk=pk)
    with user_errors_on(request):
        check_version(request, case.status)
        cases.set_status(settled.filter(pk=pk), Case.Status.RETIRED if "retire" in request.POST else Case.Status.ACTIVE)
    return redirect(case)
