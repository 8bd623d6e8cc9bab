from dataclasses import asdict

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.cases import cases
from evalhub.cases.latest_results import latest_result, traces_behind
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.files import show_notes, upload_of
from evalhub.common.pages import page_of, posted, redirect_to_next, user_errors_on
from evalhub.core.records.case_rows import read_cases
from evalhub.models import Case, CaseTag, Result, Role
from evalhub.monitoring.timeline import timeline_of
from evalhub.web.case_actions import BulkForm, last_case_change, shown_version
from evalhub.web.case_filter import CaseFilter
from evalhub.web.case_forms import CaseForm, CaseImportForm
from reviews.blindness import note_shown


@project_view(Role.LEAD)
def case_list(request: ProjectRequest) -> HttpResponse:
    project, listed = request.project, CaseFilter(request.GET, request.project)
    last_change = last_case_change(project)  # first, so that no change falls between this and the rows
    matching = list(listed.in_order().values_list("pk", flat=True))
    page = page_of(request, matching)
    shown = cases.main_line(project).filter(pk__in=page.object_list)
    rows = shown.annotate(result=latest_result("pk")).select_related("draft__merged_into").defer("current__record")
    by_pk = rows.prefetch_related("suites", "tags").in_bulk()
    results = Result.objects.only("verdict").in_bulk([case.result for case in by_pk.values() if case.result])
    page.object_list = [by_pk[pk] for pk in page.object_list if pk in by_pk]
    note_shown(request, traces_behind(shown) if results else ())
    tags = list(CaseTag.objects.filter(case__project=project).values_list("name", flat=True).distinct())
    listed.offer(suites := list(project.suites.values_list("name", flat=True)), tags)
    context = {
        "page": page,
        "rows": [(case, results.get(case.result)) for case in page],
        "filter": listed,
        "sort": listed.cleaned_data.get("sort") or "case",
        "export_query": listed.query,
        "tags": tags,
        "suites": suites,
        "bulk": BulkForm(),
        "version": shown_version(matching, last_change),
    }
    return render(request, "cases/list.html", context)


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
