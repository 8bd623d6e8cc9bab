"""One item as a lead sees it: to rule on a split, or to answer a reviewer who says that the case is wrong."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.models import Result, Role
from evalhub.services.access import ProjectRequest, project_view
from evalhub.services.pages import posted, refusals_on
from reviews import items, ratings
from reviews.assignment import State
from reviews.blindness import note_opened
from reviews.forms import LevelsForm
from reviews.models import ReviewItem, Ruling


@project_view(Role.LEAD)
def item(request: ProjectRequest, pk: int) -> HttpResponse:
    ours = ReviewItem.objects.filter(project=request.project)
    item = get_object_or_404(ours.whole(), pk=pk)
    ruling = Ruling.objects.filter(item=item).select_related("lead").first()
    form = LevelsForm(item.rubric, posted(request), given=ruling)
    if form.is_valid():
        with refusals_on(form):
            ratings.rule(item, request.user, form.levels(), form.cleaned_data["note"])
            messages.success(request, _("Your ruling on %(case)s is stored.") % {"case": item.label})
            following = ours.to_rule().order_by("pk").first()
            return redirect(following) if following else redirect("reviews:batches", request.project.slug)

    context = {"item": item, "form": form, "ruling": ruling}
    skips = item.assignments.exclude(state=State.HELD).select_related("reviewer")
    if item.is_complete:
        result = item.run.results.filter(trace=item.trace_id).first()
        given = item.ratings.select_related("reviewer")
        context |= {
            "skips": skips,
            "ratings": [(rating, ratings.passes(item, rating.levels)) for rating in given],
            "problems": [(r.wrong_step, _("Marked by %(name)s") % {"name": r.reviewer}) for r in given],
            "result": result,
            "judge_calls": [call for call in result.judge_calls.all() if call.attempt.marks] if result else [],
        }
    elif item.status == ReviewItem.Status.CASE_WRONG:
        context["skips"] = skips.filter(state=State.CASE_WRONG)
    if "skips" in context:
        note_opened(request.user, item.answer)
    return render(request, "reviews/item.html", context)


@require_POST
@project_view(Role.LEAD)
def answer_flag(request: ProjectRequest, pk: int) -> HttpResponse:
    item = get_object_or_404(request.project.review_items, pk=pk)
    if "drop" in request.POST:
        items.stop_waiting(request.project, ReviewItem.objects.filter(pk=pk).case_wrong())
    else:
        items.put_back(item)
    return redirect("reviews:batches", request.project.slug)


@require_POST
@project_view(Role.LEAD)
def queue_result(request: ProjectRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(Result.objects.filter(run__in=request.project.runs.loaded()), pk=pk)
    with refusals_on(request):
        items.queue_by_hand(result)
        messages.success(request, _("This answer is in the review queue."))
    return redirect(result)
