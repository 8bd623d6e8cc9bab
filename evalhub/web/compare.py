from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from evalhub.models import Result, Role, Run
from evalhub.services.access import ProjectRequest, project_view
from evalhub.services.comparing import compare_runs, diffs_of
from evalhub.services.gating import pinned_baseline
from evalhub.services.pages import page_of
from reviews.blindness import note_shown

OFFERED = 100
CASES_A_PAGE = 20


@project_view(Role.LEAD)
def compare(request: ProjectRequest, pk: int) -> HttpResponse:
    comparable = request.project.runs.loaded().exclude(suite=None)  # live traffic shares no case with any run
    run = get_object_or_404(comparable, pk=pk)
    chosen = request.GET.get("base", "")
    base = get_object_or_404(comparable, pk=int(chosen)) if chosen.isdecimal() else _natural_baseline(run)
    others = comparable.exclude(kind=Run.Kind.WATCH)
    offered = others.exclude(pk__in=[run.pk, base.pk if base else run.pk]).only("name", "project")
    context: dict[str, Any] = {"run": run, "base": base, "others": offered.order_by("-created_at")[:OFFERED]}
    if base:
        comparison, changed = compare_runs(base, run)
        if run.partial:  # what it never held has not gone
            held = set(run.results.values_list("version__case__case_id", flat=True))
            changed = [case_id for case_id in changed if case_id in held]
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


def _natural_baseline(run: Run) -> Run | None:
    earlier = run.project.runs.on_trend().filter(suite=run.suite, created_at__lt=run.created_at)
    base = pinned_baseline(run) or earlier.order_by("-created_at").first()
    if base and base.scorecard_id != run.scorecard_id:
        base = (
            base.rescores.loaded().filter(kind=Run.Kind.RESCORE, partial=False, scorecard=run.scorecard_id).last()
            or base
        )
    return run.source or base
