"""The lead's pages for drawing samples and running batches."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.models import Role, User
from evalhub.services.access import ProjectRequest, project_view, run_or_404
from evalhub.services.files import upload_of
from evalhub.services.pages import page_of, posted, refusals_on
from evalhub.stats.estimate import estimate
from reviews import items
from reviews.assignment import reassign
from reviews.batches import close_batch, is_short_handed, participants_in, with_progress
from reviews.blindness import withheld_in
from reviews.budgets import ASSUMED_SECONDS, offers_for, pace_of
from reviews.estimates import Evidence
from reviews.forms import RatingImportForm, ReassignForm, ReviewersForm, SampleForm, SheetForm
from reviews.importing import import_ratings
from reviews.models import ReviewItem
from reviews.sampling import draw_sample, open_batch_for
from reviews.sheets import sheet_for

MOST_LISTED = 20


@project_view(Role.LEAD)
def batches(request: ProjectRequest) -> HttpResponse:
    project = request.project
    ours = ReviewItem.objects.filter(project=project).order_by("pk")
    context = {
        "waiting": ours.waiting().count(),
        "begun": ours.begun().count(),
        "short_handed": is_short_handed(project),
        "to_rule": ours.to_rule().count(),
        "splits": ours.to_rule()[:MOST_LISTED],
        "case_wrong": ours.case_wrong(),
        "withheld": withheld_in(ours),
        "page": page_of(request, with_progress(project.review_batches.all()).order_by("-pk"), MOST_LISTED),
        "latest_run": project.runs.on_trend().order_by("created_at").last(),
    }
    return render(request, "reviews/batches.html", context)


@require_POST
@project_view(Role.LEAD)
def stop_waiting(request: ProjectRequest) -> HttpResponse:
    items.stop_waiting(request.project, ReviewItem.objects.filter(project=request.project).begun())
    return redirect("reviews:batches", request.project.slug)


@project_view(Role.LEAD)
def sample(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    form = SampleForm(request.project, posted(request))
    if form.is_valid():
        with refusals_on(form):
            batch = draw_sample(run, budget=form.cleaned_data["budget"], seed=form.cleaned_data["seed"])
            if reviewers := form.cleaned_data["reviewers"]:
                batch.reviewers.set(reviewers)
            return redirect(batch)
    evidence = Evidence(run)
    context = {
        "run": run,
        "form": form,
        "estimate": estimate(evidence.observations()),
        "offers": list(offers_for(evidence)),
        "assumed_seconds": None if pace_of(request.project) else ASSUMED_SECONDS,
        "open_batch": open_batch_for(run),
        "import_form": RatingImportForm(),
    }
    return render(request, "reviews/sample.html", context)


@require_POST
@project_view(Role.LEAD)
def upload_ratings(request: ProjectRequest, pk: int) -> HttpResponse:
    run, form = run_or_404(request.project, pk), RatingImportForm(request.POST, request.FILES)
    if form.is_valid():
        with refusals_on(form):
            counts = import_ratings(run, upload_of(form.cleaned_data["file"]))
            text = _("Rows: %(new)s new, %(changed)s changed, %(unchanged)s unchanged, %(blank)s not yet rated.")
            messages.success(request, text % vars(counts))
            return redirect("reviews:run_agreement", request.project.slug, run.pk)
    return render(request, "reviews/import.html", {"run": run, "import_form": form})


@project_view(Role.LEAD)
def batch(request: ProjectRequest, pk: int) -> HttpResponseBase:
    project = request.project
    batch = get_object_or_404(with_progress(project.review_batches.all()), pk=pk)
    participants = participants_in(batch)
    sent = {request.POST.get("action"): request.POST}  # only the form whose button was pressed is bound
    naming = ReviewersForm(project, sent.get("name"), initial={"reviewers": batch.reviewers.all()})
    moving = ReassignForm(
        project, User.objects.filter(pk__in=[each.user.pk for each in participants]), sent.get("reassign")
    )
    sheet = SheetForm(sent.get("sheet"))

    if sheet.is_valid():
        with refusals_on(sheet):
            return sheet_for(batch, **sheet.cleaned_data)
    if naming.is_valid():
        batch.reviewers.set(naming.cleaned_data["reviewers"])
        return redirect(batch)
    if moving.is_valid():
        reassign(batch, **moving.cleaned_data)
        return redirect(batch)
    if "close" in sent:
        close_batch(batch)
        return redirect(batch)

    strata = batch.members.values("stratum").annotate(size=Count("pk"), rated=Count("pk", filter=Q(item__rated__gt=0)))
    context = {
        "batch": batch,
        "participants": participants,
        "strata": strata.order_by("stratum"),
        "too_few_named": 0 < batch.reviewers.count() < project.config.human_review.min_reviewers,
        "naming": naming,
        "moving": moving,
        "sheet": sheet,
        "import_form": RatingImportForm(),
    }
    return render(request, "reviews/batch.html", context)
