from typing import TYPE_CHECKING, Any, Literal

from django.http import StreamingHttpResponse
from ninja import Field, File, Form, Router, Schema, UploadedFile

from evalhub.formats.messages import Refusal
from evalhub.models import Run
from evalhub.services.access import ApiRequest, run_or_404
from evalhub.services.endpoints import Overlay, UploadedOverlay
from evalhub.services.files import rows_as_upload, upload_of
from evalhub.stats.estimate import estimate, shortfall
from reviews.agreement import agreement_of
from reviews.estimates import Evidence
from reviews.importing import RatingImport, import_ratings
from reviews.judges import alignment_of, compare
from reviews.models import MAX_SEED, Rating, ReviewItem
from reviews.sampling import draw_sample
from reviews.sheets import sheet_for

if TYPE_CHECKING:
    from evalhub.stats.agreement import Agreement
    from evalhub.stats.bootstrap import Statistic
    from evalhub.stats.calibration import Alignment

router = Router(tags=["reviews"])


class SampleRequest(Overlay):
    budget: int | None = Field(None, ge=0)
    seed: int | None = Field(None, ge=0, le=MAX_SEED)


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


class SheetRequest(Schema):
    reviewer: str
    format: Literal["csv", "xlsx"] = "xlsx"
    limit: int | None = Field(None, ge=1, le=1_000_000)


@router.post("/runs/{int:run_id}/sample", response=Sample)
def sample_run(request: ApiRequest, run_id: int, body: SampleRequest) -> dict[str, Any]:
    """Draw the review sample. It takes the place of the suite's open batch, whose ratings stay."""
    settings = request.auth.config.overlaid(body.config).human_review
    batch = draw_sample(run_or_404(request.auth, run_id), budget=body.budget, seed=body.seed, settings=settings)
    members = batch.members.values_list("item__label", "item__trial", "stratum", "probability")
    return {"seed": batch.seed, "items": [dict(zip(SampledItem.model_fields, row, strict=True)) for row in members]}


@router.post("/runs/{int:run_id}/sheet")
def make_sheet(request: ApiRequest, run_id: int, body: SheetRequest) -> StreamingHttpResponse:
    """A blind sheet of the run's latest sample. Its items are reserved for the reviewer for a week."""
    run = run_or_404(request.auth, run_id)
    batch = run.review_batches.order_by("pk").last()
    if batch is None:
        raise Refusal("review.no_sample", name=run.name)
    return sheet_for(batch, body.reviewer, body.format, body.limit)


@router.post("/runs/{int:run_id}/ratings", response=RatingImport)
def add_ratings(request: ApiRequest, run_id: int, body: NewRatings) -> RatingImport:
    """Each has `case_id`, `trial`, `reviewer`, a level for every dimension, and `note`. One bad row refuses all."""
    settings = request.auth.config.overlaid(body.config).human_review
    return import_ratings(run_or_404(request.auth, run_id), rows_as_upload("ratings", body.ratings), settings)


@router.post("/runs/{int:run_id}/ratings/upload", response=RatingImport)
def upload_ratings(
    request: ApiRequest, run_id: int, form: Form[UploadedOverlay], file: File[UploadedFile]
) -> RatingImport:
    """The same, from a file."""
    settings = request.auth.config.overlaid(form.config).human_review
    return import_ratings(run_or_404(request.auth, run_id), upload_of(file), settings)


@router.get("/runs/{int:run_id}/agreement")
def show_agreement(request: ApiRequest, run_id: int, threshold: float | None = None) -> dict[str, Any]:
    """Reviewers against each other, the judges against them, and the human-corrected estimate."""
    run = run_or_404(request.auth, run_id)
    threshold = request.auth.config.human_review.kappa_threshold if threshold is None else threshold
    alignment = alignment_of(run)
    return {
        "kappa_threshold": threshold,
        "dimensions": {
            name: _agreement(found, threshold) | {"judge": _judge(alignment.dimensions[name] if alignment else None)}
            for name, found in agreement_of(run.rubric, run).items()
        },
        "judge": _judge(alignment.overall if alignment else None),
        "source": _source(run),
        **_estimate(run),
        "withheld": Rating.objects.filter(item__in=ReviewItem.objects.of_run(run).incomplete()).count(),
    }


def _figures(**figures: "Statistic | None") -> dict[str, Any]:
    values = {name: figure and figure.value for name, figure in figures.items()}
    return values | {f"{name}_ci": figure and figure.interval for name, figure in figures.items()}


def _agreement(found: "Agreement", threshold: float) -> dict[str, Any]:
    return {
        "n": found.n,
        "standing": found.standing(threshold),
        **_figures(weighted_kappa=found.weighted_kappa, fleiss=found.fleiss, alpha=found.alpha, raw=found.raw),
        "pairs": [
            {"a": pair.a, "b": pair.b, "n": pair.n, "raw": pair.raw, "confusion": pair.confusion}
            | _figures(kappa=pair.kappa, weighted_kappa=pair.weighted_kappa)
            for pair in found.pairs
        ],
    }


def _judge(found: "Alignment | None") -> dict[str, Any]:
    return {"n": found.arbitrated.n if found else 0} | _figures(
        weighted_kappa=found.arbitrated if found else None,
        calibrated_weighted_kappa=found.calibrated if found else None,
        primary_weighted_kappa=found.primary if found else None,
        people_weighted_kappa=found.people if found else None,
    )


def _source(run: Run) -> dict[str, Any] | None:
    """For a rescored run: its judges and its source's, on the same answers."""
    rival = compare(run, run.source) if run.source and run.source.rubric_id == run.rubric_id else None
    return {"run": rival.run.name, "before": _judge(rival.theirs), "after": _judge(rival.ours)} if rival else None


def _estimate(run: Run) -> dict[str, Any]:
    observations = Evidence(run).observations()
    found = estimate(observations)
    return {
        "estimate": found
        and {
            "score": {"value": found.score.value, "ci": found.score.interval},
            "pass_rate": {"value": found.pass_rate.value, "ci": found.pass_rate.interval},
            "rated": found.rated,
            "total": found.total,
        },
        "ratings_needed": shortfall(observations),
    }
