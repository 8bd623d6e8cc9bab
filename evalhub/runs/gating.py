"""Which run another is measured against, and what the gate then says."""

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report
from evalhub.core.scoring.gate import decide
from evalhub.models import Run
from evalhub.runs.reports import report_of
from evalhub.runs.runs import rescore


def pinned_baseline(run: Run) -> Run | None:
    """Never the run's own answers: measured against themselves, any would pass."""
    pinned = run.suite.baseline if run.suite else None
    return None if pinned is None or original(pinned) == original(run) else scored_like(run, pinned)


def usual_baseline(run: Run) -> Run | None:
    """The pinned run, or else the one before the run whose answers these are."""
    earlier = run.project.runs.on_trend().filter(suite=run.suite, created_at__lt=original(run).created_at)
    return pinned_baseline(run) or ((last := earlier.order_by("-created_at").first()) and scored_like(run, last))


def original(run: Run) -> Run:
    return original(run.source) if run.source else run


def scored_like(model: Run, run: Run) -> Run:
    """The run's answers under the model's scorecard, if they have been scored so. Otherwise the run as it is."""
    if run.scorecard_id == model.scorecard_id:
        return run
    family = [original(run)]
    for member in family:
        family += member.rescores.loaded().filter(kind=Run.Kind.RESCORE, partial=False).order_by("pk")
    alike = [one for one in family if one.scorecard_id == model.scorecard_id and one != model]
    return max(alike, key=lambda one: (one.status == Run.Status.FINISHED, one.pk), default=run)


def make_comparable(base: Run, run: Run) -> tuple[Run, Run]:
    """Rescores whichever of the two has the older settings, unless that has been done."""
    older, newer = sorted([base, run], key=lambda one: one.created_at)
    alike = scored_like(newer, older)
    if alike.scorecard_id != newer.scorecard_id:
        alike = rescore(older, newer.config)
    return (alike, run) if older == base else (base, alike)


def gate(run: Run, baseline: Report | None, thresholds: Thresholds) -> Decision:
    if baseline is None and (pinned := pinned_baseline(run)):
        baseline = report_of(pinned)
    return decide(report_of(run), baseline, thresholds)
