"""Whether reviewers agree with each other, and the judges with them."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.pages import posted, user_errors_on
from evalhub.models import Project, Role, Rubric, Run
from reviews.agreement import agreement_of, current_rubric, items_under, largest_disagreements, valid_items
from reviews.blindness import note_shown
from reviews.calibration import FRESH_ITEMS, count_fresh_answers
from reviews.earlier_ratings import unchanged
from reviews.exclusions import exclude, find_reviewer, include
from reviews.forms import JudgeForm
from reviews.judges import alignment_of, checked_passes, comparable_runs, compare, try_judges
from reviews.models import Rating
from reviews.reviewers import reviewer_rows, side_by_side_rows

if TYPE_CHECKING:
    from evalhub.core.stats.agreement import Agreement

MOST_COMPARED = 5
MOST_LISTED = 50


@dataclass(frozen=True)
class DimensionRow:
    name: str
    found: "Agreement"
    status: str
    labels: list[int | str]


@project_view(Role.LEAD)
def agreement(request: ProjectRequest, pk: int | None = None) -> HttpResponse:
    project = request.project
    rated = project.rubrics.filter(Exists(Rating.objects.filter(item__rubric=OuterRef("pk"))))
    rubrics, current = list(rated.order_by("-pk")), current_rubric(project)
    if current and current not in rubrics and any(unchanged(earlier, current) for earlier in rubrics):
        rubrics.insert(0, current)
    comparing = {"comparing": side_by_side_rows(project)}
    if pk is not None:
        rubric = get_object_or_404(project.rubrics, pk=pk)
    elif rubrics:
        rubric = current if current and current in rubrics else rubrics[0]
    else:
        return render(request, "reviews/agreement.html", comparing)
    asked = valid_items(rubric).values("run")
    reworded = Q(source__in=asked, kind=Run.Kind.RESCORE, partial=False) & ~Q(source__rubric=rubric)
    runs = project.runs.filter(Q(pk__in=asked) | reworded, rubric=rubric).defer("config").order_by("-created_at")[:10]
    context = _reviewers(project, rubric) | comparing | {"rubrics": rubrics, "current": current, "runs": runs}
    return render(request, "reviews/agreement.html", context | {"judged": runs and _judges(runs[0])})


@project_view(Role.LEAD)
def run_agreement(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    context = _reviewers(request.project, run.rubric, run) | {"run": run, "judged": _judges(run)}
    return render(request, "reviews/agreement.html", context)


@require_POST
@project_view(Role.LEAD)
def exclusion(request: ProjectRequest) -> HttpResponse:
    project, action, run_id = request.project, request.POST.get("action"), request.POST.get("run", "")
    with user_errors_on(request):
        reviewer = find_reviewer(project, request.POST.get("reviewer", ""))
        if action == "exclude":
            exclude(project, reviewer)
            messages.success(request, _("The ratings of %(name)s are left out of every figure.") % {"name": reviewer})
        elif action == "include":
            include(project, reviewer)
            messages.success(request, _("The ratings of %(name)s count again.") % {"name": reviewer})
    if run_id.isascii() and run_id.isdecimal():
        return redirect("reviews:run_agreement", project.slug, run_id)
    return redirect("reviews:agreement", project.slug)


@project_view(Role.LEAD)
def judges(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    form = JudgeForm(posted(request), initial=run.config.models.model_dump())
    if form.is_valid():
        with user_errors_on(form):
            rescored = try_judges(run, run.config.overlaid({"models": form.cleaned_data}))
            messages.success(request, _("The run %(name)s is scoring the rated answers.") % {"name": rescored})
            return redirect(request.path)

    others = list(comparable_runs(run)[:MOST_COMPARED])
    checked = checked_passes(run)
    missed = [each for each in checked if not each.upheld]
    note_shown(request, [each.item.trace_id for each in missed[:MOST_LISTED]])
    context = {
        "run": run,
        "judged": _judges(run),
        "comparisons": [comparison for other in others if not other.is_running and (comparison := compare(run, other))],
        "scoring": [other for other in others if other.status != Run.Status.FINISHED],
        "checked_count": len(checked),
        "missed_count": len(missed),
        "missed": missed[:MOST_LISTED],
        "form": form,
    }
    return render(request, "reviews/judges.html", context)


def rows_of(
    project: Project, rubric: Rubric, run: Run | None = None, until: datetime | None = None, *, own_only: bool = False
) -> list[DimensionRow]:
    threshold, measured = (
        project.config.human_review.kappa_threshold,
        agreement_of(rubric, run, until, own_only=own_only),
    )
    labels = {criterion.name: [level.label for level in criterion.levels] for criterion in rubric.criteria}
    return [DimensionRow(name, found, found.status(threshold), labels[name]) for name, found in measured.items()]


def _reviewers(project: Project, rubric: Rubric, run: Run | None = None) -> dict[str, Any]:
    rows, items = rows_of(project, rubric, run), items_under(rubric, run)
    below = [row.name for row in rows if row.status == "below"]
    round = project.calibration_rounds.filter(rubric=rubric).select_related("batch").defer("batch__frame").last()
    argued = largest_disagreements(items, [c for c in rubric.criteria if c.name in below] or rubric.criteria)
    offers_round = bool(below and argued) and (round is None or round.is_closed)
    return {
        "rubric": rubric,
        "rows": rows,
        "reviewers": reviewer_rows(rubric, run),
        "below": below,
        "undecided": [row.name for row in rows if row.status == "too_few"],
        "statuses": {row.status for row in rows},
        "n": max(row.found.n for row in rows),
        "threshold": project.config.human_review.kappa_threshold,
        "argued": argued,
        "not_blind": Rating.objects.counted().filter(item__in=items, blind=False).count(),
        "incomplete": items.incomplete().count(),
        "round": round,
        "offers_round": offers_round,
        "fresh": count_fresh_answers(rubric) if offers_round else None,
        "fresh_wanted": FRESH_ITEMS,
    }


def _judges(run: Run) -> dict[str, Any] | None:
    alignment = alignment_of(run)
    if alignment is None:
        return None
    from evalhub.core.stats.agreement import ENOUGH_TO_TELL

    threshold = run.project.config.human_review.kappa_threshold
    weak = list(alignment.weak_dimensions(threshold).items())
    return {"run": run, "alignment": alignment, "weak": weak, "threshold": threshold, "enough": ENOUGH_TO_TELL}
