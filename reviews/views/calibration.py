"""A calibration round, which reviewers may read and a lead concludes."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.models import Role
from evalhub.services.access import ProjectRequest, project_view
from evalhub.services.pages import posted, refusals_on
from reviews import calibration
from reviews.forms import CriterionForm
from reviews.judges import FEWEST_TO_COMPARE
from reviews.models import CalibrationRound, Rating
from reviews.views.agreement import rows_of


@require_POST
@project_view(Role.LEAD)
def open_round(request: ProjectRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(request.project.rubrics, pk=pk)
    with refusals_on(request):
        return redirect(calibration.open_round(rubric))
    return redirect("reviews:rubric_agreement", request.project.slug, pk)


@project_view(Role.REVIEWER)
def read_round(request: ProjectRequest, pk: int) -> HttpResponse:
    return render(
        request, "reviews/round.html", _discussion(get_object_or_404(request.project.calibration_rounds, pk=pk))
    )


@project_view(Role.LEAD)
def lead_round(request: ProjectRequest, pk: int) -> HttpResponse:
    round = get_object_or_404(request.project.calibration_rounds, pk=pk)
    data = posted(request)
    forms = [
        CriterionForm(criterion, data, prefix=f"d{place}")
        for place, criterion in enumerate(round.rubric.criteria)
        if criterion.name in round.dimensions
    ]
    if all(form.is_valid() for form in forms):
        with refusals_on(request):
            calibration.sharpen(round, [form.criterion() for form in forms])
            messages.success(request, _("The new rubric is in force, and the round’s items are in the queue."))
            return redirect(round)

    context = _discussion(round) | {"forms": None if round.new_rubric else forms}
    if round.new_rubric and round.batch:
        rows = zip(rows_of(request.project, round.rubric), rows_of(request.project, round.new_rubric), strict=True)
        context["changes"] = [(before, after) for before, after in rows if before.name in round.dimensions]
        fresh = round.batch.members.filter(stratum=calibration.FRESH).count()
        context["too_few_fresh"] = fresh < FEWEST_TO_COMPARE
        context["baselines"] = round.baselines_to_pin.all()
    return render(request, "reviews/round.html", context)


def _discussion(round: CalibrationRound) -> dict[str, object]:
    given = Prefetch("ratings", Rating.objects.select_related("reviewer"))
    items = round.items.select_related("trace", "version").prefetch_related("run", given).order_by("pk")
    return {"round": round, "items": items, "rubric": round.new_rubric or round.rubric}
