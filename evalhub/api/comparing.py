from typing import Any

from ninja import Field, Router, Schema

from evalhub.api.runs import ListedRun
from evalhub.common.access import ApiRequest, run_or_404
from evalhub.common.endpoints import Overlay
from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from evalhub.core.values import Count
from evalhub.models import Run
from evalhub.monitoring.alerting.runs import gate_decided
from evalhub.projects.projects import suite_settings
from evalhub.runs import comparing
from evalhub.runs.reports import report_of
from evalhub.runs.states import pin_baseline, unpin_baseline

router = Router(tags=["comparing"])


class Against(Overlay):
    baseline_id: Count | None = None
    baseline_report: Report | None = None


class Gating(Against):
    thresholds: dict[str, Any] | None = Field(None, description="Used instead of the project's and the suite's.")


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
def diff_run(request: ApiRequest, run_id: int, body: Against) -> Diff:
    """Compare the run with its baseline. The cases that got worse come first."""
    report, baseline = report_of(run_or_404(request.auth, run_id)), _baseline(request, body)
    if baseline is None:
        raise UserError("run.diff_needs_baseline")
    comparison = compare_reports(baseline, report)
    cases = [
        ChangedCase(case_id=case.case_id, kind=case.kind, changes=[str(change) for change in case.changes])
        for case in diff_reports(baseline, report)
    ]
    scores = [str(change.sentence) for change in comparison.scores]
    return Diff(outcome=comparison.outcome, headline=str(comparison.headline), scores=scores, cases=cases)


@router.post("/runs/{int:run_id}/gate", response=Decision)
def gate_run(request: ApiRequest, run_id: int, body: Gating) -> Decision:
    """Decide whether the run passes the gate. If you give no baseline, the suite's pinned baseline is used."""
    run = run_or_404(request.auth, run_id)
    config = suite_settings(request.auth, request.auth.config.overlaid(body.config), run.suite_name)
    thresholds = (config if body.thresholds is None else parse_config({"thresholds": body.thresholds})).thresholds
    decision = comparing.gate(run, _baseline(request, body), thresholds)
    gate_decided(run, decision)
    return decision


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


def _baseline(request: ApiRequest, body: Against) -> Report | None:
    return body.baseline_report if body.baseline_id is None else report_of(run_or_404(request.auth, body.baseline_id))
