"""Practice in the workbench. Like the rest of it, nothing here reads a result or another reviewer's rating."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked
from evalhub.models import Role
from reviews.blindness import note_shown
from reviews.forms import LevelsForm
from reviews.practice import Exercise, next_exercise
from reviews.views.headers import FRAGMENT_HEADER, OUTBOX_HEADER


def exercise_page(
    request: ProjectRequest, exercise: Exercise | None, status: int = 200, **context: Any
) -> HttpResponse:
    if exercise:
        item = exercise.item
        context.setdefault("form", LevelsForm(item, only=exercise.questions))
        context |= {"item": item, "owner": f"{request.user.pk}:practice:{item.pk}"}
    panel = "reviews/practice.html"
    template = panel if FRAGMENT_HEADER in request.headers else "reviews/rate.html"
    return render(request, template, context | {"exercise": exercise, "panel": panel}, status=status)


@never_cache
@require_POST
@project_view(Role.REVIEWER)
@locked
def practise(request: ProjectRequest, pk: int) -> HttpResponse:
    """Only the item that is due, or a reviewer could read any ruling."""
    item = get_object_or_404(request.project.review_items, pk=pk)
    if OUTBOX_HEADER in request.headers:  # nobody would see the ruling, so the item comes again
        return HttpResponse(status=204)
    exercise = next_exercise(request.project, request.user)
    if exercise is None or exercise.item != item:
        return exercise_page(request, exercise)
    form = LevelsForm(item, request.POST, only=exercise.questions)
    if not form.is_valid():
        return exercise_page(request, exercise, status=400, form=form)
    item.practices.create(reviewer=request.user)
    note_shown(request, [item.trace_id])
    given, ruled = form.levels(), item.ruling.levels
    rows = [(each, *(each.criterion.levels[by[each.key] - 1] for by in (given, ruled))) for each in exercise.questions]
    return exercise_page(request, exercise, rows=rows, same=sum(own == ruling for _, own, ruling in rows))
