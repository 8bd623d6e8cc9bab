"""The lead's pages for drawing samples and running batches."""

import re

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.conflicts import lock_project
from evalhub.common.pages import page_of, posted, user_errors_on
from evalhub.core.messages import message, some_of
from evalhub.core.stats.estimate import estimate
from evalhub.models import Role, User
from reviews import items
from reviews.assignment import State, reassign, skipped_by_all
from reviews.batches import close_batch, lacks_reviewers, participants_in, with_progress
from reviews.blindness import note_shown, withheld_in
from reviews.budgets import ASSUMED_SECONDS, offers_for, seconds_per_rating
from reviews.estimates import Evidence
from reviews.forms import NamingForm, RatingImportForm, ReassignForm, SampleForm, SheetForm
from reviews.importing import RatingImport, import_ratings
from reviews.models import Assignment, ReviewItem
from reviews.sampling import ask_for_missing, draw_sample, open_batch_for
from reviews.sheets import sheet_for

MOST_LISTED = 20


@project_view(Role.LEAD)
def batches(request: ProjectRequest) -> HttpResponse:
    project = request.project
    ours = ReviewItem.objects.filter(project=project).order_by("pk")
    skips = Assignment.objects.exclude(state=State.HELD).select_related("reviewer")
    skipped = skipped_by_all(project).order_by("pk").prefetch_related(Prefetch("assignments", skips, "skips"))
    note_shown(request, [item.trace_id for item in skipped if any(skip.note for skip in item.skips)])
    context = {
        "skipped": skipped,
        "waiting": ours.waiting().count() + project.answer_pairs.waiting().count(),
        "begun": list(ours.begun().values_list("pk", flat=True)),
        "short_handed": lacks_reviewers(project),
        "to_adjudicate": ours.to_adjudicate().count(),
        "splits": ours.to_adjudicate()[:MOST_LISTED],
        "case_wrong": ours.case_wrong(),
        "dropped": ours.dropped().order_by("-changed_at")[:MOST_LISTED],
        "withheld": withheld_in(ours),
        "page": page_of(request, with_progress(project.review_batches.all()).order_by("-pk"), MOST_LISTED),
        "latest_run": project.runs.on_trend().order_by("created_at").last(),
    }
    return render(request, "reviews/batches.html", context)


@require_POST
@project_view(Role.LEAD)
def stop_waiting(request: ProjectRequest) -> HttpResponse:
    """Only for the items that the page counted. People go on rating while it is open."""
    begun = ReviewItem.objects.filter(project=request.project).begun()
    if "items" in request.POST:
        begun = begun.filter(pk__in=[pk for pk in request.POST["items"].split() if re.fullmatch(r"[0-9]{1,18}", pk)])
    items.stop_waiting(request.project, begun)
    return redirect("reviews:batches", request.project.slug)


@project_view(Role.LEAD)
def sample(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    form = SampleForm(request.project, posted(request))
    if form.is_valid():
        with user_errors_on(form):
            budget, seed = form.cleaned_data["budget"], form.cleaned_data["seed"]
            batch = ask_for_missing(run) if "missing" in request.POST else draw_sample(run, budget=budget, seed=seed)
            if reviewers := form.cleaned_data["reviewers"]:
                batch.reviewers.set(reviewers)
            return redirect(batch)
    evidence = Evidence(run)
    context = {
        "run": run,
        "form": form,
        "estimate": estimate(evidence.observations()),
        "unfinished": evidence.unfinished(),
        "offers": list(offers_for(evidence)),
        "assumed_seconds": None if seconds_per_rating(request.project) else ASSUMED_SECONDS,
        "open_batch": open_batch_for(run),
        "round": request.project.calibration_rounds.filter(rubric=run.rubric_id, batch__closed_at=None).last(),
        "import_form": RatingImportForm(),
    }
    return render(request, "reviews/sample.html", context)


@require_POST
@project_view(Role.LEAD)
def upload_ratings(request: ProjectRequest, pk: int) -> HttpResponse:
    run, form = run_or_404(request.project, pk), RatingImportForm(request.POST, request.FILES)
    if form.is_valid():
        with user_errors_on(form):
            announce_import(request, import_ratings(run, form.upload(request.project)))
            return redirect("reviews:run_agreement", request.project.slug, run.pk)
    return render(request, "reviews/import.html", {"run": run, "import_form": form})


def announce_import(request: ProjectRequest, counts: RatingImport) -> None:
    text = _("Rows: %(new)s new, %(changed)s changed, %(unchanged)s unchanged, %(blank)s not yet rated.")
    messages.success(request, text % vars(counts))
    if lines := list(map(str, counts.outdated_lines)):
        messages.warning(request, str(message("ratings.outdated", lines=some_of(lines, 20))))
    for note in counts.notes:
        messages.warning(request, note)


@project_view(Role.LEAD)
def batch(request: ProjectRequest, pk: int) -> HttpResponseBase:
    project = request.project
    batch = get_object_or_404(with_progress(project.review_batches.all()), pk=pk)
    participants, min_reviewers = participants_in(batch), project.config.human_review.min_reviewers
    sent = {request.POST.get("action"): request.POST}  # only the form whose button was pressed is bound
    naming = NamingForm(project, sent.get("name"), initial={"reviewers": batch.reviewers.all()})
    moving = ReassignForm(
        project, User.objects.filter(pk__in=[each.user.pk for each in participants]), sent.get("reassign")
    )
    sheet = SheetForm(sent.get("sheet"))

    if sheet.is_valid():
        with user_errors_on(sheet):
            return sheet_for(batch, **sheet.cleaned_data)
    if "name" in sent:
        with transaction.atomic():  # not the whole view: writing a large sheet must not hold the lock
            lock_project(project.pk)
            if naming.is_valid():
                batch.reviewers.set(naming.cleaned_data["reviewers"])
                return redirect(batch)
    if moving.is_valid():
        reassign(batch, **moving.cleaned_data)
        return redirect(batch)
    if "more" in sent:
        items.ask_for_more(batch, min_reviewers)
        return redirect(batch)
    if "close" in sent:
        close_batch(batch)
        return redirect(batch)

    skips = Assignment.objects.exclude(state=State.HELD)
    strata = batch.members.values("stratum").annotate(size=Count("pk"), rated=Count("pk", filter=Q(item__rated__gt=0)))
    context = {
        "batch": batch,
        "participants": participants,
        "strata": strata.order_by("stratum"),
        "too_few_named": 0 < batch.reviewers.count() < min_reviewers,
        "min_reviewers": min_reviewers,
        "short": items.short_of(batch, min_reviewers).count(),
        "skipped": ReviewItem.objects.filter(memberships__batch=batch, pk__in=skips.values("item")).order_by("pk"),
        "naming": naming,
        "moving": moving,
        "sheet": sheet,
        "import_form": RatingImportForm(),
    }
    return render(request, "reviews/batch.html", context)
