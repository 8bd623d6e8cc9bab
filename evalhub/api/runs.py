from datetime import datetime
from functools import partial
from typing import Annotated, Any

from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile
from ninja.pagination import paginate
from pydantic import AfterValidator, Json, StringConstraints

from evalhub.common.access import ApiRequest, is_local, run_or_404
from evalhub.common.endpoints import Overlay, UploadedOverlay
from evalhub.common.files import notes_on, rows_as_upload, upload_of
from evalhub.core.limits import MAX_ID_LENGTH, MAX_SCORES
from evalhub.core.messages import UserError, message
from evalhub.core.records.scores import ScorerOutput
from evalhub.core.tables.rows import Upload
from evalhub.core.values import storable
from evalhub.models import Run
from evalhub.projects.projects import suite_settings
from evalhub.runs import runs, states
from evalhub.runs.costs import CostEstimate, estimate_cost
from evalhub.runs.reports import Progress, progress_of
from evalhub.runs.scorers import ScorerInput, save_scorer_outputs, scorer_inputs

router = Router(tags=["runs"])


ScorerName = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(storable)]
Scorers = Annotated[
    dict[ScorerName, ScorerName],
    Field(max_length=MAX_SCORES, description="A digest of the source of each scorer that the caller will run."),
]


class Naming(Schema):
    name: str = ""
    suite: str = ""
    branch: str = ""
    has_fixture: bool = Field(False, description="The scorers check state that lasts only as long as a trial.")


class NewRun(Naming, Overlay):
    traces: list[dict[str, Any]]
    cases: list[dict[str, Any]] | None = None
    scorers: Scorers = {}


class UploadedRun(Naming, UploadedOverlay):
    scorers: Json[Scorers] = {}


class EstimatedRun(UploadedRun):
    trials: int = Field(1, ge=1, le=1000)


class Resuming(Overlay):
    scorers: Scorers = {}


class Rescoring(Overlay):
    name: str = ""
    scorers: Scorers | None = None  # None keeps the source's scorers and their outputs
    has_fixture: bool = False


class ScorerOutputs(Schema):
    outputs: dict[int, dict[ScorerName, ScorerOutput]] = Field(max_length=1000, description="By result id and scorer.")
    is_last: bool


class ListedRun(Schema):
    id: int
    name: str
    kind: str
    branch: str
    status: str
    created_at: datetime


class RunState(ListedRun):
    status_reason: str | None
    progress: Progress
    suite: str | None
    scorers: dict[str, str]
    has_fixture: bool

    @staticmethod
    def resolve_status_reason(run: Run) -> str | None:
        return str(run.status_reason) if run.status_reason else None

    @staticmethod
    def resolve_suite(run: Run) -> str | None:
        return run.suite.name if run.suite else None

    @staticmethod
    def resolve_progress(run: Run) -> Progress:
        return progress_of(run)


class StartedRun(ListedRun):
    status_reason: str | None
    progress: Progress
    suite: str | None
    scorers: dict[str, str]
    has_fixture: bool
    notes: list[str] = Field(description="Notes on the file: a guessed encoding, and columns that were ignored.")


@router.get("/runs", response=list[ListedRun])
@paginate
def list_runs(request: ApiRequest, name: str | None = None) -> Any:
    """List the runs, newest first. Give `name` to find the id of one run."""
    runs = request.auth.runs
    found = runs.listed() if name is None else runs.loaded().filter(name=" ".join(name.split()))
    return found.defer("config").order_by("-created_at")


@router.post("/runs", response={202: StartedRun})
def start_run(request: ApiRequest, body: NewRun) -> Status[Any]:
    """Start scoring. Poll the run until its status is no longer `running`. `config` applies only to this run."""
    cases = None if body.cases is None else rows_as_upload("cases", body.cases)
    return _start(request, body, [rows_as_upload("traces", body.traces)], cases)


@router.post("/runs/upload", response={202: StartedRun})
def upload_run(
    request: ApiRequest,
    form: Form[UploadedRun],
    traces: File[list[UploadedFile]],
    cases: File[UploadedFile | None] = None,
) -> Status[Any]:
    """The same, from files."""
    return _start(request, form, *_uploads(request, form, traces, cases))


