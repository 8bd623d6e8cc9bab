from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from evalhub.models import Role, Run
from evalhub.scoring.comparison import compare_reports
from evalhub.scoring.diff import diff_reports
from evalhub.services.access import ProjectRequest, project_view, run_or_404
from evalhub.services.gating import pinned_baseline
from evalhub.services.pages import page_of
from evalhub.services.reports import report_of

OFFERED = 100


@project_view(Role.LEAD)
def compare(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    chosen = request.GET.get("base", "")
    base = run_or_404(request.project, int(chosen)) if chosen.isdecimal() else _natural_baseline(run)
    others = request.project.runs.loaded().exclude(kind__in=[Run.Kind.LIVE, Run.Kind.WATCH])
    offered = others.exclude(pk__in=[run.pk, base.pk if base else run.pk]).only("name", "project")
    context = {"run": run, "base": base, "others": offered.order_by("-created_at")[:OFFERED]}
    if base:
        before, after = report_of(base), report_of(run)
        page = page_of(request, diff_reports(before, after), 25)
        shown = run.results.filter(version__case__case_id__in=[case.case_id for case in page])
        links = {
            (case_id, trial): pk for case_id, trial, pk in shown.values_list("version__case__case_id", "trial", "pk")
        }
        cases = [(case, links.get((case.case_id, case.trial))) for case in page]
        context |= {"comparison": compare_reports(before, after), "page": page, "cases": cases}
    return render(request, "runs/compare.html", context)


def _natural_baseline(run: Run) -> Run | None:
    earlier = run.project.runs.on_trend().filter(suite=run.suite, created_at__lt=run.created_at)
    return run.source or pinned_baseline(run) or earlier.order_by("-created_at").first()


urls = [path("runs/<int:pk>/compare/", compare, name="compare")]
