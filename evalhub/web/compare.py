from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.pages import page_of, user_errors_on
from evalhub.models import Result, Role, Run
from evalhub.runs.comparing import compare_runs, diffs_of, make_comparable, usual_baseline
from evalhub.runs.reports import progress_of
from reviews.blindness import note_shown

OFFERED = 100
CASES_A_PAGE = 20


@project_view(Role.LEAD)
def compare(request: ProjectRequest, pk: int) -> HttpResponse:
    comparable = request.project.runs.loaded().exclude(suite=None)  # live traffic shares no case with any run
    run = get_object_or_404(comparable, pk=pk)
    chosen = request.GET.get("base", "")
    base = get_object_or_404(comparable, pk=int(chosen)) if chosen.isdecimal() else usual_baseline(run)
    if base and request.method == "POST":
        with user_errors_on(request):
            base, run = make_comparable(base, run)
        return redirect(reverse("compare", args=[request.project.slug, run.pk], query={"base": base.pk}))
    others = comparable.exclude(kind=Run.Kind.WATCH)
    offered = others.exclude(pk__in=[run.pk, base.pk if base else run.pk]).only("name", "project")
    context: dict[str, Any] = {"run": run, "base": base, "others": offered.order_by("-created_at")[:OFFERED]}
    if scoring := next((one for one in (base, run) if one and one.is_running and one.source_id), None):
        context |= {"scoring": scoring, "progress": progress_of(scoring)}
    elif base:
        comparison, changed = compare_runs(base, run)
        page = page_of(request, changed, CASES_A_PAGE)
        shown = run.results.filter(version__case__case_id__in=list(page))
        links = {
            (case_id, trial): pk for case_id, trial, pk in shown.values_list("version__case__case_id", "trial", "pk")
        }
        cases = [(case, links.get((case.case_id, case.trial or 0))) for case in diffs_of(base, run, list(page))]
        both = Result.objects.filter(run__in=[base, run], version__case__case_id__in=list(page))
        note_shown(request, both.values_list("trace", flat=True))
        context |= {"comparison": comparison, "page": page, "cases": cases}
    return render(request, "runs/compare.html", context)
