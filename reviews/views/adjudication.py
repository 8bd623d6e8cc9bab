"""One item as a lead sees it: to rule on a split, or to answer the reviewers who skipped it."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.models import Result, Role
from reviews import items, ratings
from reviews.assignment import State
from reviews.blindness import note_shown
from reviews.earlier_ratings import carried_levels
from reviews.forms import LevelsForm
from reviews.models import ReviewItem, Ruling


@project_view(Role.LEAD)
@locked
def item(request: ProjectRequest, pk: int) -> HttpResponse:
    ours = ReviewItem.objects.filter(project=request.project)
    item = get_object_or_404(ours.whole(), pk=pk)
    ruling = Ruling.objects.filter(item=item).select_related("lead").first()
    form = LevelsForm(item, posted(request), given=ruling)
    if form.is_valid():
        with user_errors_on(form):
            check_version(request, ruling and ruling.created_at)
            ratings.adjudicate(item, request.user, form.levels(), form.cleaned_data["note"])
            messages.success(request, _("Your ruling on %(case)s was saved.") % {"case": item.label})
            following = ours.to_adjudicate().order_by("pk").first()
            return redirect(following) if following else redirect("reviews:batches", request.project.slug)

    skips = list(item.assignments.exclude(state=State.HELD).select_related("reviewer"))
    context: dict[str, Any] = {"item": item, "form": form, "ruling": ruling, "skips": skips}
    context["ruled_at"] = ruling and ruling.created_at
    if item.is_complete:
        result = item.run.results.filter(trace=item.trace_id).first()
        given = item.ratings.counted().select_related("reviewer")
        carried = carried_levels(item.rubric, [item.trace_id]).get(item.trace_id, {})
        runs = item.rubric.runs.filter(results__trace=item.trace_id)
        context |= {
            "in_no_run": not (runs.exists() or ratings.predecessor_of(item)),
            "ratings": [(rating, ratings.passes(item, {**carried, **rating.levels})) for rating in given],
            "problems": [(r.wrong_step, _("Marked by %(name)s") % {"name": r.reviewer}) for r in given],
            "result": result,
            "judge_calls": [call for call in result.judge_calls.exclude(role="failure") if call.attempt.marks]
            if result
            else [],
        }
    if skips or item.is_complete:
        note_shown(request, [item.trace_id])
    return render(request, "reviews/item.html", context)


@require_POST
@project_view(Role.LEAD)
@locked
def answer_flag(request: ProjectRequest, pk: int) -> HttpResponse:
    item = get_object_or_404(request.project.review_items, pk=pk)
    with user_errors_on(request):
        check_version(request, item.status)
        (items.drop if "drop" in request.POST else items.requeue)(item)
        return redirect("reviews:batches", request.project.slug)
    return redirect(item)


@require_POST
@project_view(Role.LEAD)
def queue_result(request: ProjectRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(Result.objects.filter(run__in=request.project.runs.loaded()), pk=pk)
    with user_errors_on(request):
        items.queue_by_hand(result)
        messages.success(request, _("This answer is in the review queue."))
    return redirect(result)