@router.post("/runs/estimate", response=CostEstimate)
def estimate_run(
    request: ApiRequest,
    form: Form[EstimatedRun],
    traces: File[list[UploadedFile] | None] = None,
    cases: File[UploadedFile | None] = None,
) -> CostEstimate:
    """Estimate the judges' cost for these traces, or else for this number of `trials`. Nothing is stored or sent."""
    uploads, case_file = _uploads(request, form, traces or [], cases)
    return estimate_cost(
        request.auth, request.auth.config.overlaid(form.config), uploads, case_file, form.suite, form.trials
    )


@router.get("/runs/{int:run_id}", response=RunState)
def show_run(request: ApiRequest, run_id: int) -> Run:
    return run_or_404(request.auth, run_id)


@router.post("/runs/{int:run_id}/cancel", response=RunState)
def cancel_run(request: ApiRequest, run_id: int) -> Run:
    run = run_or_404(request.auth, run_id)
    states.cancel(run)
    return run


@router.post("/runs/{int:run_id}/pause", response=RunState)
def pause_run(request: ApiRequest, run_id: int) -> Run:
    run = run_or_404(request.auth, run_id)
    states.pause(run, message("run.interrupted"))
    return run


@router.post("/runs/{int:run_id}/resume", response={202: RunState})
def resume_run(request: ApiRequest, run_id: int, body: Resuming) -> Status[Run]:
    """Resume a stopped run, and retry the results whose judge call failed."""
    run = run_or_404(request.auth, run_id)
    awaits_scorers = bool(run.scorers and body.scorers)
    if awaits_scorers and body.scorers != run.scorers:
        raise UserError("scorer.changed", run=run.name)
    config = request.auth.config.overlaid(body.config).for_suite(run.suite_name)
    states.resume(run, config, local=is_local(request), awaits_scorers=awaits_scorers)
    return Status(202, run)


@router.post("/runs/{int:run_id}/rescore", response={202: RunState})
def rescore_run(request: ApiRequest, run_id: int, body: Rescoring) -> Status[Run]:
    """Score the same traces again with the current settings, as a new run."""
    source = run_or_404(request.auth, run_id)
    config = suite_settings(request.auth, request.auth.config.overlaid(body.config), source.suite_name)
    options: dict[str, Any] = {"scorers": body.scorers, "awaits_scorers": bool(body.scorers)}
    options["has_fixture"] = body.has_fixture
    return Status(202, runs.rescore(source, config, body.name, local=is_local(request), **options))


@router.get("/runs/{int:run_id}/scorer-inputs", response=list[ScorerInput])
def list_scorer_inputs(request: ApiRequest, run_id: int, after: int = Query(0, ge=0, le=2**53)) -> list[ScorerInput]:
    """The next cases and traces for the caller's scorers, after the result with this id."""
    return scorer_inputs(run_or_404(request.auth, run_id), after)


@router.post("/runs/{int:run_id}/scorer-outputs", response=RunState)
def send_scorer_outputs(request: ApiRequest, run_id: int, body: ScorerOutputs) -> Run:
    """A run with scorers waits for `is_last`, or until two minutes pass without a request."""
    run = run_or_404(request.auth, run_id)
    save_scorer_outputs(run, body.outputs, is_last=body.is_last)
    return run


def _uploads(
    request: ApiRequest, form: UploadedRun, traces: list[UploadedFile], cases: UploadedFile | None
) -> tuple[list[Upload], Upload | None]:
    read = partial(upload_of, encoding=form.encoding, region=request.auth.config.overlaid(form.config).region)
    return [read(file) for file in traces], read(cases) if cases else None


def _start(request: ApiRequest, asked: NewRun | UploadedRun, traces: list[Upload], cases: Upload | None) -> Status[Any]:
    config = request.auth.config.overlaid(asked.config)
    naming = {field: getattr(asked, field) for field in ("name", "suite", "branch", "scorers", "has_fixture")}
    run = runs.start_from_files(request.auth, config, traces, cases, **naming, local=is_local(request))
    return Status(202, RunState.from_orm(run).dict() | {"notes": notes_on(cases, *traces)})
