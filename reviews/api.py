from typing import Any, Literal

from django.db.models import Q
from django.http import StreamingHttpResponse
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile

from evalhub.common.access import ApiRequest, run_or_404
from evalhub.common.endpoints import Overlay, UploadedOverlay
from evalhub.common.files import rows_as_upload, upload_of
from evalhub.core.messages import UserError
from reviews.exclusions import exclude, find_reviewer, include
from reviews.importing import RatingImport, import_ratings
from reviews.models import MAX_SEED, ReviewBatch
from reviews.report import AgreementReport, report_on
from reviews.sampling import ask_for_missing, draw_sample
from reviews.sheets import sheet_for

router = Router(tags=["reviews"])


class SampleRequest(Overlay):
    budget: int | None = Field(None, ge=0)
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    missing: bool = Field(False, description="Ask only for the dimensions that earlier ratings lack. Takes no budget.")


class SampledItem(Schema):
    case_id: str
    trial: int
    stratum: str
    probability: float


class Sample(Schema):
    seed: int
    items: list[SampledItem]


class NewRatings(Overlay):
    ratings: list[dict[str, Any]]


class Reviewer(Schema):
    reviewer: str


class ReviewerState(Reviewer):
    excluded: bool


class SheetRequest(Schema):
    reviewer: str
    format: Literal["csv", "xlsx"] = "xlsx"
    limit: int | None = Field(None, ge=1, le=1_000_000)


@router.post("/runs/{int:run_id}/sample", response=Sample)
def sample_run(request: ApiRequest, run_id: int, body: SampleRequest) -> dict[str, Any]:
    """Take a sample for review. This closes the suite's open batch, whose ratings are kept."""
    settings = request.auth.config.overlaid(body.config).human_review
    run = run_or_404(request.auth, run_id)
    if body.missing and (body.budget, body.seed) != (None, None):
        raise UserError("review.missing_alone")
    batch = (
        ask_for_missing(run, settings)
        if body.missing
        else draw_sample(run, budget=body.budget, seed=body.seed, settings=settings)
    )
    members = batch.members.values_list("item__label", "item__trial", "stratum", "probability")
    return {"seed": batch.seed, "items": [dict(zip(SampledItem.model_fields, row, strict=True)) for row in members]}


@router.post("/runs/{int:run_id}/sheet")
def make_sheet(request: ApiRequest, run_id: int, body: SheetRequest) -> StreamingHttpResponse:
    """Get a blind rating sheet for the run's latest sample or calibration round, and reserve its items for a week."""
    run = run_or_404(request.auth, run_id)
    in_round = Q(round__rubric=run.rubric_id, closed_at=None, members__item__trace__results__run=run)
    batch = request.auth.review_batches.filter(Q(run=run) | Q(pk__in=ReviewBatch.objects.filter(in_round))).last()
    if batch is None:
        raise UserError("review.no_sample", name=run.name)
    return sheet_for(batch, body.reviewer, body.format, body.limit)


@router.post("/runs/{int:run_id}/ratings", response=RatingImport)
def add_ratings(request: ApiRequest, run_id: int, body: NewRatings) -> RatingImport:
    """Import ratings. Each has `case_id`, `trial`, `reviewer`, a level for every dimension, and `note`.

    If any row is invalid, nothing is imported.
    """
    settings = request.auth.config.overlaid(body.config).human_review
    return import_ratings(run_or_404(request.auth, run_id), rows_as_upload("ratings", body.ratings), settings)


@router.post("/runs/{int:run_id}/ratings/upload", response=RatingImport)
def upload_ratings(
    request: ApiRequest, run_id: int, form: Form[UploadedOverlay], file: File[UploadedFile]
) -> RatingImport:
    """Import ratings from an uploaded file."""
    config = request.auth.config.overlaid(form.config)
    upload = upload_of(file, form.encoding, config.region)
    return import_ratings(run_or_404(request.auth, run_id), upload, config.human_review)


@router.get("/runs/{int:run_id}/agreement", response=AgreementReport)
def show_agreement(
    request: ApiRequest, run_id: int, threshold: float | None = Query(None, ge=0, le=1)
) -> AgreementReport:
    """Get the agreement between reviewers, the judges' agreement with them, and the human-corrected estimate."""
    threshold = request.auth.config.human_review.kappa_threshold if threshold is None else threshold
    return report_on(run_or_404(request.auth, run_id), threshold)


@router.post("/reviewers/exclude", response=ReviewerState)
def exclude_reviewer(request: ApiRequest, body: Reviewer) -> ReviewerState:
    """Leave a person's ratings and preferences out of every figure. Nothing is deleted."""
    exclude(request.auth, reviewer := find_reviewer(request.auth, body.reviewer))
    return ReviewerState(reviewer=reviewer.username, excluded=True)


@router.post("/reviewers/include", response=ReviewerState)
def include_reviewer(request: ApiRequest, body: Reviewer) -> ReviewerState:
    """Take a person's ratings and preferences back into the figures."""
    include(request.auth, reviewer := find_reviewer(request.auth, body.reviewer))
    return ReviewerState(reviewer=reviewer.username, excluded=False)
