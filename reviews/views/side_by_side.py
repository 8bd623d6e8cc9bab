"""The part of the Compare page where a lead asks the judge, or people, which answers are better."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.pages import user_errors_on
from evalhub.models import Role
from reviews.forms import PairSampleForm
from reviews.models import random_seed
from reviews.side_by_side.judging import ask_judge, judge_settings, stop_judging
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import USUAL_BUDGET, draw_pairs, stop_asking
from reviews.side_by_side.summary import Choices


def card_context(request: ProjectRequest, choices: Choices) -> dict[str, Any]:
    pairing, found = choices.pairing, choices.summary()
    drawn = sum(pair.position is not None for pair in pairing.pairs)
    to_read = found.pairs - found.obvious - found.untested
    return {
        "base": pairing.base,
        "run": pairing.run,
        "side_by_side": found,
        "judged": found.pairs - found.pending,
        "to_read": to_read,
        "next_judge": judge_settings(pairing.run, request.project.config).models.primary_judge,
        "pair_sample": PairSampleForm(initial={"budget": drawn or min(USUAL_BUDGET, to_read)}),
    }


@project_view(Role.LEAD)
def side_by_side(request: ProjectRequest, pk: int, base_pk: int) -> HttpResponse:
    """A GET gives the judge's progress, until the whole page has more to show."""
    project = request.project
    pairing = Pairing(run_or_404(project, base_pk), run_or_404(project, pk))
    if request.method == "POST":
        with user_errors_on(request):
            _act(request, pairing)
    elif request.htmx:
        if not (pairing.judging and pairing.judging.is_running):
            return HttpResponseClientRefresh()
        return render(request, "reviews/pair_progress.html", card_context(request, Choices(pairing)))
    return redirect(reverse("compare", args=[project.slug, pk], query={"base": base_pk}))


def _act(request: ProjectRequest, pairing: Pairing) -> None:
    config = request.project.config
    match request.POST.get("action"):
        case "ask_judge":
            ask_judge(pairing, config)
        case "stop_judge" if pairing.judging:
            stop_judging(pairing.judging)
        case "ask_people":
            if (form := PairSampleForm(request.POST)).is_valid():
                draw_pairs(pairing, config.human_review.min_reviewers, form.cleaned_data["budget"], random_seed())
            else:
                messages.error(request, str(form.errors["budget"][0]))
        case "stop_asking":
            stop_asking(pairing.stored)
