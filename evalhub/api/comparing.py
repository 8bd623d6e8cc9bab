from contextlib import AbstractContextManager
from typing import Any

from django.http import FileResponse
from ninja import Field, File, Form, Router, Schema, UploadedFile
from pydantic import Json

from evalhub.api.runs import ListedRun
from evalhub.common.access import ApiRequest, run_or_404
from evalhub.common.endpoints import Overlay
from evalhub.common.files import long_json
from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from evalhub.core.scoring.outlines import OutlinedRun, outlined, saved_report
from evalhub.core.values import Count
from evalhub.models import Run
from evalhub.monitoring.alerting.runs import gate_decided
from evalhub.projects.projects import suite_settings
from evalhub.runs import comparing
from evalhub.runs.outlines import outlined_run
from evalhub.runs.states import pin_baseline, unpin_baseline

router = Router(tags=["comparing"])


class Against(Overlay):
    baseline_id: Count | None = None
    baseline_report: Report | None = None


class Gating(Against):
    thresholds: dict[str, Any] | None = Field(None, description="Used instead of the project's and the suite's.")


class AgainstFile(Schema):
    """Beside a file, each table comes as JSON text."""

    config: Json[dict[str, Any]] = {}
    baseline_name: str = Field("baseline", description="What error messages call the file.")

    def opened(self, baseline: UploadedFile) -> AbstractContextManager[OutlinedRun]:
        assert baseline.file
        return saved_report(baseline.file, self.baseline_name)


class GatingAgainstFile(AgainstFile):
    thresholds: Json[dict[str, Any]] | None = None


class ChangedCase(Schema):
    case_id: str
    kind: str
    changes: list[str]


class Diff(Schema):
    outcome: str
    headline: str
    scores: list[str]
    cases: list[ChangedCase]


@router.post("/runs/{int:run_id}/diff", response=Diff)
def diff_run(request: ApiRequest, run_id: int, body: Against) -> FileResponse:
    """Compare the run with its baseline. The cases that got worse come first."""
    run, baseline = run_or_404(request.auth, run_id), baseline_in(request, body)
    if baseline is None:
        raise UserError("run.diff_needs_baseline")
    return _diff(outlined_run(baseline) if isinstance(baseline, Run) else baseline, outlined_run(run))


@router.post("/runs/{int:run_id}/diff/upload", response=Diff)
def diff_run_against_file(
    request: ApiRequest, run_id: int, form: Form[AgainstFile], baseline: File[UploadedFile]
) -> FileResponse:
    """The same, with a saved report as the baseline."""
    run = run_or_404(request.auth, run_id)
    with form.opened(baseline) as saved:
        return _diff(saved, outlined_run(run))


@router.post("/runs/{int:run_id}/gate", response=Decision)
def gate_run(request: ApiRequest, run_id: int, body: Gating) -> Decision:
    """Decide whether the run passes the gate. If you give no baseline, the suite's pinned baseline is used."""
    return _gate(run_or_404(request.auth, run_id), baseline_in(request, body), body)


@router.post("/runs/{int:run_id}/gate/upload", response=Decision)
def gate_run_against_file(
    request: ApiRequest, run_id: int, form: Form[GatingAgainstFile], baseline: File[UploadedFile]
) -> Decision:
    """The same, with a saved report as the baseline."""
    run = run_or_404(request.auth, run_id)
    with form.opened(baseline) as saved:
        return _gate(run, saved, form)


@router.post("/runs/{int:run_id}/pin", response=ListedRun)
def pin_run(request: ApiRequest, run_id: int) -> Run:
    """Pin the run as the baseline of its suite."""
    run = run_or_404(request.auth, run_id)
    pin_baseline(run)
    return run


@router.post("/runs/{int:run_id}/unpin", response=ListedRun)
def unpin_run(request: ApiRequest, run_id: int) -> Run:
    """Unpin the baseline, so that the run's suite has none."""
    run = run_or_404(request.auth, run_id)
    unpin_baseline(run)
    return run


def baseline_in(request: ApiRequest, body: Against) -> Run | OutlinedRun | None:
    if body.baseline_id is not None:
        return run_or_404(request.auth, body.baseline_id)
    return outlined(body.baseline_report) if body.baseline_report else None


def _diff(baseline: OutlinedRun, run: OutlinedRun) -> FileResponse:
    comparison = compare_reports(baseline, run)
    scores = [str(change.sentence) for change in comparison.scores]
    head = Diff(outcome=comparison.outcome, headline=str(comparison.headline), scores=scores, cases=[])
    cases = (
        ChangedCase(case_id=case.case_id, kind=case.kind, changes=[str(change) for change in case.changes]).model_dump()
        for case in diff_reports(baseline, run)
    )
    return long_json((head.model_dump() | {"cases": cases}).items())


def _gate(run: Run, baseline: Run | OutlinedRun | None, asked: Gating | GatingAgainstFile) -> Decision:
    config = suite_settings(run.project, run.project.config.overlaid(asked.config), run.suite_name)
    thresholds = (config if asked.thresholds is None else parse_config({"thresholds": asked.thresholds})).thresholds
    decision = comparing.gate(run, baseline, thresholds)
    gate_decided(run, decision)
    return decision
