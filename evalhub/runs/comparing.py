"""Comparing two stored runs of suites. Traces are read only for the cases that are put into words."""

from collections.abc import Collection, Sequence
from functools import cache

from evalhub.common.batches import in_batches
from evalhub.core.records.report import Report, ReportedCall, ReportedCheck, ReportedResult, Summary
from evalhub.core.records.rubric import level_value
from evalhub.core.scoring.behaviour import BehaviourDigest
from evalhub.core.scoring.comparison import Comparison, by_case, compare_reports
from evalhub.core.scoring.diff import CaseDiff, changed_cases, diff_case
from evalhub.models import Result, Run
from evalhub.runs.reports import reported, whole_results

Cases = dict[str, list[ReportedResult]]

NO_DIGEST = BehaviourDigest(intent=None, calls=None, rules=())
OUTLINED = [
    *("version__case__case_id", "version__digest", "version__risk_level", "trial", "verdict", "score"),
    *("agent_error", "judge_failed", "tokens", "latency_ms", "levels", "behaviour_digest"),
]


def compare_runs(base: Run, run: Run) -> tuple[Comparison, list[str]]:
    """How the run stands against the base, and the ids of the cases that changed, worst first."""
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
        return {name: round(level_value(level), 6) for name, level in levels}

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
            checks=checks(rules),
            intent=intent,
            tool_calls=[ReportedCall(name=calls)] if calls else None,
        )
        for case_id, version, risk, trial, verdict, score, crashed, unjudged, tokens, ms, levels, behaviour in rows
        for intent, calls, rules in [behaviour or NO_DIGEST]
    ]
