from typing import Any

from ninja import File, Form, Router, Status, UploadedFile

from evalhub.common.access import ApiRequest, is_local, run_or_404
from evalhub.common.endpoints import Overlay, UploadedOverlay
from evalhub.common.files import rows_as_upload, upload_of
from reviews.api import Sample, SampleRequest
from reviews.importing import RatingImport
from reviews.models import random_seed
from reviews.side_by_side.files import import_preferences
from reviews.side_by_side.judging import ask_judge
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import draw_pairs
from reviews.side_by_side.summary import Choices, SideBySide

router = Router(tags=["side by side"])

PATH = "/runs/{int:run_id}/against/{int:base_id}"


class NewPreferences(Overlay):
    preferences: list[dict[str, Any]]


@router.get(PATH, response=SideBySide)
def show_side_by_side(request: ApiRequest, run_id: int, base_id: int) -> SideBySide:
    """Get how often the judge and people prefer the run's answers to the base's."""
    return Choices(_pairing(request, run_id, base_id)).summary()


@router.post(f"{PATH}/judge", response={202: SideBySide})
def judge_pairs(request: ApiRequest, run_id: int, base_id: int, body: Overlay) -> Status[SideBySide]:
    """Have the judge compare each pair in both orders. Poll the comparison until its status is no longer `running`."""
    pairing = _pairing(request, run_id, base_id)
    ask_judge(pairing, request.auth.config.overlaid(body.config), local=is_local(request))
    return Status(202, Choices(pairing).summary())


@router.post(f"{PATH}/sample", response=Sample)
def sample_pairs(request: ApiRequest, run_id: int, base_id: int, body: SampleRequest) -> dict[str, Any]:
    """Put a random sample of pairs in the Rate queue. Asking again changes only the size of the sample."""
    reviewers = request.auth.config.overlaid(body.config).human_review.min_reviewers
    seed = random_seed() if body.seed is None else body.seed
    drawn, among = draw_pairs(_pairing(request, run_id, base_id), reviewers, body.budget, seed)
    odds = {"stratum": "pair", "probability": len(drawn) / among}
    return {"seed": seed, "items": [{"case_id": pair.label, "trial": pair.trial, **odds} for pair in drawn]}


@router.post(f"{PATH}/preferences", response=RatingImport)
def add_preferences(request: ApiRequest, run_id: int, base_id: int, body: NewPreferences) -> RatingImport:
    """Import preferences. Each has `case_id`, `trial`, `reviewer`, `preferred` (`base`, `run` or `tie`) and `note`.

    If any row is invalid, nothing is imported.
    """
    return import_preferences(_pairing(request, run_id, base_id), rows_as_upload("preferences", body.preferences))


@router.post(f"{PATH}/preferences/upload", response=RatingImport)
def upload_preferences(
    request: ApiRequest, run_id: int, base_id: int, form: Form[UploadedOverlay], file: File[UploadedFile]
) -> RatingImport:
    """Import preferences from an uploaded file."""
    upload = upload_of(file, form.encoding, request.auth.config.overlaid(form.config).region)
    return import_preferences(_pairing(request, run_id, base_id), upload)


def _pairing(request: ApiRequest, run_id: int, base_id: int) -> Pairing:
    return Pairing(run_or_404(request.auth, base_id), run_or_404(request.auth, run_id))
