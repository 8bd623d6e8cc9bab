"""Comparing stored runs: choosing the baseline, asking the gate, and finding the cases that changed."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.messages import UserError
from evalhub.core.records.decision import Decision
from evalhub.core.scoring.comparison import Comparison, compare_reports
from evalhub.core.scoring.diff import CaseDiff, changed_cases, diff_case
from evalhub.core.scoring.gate import counts_calls, decide
from evalhub.core.scoring.outlines import OutlinedRun, Results, by_case
from evalhub.models import Run
from evalhub.runs.outlines import outlined_run
from evalhub.runs.reports import idle_rules, reported, whole_results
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
        if not newer.scorers.items() <= older.scorers.items():
            raise UserError("scorer.only_local")
        alike = rescore(older, newer.config, scorers=newer.scorers)
    return (alike, run) if older == base else (base, alike)


def gate(run: Run, baseline: Run | OutlinedRun | None, thresholds: Thresholds) -> Decision:
    baseline = baseline or pinned_baseline(run)
    if isinstance(baseline, Run):
        baseline = outlined_run(baseline, count_calls=counts_calls(thresholds))
    outlined = outlined_run(run, count_calls=counts_calls(thresholds))
    return decide(replace(outlined, idle_rules=idle_rules(run)), baseline, thresholds)


def compare_runs(base: Run, run: Run) -> tuple[Comparison, list[str]]:
    """The comparison with the base, and the ids of the cases that changed, worst first."""
    before, after = outlined_run(base), outlined_run(run)
    return compare_reports(before, after), changed_cases(before, after)


def diffs_of(base: Run, run: Run, case_ids: Sequence[str]) -> list[CaseDiff]:
    before, after = _whole(base, case_ids), _whole(run, case_ids)
    return [diff_case(before.get(case_id, []), after.get(case_id, [])) for case_id in case_ids]


def _whole(run: Run, case_ids: Collection[str]) -> dict[str, Results]:
    return by_case(map(reported, whole_results(run).filter(version__case__case_id__in=case_ids)))
