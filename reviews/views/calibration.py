"""A calibration round, which reviewers may read and a lead concludes."""

from typing import Any

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.messages import UserError
from evalhub.models import Role, Rubric
from reviews import calibration
from reviews.blindness import note_shown
from reviews.forms import RatingImportForm, RoundCriterionForm
from reviews.importing import import_round_ratings
from reviews.models import CalibrationRound, Rating, ReviewItem
from reviews.views.agreement import rows_of
from reviews.views.batches import announce_import


@require_POST
@project_view(Role.LEAD)
def open_round(request: ProjectRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(request.project.rubrics, pk=pk)
    with user_errors_on(request):
        return redirect(calibration.open_round(rubric))
    return redirect("reviews:rubric_agreement", request.project.slug, pk)


@project_view(Role.REVIEWER)
def read_round(request: ProjectRequest, pk: int) -> HttpResponse:
    round = get_object_or_404(request.project.calibration_rounds, pk=pk)
    return render(request, "reviews/round.html", _discussion(request, round))


@project_view(Role.LEAD)
@locked
def lead_round(request: ProjectRequest, pk: int) -> HttpResponse:
    round = get_object_or_404(request.project.calibration_rounds, pk=pk)
    if action := request.POST.get("action"):
        with user_errors_on(request):
            check_version(request, _stage(round))
            return _act(request, round, action)
        return redirect(round)

    # After the round has its rubric, a page from before still gets its typed text back.
    is_editing = round.new_rubric is None or request.method == "POST"
    criteria = [d.criterion for d in calibration.settings_behind(round).dimensions] if is_editing else []
    shown = [criterion for criterion in criteria if criterion.name in round.dimensions]
    forms = [RoundCriterionForm(each, posted(request), prefix=_prefix(round, each.name)) for each in shown]
    if request.method == "POST" and all(form.is_valid() for form in forms):
        with user_errors_on(request):
            calibration.revise_rubric(round, [form.criterion() for form in forms])
            messages.success(
                request, _("The new rubric is now in use. The items of this calibration round are in the review queue.")
            )
            return redirect(round)
        round.refresh_from_db()

    context = _discussion(request, round) | {
        "leading": True,
        "forms": forms,
        "stage": _stage(round),
        "edited": round.new_rubric is None and criteria != round.rubric.criteria,
        "fresh_wanted": calibration.FRESH_ITEMS,
    }
    if round.new_rubric:
        context |= _outcome(round, round.new_rubric)
    else:
        context["fresh"] = calibration.count_fresh_answers(round.rubric, round)
    return render(request, "reviews/round.html", context)


@require_POST
@project_view(Role.LEAD)
def upload_ratings(request: ProjectRequest, pk: int) -> HttpResponse:
    round = get_object_or_404(request.project.calibration_rounds, pk=pk)
    form = RatingImportForm(request.POST, request.FILES)
    if form.is_valid():
        with user_errors_on(form):
            announce_import(request, import_round_ratings(round, form.upload(request.project)))
            return redirect(round)
    return render(request, "reviews/import.html", {"round": round, "import_form": form})


def _act(request: ProjectRequest, round: CalibrationRound, action: str) -> HttpResponse:
    if action == "cancel":
        calibration.cancel(round)
        messages.success(request, _("The calibration round is cancelled."))
        return redirect("reviews:rubric_agreement", request.project.slug, round.rubric_id)
    if action == "add" and _stage(round) == "rating" and not calibration.add_fresh_answers(round):
        raise UserError("review.no_fresh_answers")
    return redirect(round)


def _stage(round: CalibrationRound) -> str:
    if round.batch is None:
        return "discussing"
    return "closed" if round.is_closed else "rating"


def _prefix(round: CalibrationRound, name: str) -> str:
    """By its place in the round's rubric, which no edit under Settings can move."""
    return f"d{[criterion.name for criterion in round.rubric.criteria].index(name)}"


def _outcome(round: CalibrationRound, new_rubric: Rubric) -> dict[str, Any]:
    # Ratings made under the old anchors after the round began must not move the figure that it is judged against.
    before = {row.name: row for row in rows_of(round.project, round.rubric, own_only=True, until=round.created_at)}
    after = [row for row in rows_of(round.project, new_rubric, own_only=True) if row.name in round.dimensions]
    items = ReviewItem.objects.filter(memberships__batch=round.batch_id).select_related("project")
    fresh = calibration.fresh_items(round).count()
    is_short = fresh < calibration.FRESH_ITEMS and not round.is_closed
    return {
        "changes": [(before[row.name], row) for row in after],
        "fresh": fresh if is_short else None,
        "available": calibration.count_fresh_answers(round.rubric, round) if is_short else 0,
        "to_adjudicate": items.to_adjudicate().defer("project__config").order_by("pk"),
        "baselines": round.baselines_to_pin.all(),
    }


def _discussion(request: ProjectRequest, round: CalibrationRound) -> dict[str, Any]:
    given = Prefetch("ratings", Rating.objects.counted().select_related("reviewer"))
    items = (
        round.items.select_related("trace", "version", "rubric", "ruling__lead")
        .prefetch_related("run", given)
        .order_by("pk")
    )
    note_shown(request, [item.trace_id for item in items])
    discussed = [criterion for criterion in round.rubric.criteria if criterion.name in round.dimensions]
    return {"round": round, "items": items, "discussed": discussed, "rubric": round.new_rubric or round.rubric}
