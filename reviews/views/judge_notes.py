"""Improving the judge on one dimension: read its disagreements, write notes, try them, and adopt them."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.messages import UserError
from evalhub.core.records.rubric import Dimension
from evalhub.models import Role, Run
from reviews import notes_trials
from reviews.blindness import note_shown
from reviews.disagreements import draft_notes, read_disagreements
from reviews.forms import JudgeNotesForm
from reviews.judges import FEWEST_TO_COMPARE
from reviews.models import NotesTrial


@project_view(Role.LEAD)
def improve_judge(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    dimension = notes_trials.dimension_named(run.config, request.GET.get("dimension", run.config.dimensions[0].name))
    if dimension is None:
        raise Http404
    if run.source_id and NotesTrial.objects.filter(run=run).exists():  # it holds only held-out answers
        return redirect(_page(request, run.source_id, dimension.name))

    trials = notes_trials.trials_of(request.project, dimension)
    trial = trials.filter(run__source=run).select_related("run").first()
    saved = _saved_notes(request, run, dimension.name)
    form = JudgeNotesForm(posted(request), initial={"notes": trial.notes if trial else saved})
    if form.is_valid():
        if "draft" in request.POST:
            form = _drafted(request, form, run, dimension)
        else:
            with user_errors_on(form):
                notes_trials.start_trial(run, dimension, form.cleaned_data["notes"])
                return redirect(_page(request, run.pk, dimension.name))

    reading = read_disagreements(run, dimension)
    note_shown(request, [each.result.trace_id for each in reading.disagreements])
    context: dict[str, Any] = {
        "run": run,
        "dimension": dimension,
        "reading": reading,
        "held_out": len(notes_trials.held_out_answers(run, dimension)),
        "needed": FEWEST_TO_COMPARE,
        "form": form,
        "saved": saved,
        "owner": notes_trials.owner_of(run, request.project.config),
        "trial": trial,
        "tries": trials.count(),
    }
    if trial and trial.run.status == Run.Status.FINISHED:
        context["outcome"] = outcome = notes_trials.outcome_of(trial, run, dimension)
        note_shown(request, [each.trace for each in outcome.changed])
    return render(request, "reviews/improve_judge.html", context)


@require_POST
@project_view(Role.LEAD)
@locked
def adopt_notes(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    trial = get_object_or_404(NotesTrial, run=run)
    with user_errors_on(request):
        check_version(request, _saved_notes(request, run, trial.dimension))
        rescored = notes_trials.adopt(trial, request.project)
        messages.success(request, _("The notes are saved. The judges read them from the next run on."))
        for baseline in rescored:
            text = _("The baseline is being rescored as %(run)s. That run becomes the new baseline when it finishes.")
            messages.success(request, text % {"run": baseline})
    return redirect(_page(request, run.pk if run.source_id is None else run.source_id, trial.dimension))


def _drafted(request: ProjectRequest, form: JudgeNotesForm, run: Run, dimension: Dimension) -> JudgeNotesForm:
    """A draft that quotes a customer is shown with its error, so that the lead can mend it. No trial accepts it."""
    try:
        notes = draft_notes(run, dimension, form.cleaned_data["notes"])
    except UserError as error:
        form.add_error(None, str(error))
        return form
    messages.info(request, _("The judge wrote this draft. Check it, then try it."))
    drafted = JudgeNotesForm({"notes": notes})
    with user_errors_on(drafted):
        notes_trials.check_notes(run, notes)
    return drafted


def _saved_notes(request: ProjectRequest, run: Run, name: str) -> str:
    dimension = notes_trials.dimension_named(notes_trials.settings_for(run, request.project.config), name)
    return dimension.judge_notes if dimension else ""


def _page(request: ProjectRequest, run_id: int, dimension: str) -> str:
    path = reverse("reviews:improve_judge", args=[request.project.slug, run_id])
    return f"{path}?{urlencode({'dimension': dimension})}"
