"""Comparing stored runs: choosing the baseline, asking the gate, and finding the cases that changed.

Traces are read only for the cases that are put into words.
"""

from collections.abc import Collection, Sequence
from functools import cache

from evalhub.common.bulk import in_batches
from evalhub.core.config.thresholds import Thresholds
from evalhub.core.messages import UserError
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report, ReportedCall, ReportedCheck, ReportedResult, Summary
from evalhub.core.records.rubric import level_values, points_met
from evalhub.core.records.scores import values_of
from evalhub.core.scoring.behaviour import BehaviourDigest
from evalhub.core.scoring.comparison import Comparison, by_case, compare_reports
from evalhub.core.scoring.diff import CaseDiff, changed_cases, diff_case
from evalhub.core.scoring.gate import decide
from evalhub.models import Result, Run
from evalhub.runs.reports import report_of, reported, whole_results
from evalhub.runs.runs import rescore

Cases = dict[str, list[ReportedResult]]

NO_DIGEST = BehaviourDigest(intent=None, calls=None, rules=())
OUTLINED = [
    *("version__case__case_id", "version__digest", "version__risk_level", "trial", "verdict", "score"),
    *("agent_error", "judge_failed", "tokens", "latency_ms", "levels", "scores", "behaviour_digest"),
]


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


def gate(run: Run, baseline: Report | None, thresholds: Thresholds) -> Decision:
    if baseline is None and (pinned := pinned_baseline(run)):
        baseline = report_of(pinned)
    return decide(report_of(run), baseline, thresholds)


def compare_runs(base: Run, run: Run) -> tuple[Comparison, list[str]]:
    """The comparison with the base, and the ids of the cases that changed, worst first."""
    before, after = _outlines(base), _outlines(run)
    comparison = compare_reports(_outlined(base, before), _outlined(run, after))
    # An outline compares only with another, so a case that lacks one in either run is read whole in both.
    lacking = Result.objects.filter(run__in=[base, run], behaviour_digest=None, trace__isnull=False)
    unknown = set(lacking.values_list("version__case__case_id", flat=True))
    cases = by_case(before) | _whole(base, unknown), by_case(after) | _whole(run, unknown)
    return comparison, changed_cases(*cases, partial=base.partial or run.partial)


def diffs_of(base: Run, run: Run, case_ids: Sequence[str]) -> list[CaseDiff]:
    before, after = _whole(base, case_ids), _whole(run, case_ids)
    return [diff_case(before.get(case_id, []), after.get(case_id, [])) for case_id in case_ids]


def _whole(run: Run, case_ids: Collection[str]) -> Cases:
    batches = (whole_results(run).filter(version__case__case_id__in=batch) for batch in in_batches(case_ids))
    return by_case(reported(result) for batch in batches for result in batch)


def _outlined(run: Run, outlines: list[ReportedResult]) -> Report:
    state = {"status": run.status, "partial": run.partial, "scorecard": str(run.scorecard_id)}
    return Report(run=run.name, summary=Summary(), results=outlines, **state)


def _outlines(run: Run) -> list[ReportedResult]:
    """Results with digests in place of their words: enough to tell whether a case changed, and how badly."""

    @cache
    def checks(rules: tuple[tuple[str, bool], ...]) -> list[ReportedCheck]:
        return [ReportedCheck(rule=rule, type="", passed=passed, reason="") for rule, passed in rules]

    @cache
    def dimensions(*levels: tuple[str, float]) -> dict[str, float]:
        return level_values(run.config.dimensions, dict(levels))

    @cache
    def points(*levels: tuple[str, float]) -> dict[str, bool]:
        return {str(place): met for place, met in enumerate(points_met(run.config.dimensions, dict(levels)))}

    rows = run.results.order_by("pk").values_list(*OUTLINED)
    return [
        ReportedResult(
            case_id=case_id,
            case_version=version,
            risk_level=risk or None,
            trial=trial,
            verdict=verdict,
            score=score,
            agent_error=crashed,
            judge_failed=unjudged,
            tokens=tokens,
            latency_ms=ms,
            dimensions=dimensions(*levels.items()),
            scores=values_of(scores),
            points=points(*levels.items()),
            checks=checks(rules),
            intent=intent,
            tool_calls=[ReportedCall(name=calls)] if calls else None,
        )
        for case_id, version, risk, trial, verdict, score, crashed, unjudged, tokens, ms, *stored in rows
        for levels, scores, behaviour in [stored]
        for intent, calls, rules in [behaviour or NO_DIGEST]
    ]
