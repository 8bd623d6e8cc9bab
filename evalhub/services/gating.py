from evalhub.formats.decision import Decision
from evalhub.formats.report import Report
from evalhub.formats.thresholds import Thresholds
from evalhub.models import Run
from evalhub.scoring.gate import decide
from evalhub.services.reports import report_of


def pinned_baseline(run: Run) -> Run | None:
    """Never the run itself: measured against itself, any run would pass."""
    pinned = run.suite.baseline if run.suite else None
    return None if pinned == run else pinned


def gate(run: Run, baseline: Report | None, thresholds: Thresholds) -> Decision:
    if baseline is None and (pinned := pinned_baseline(run)):
        baseline = report_of(pinned)
    return decide(report_of(run), baseline, thresholds)
