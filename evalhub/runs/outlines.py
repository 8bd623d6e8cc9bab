"""A stored run in outline, for the gate and the diff. Traces are read only for the cases that are put into words."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from sys import intern

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from evalhub.common.bulk import in_batches
from evalhub.core.records.report import ReportedCall, ReportedCheck, ReportedResult
from evalhub.core.records.rubric import level_values, points_met
from evalhub.core.records.scores import values_of
from evalhub.core.scoring.behaviour import BehaviourDigest
from evalhub.core.scoring.outlines import Outline, OutlinedRun, outline_of, shared_checks, shared_values
from evalhub.models import Result, Run
from evalhub.runs.reports import reported, whole_results
from evalhub.runs.results import summary_of

CHUNK = 200
NO_DIGEST = BehaviourDigest(intent=None, calls=None, rules=())
CASE = ["version__case__case_id", "version__digest", "version__risk_level"]
AS_STORED = ["score", "known_failure", "floor_breach", "agent_error", "judge_failed", "tokens", "latency_ms"]


def outlined_run(run: Run, *, count_calls: bool = False) -> OutlinedRun:
    """Only a trace says how many calls it made, and what a live result's case is. Reading traces is slower."""
    if count_calls or run.suite_id is None:
        results = [outline_of(reported(result), result.pk) for result in whole_results(run).iterator(CHUNK)]
    else:
        results = list(_outlines(run))
    return OutlinedRun(
        run=run.name,
        status=run.status,
        partial=run.partial,
        scorecard=run.scorecard.digest,
        results=results,
        summary=partial(summary_of, run),
        read=partial(_whole, run),
        read_digests=partial(_digests, run) if run.suite_id else None,
        case_notes=run.case_notes,
    )


def _outlines(run: Run) -> Iterator[Outline]:
    # As plain JSON, since validating each check's reason would take most of the time.
    rows = run.results.order_by("pk").values_list(
        "pk", *CASE, "verdict", Cast("levels", TextField()), "scores", Cast("checks", TextField()), *AS_STORED
    )
    dimensions = lru_cache(4096)(lambda levels: level_values(run.config.dimensions, json.loads(levels)))
    for pk, case_id, version, risk, verdict, levels, scores, checks, *as_stored in rows.iterator(CHUNK):
        yield Outline(
            pk,
            intern(case_id),
            intern(version),
            intern(verdict),
            intern(risk) if risk else None,
            dimensions(levels),
            shared_values(values_of(scores)),
            shared_checks(*((check["type"], check["passed"]) for check in json.loads(checks))),
            None,
            *as_stored,
        )


def _with_keys(keys: Sequence[int]) -> Iterator[QuerySet[Result]]:
    return (Result.objects.filter(pk__in=batch) for batch in in_batches(keys))


def _whole(run: Run, keys: Sequence[int]) -> dict[int, ReportedResult]:
    found = {}
    for batch in _with_keys(keys):
        for result in batch.select_related("version", "trace"):
            result.run = run
            found[result.pk] = reported(result)
    return found


def _digests(run: Run, keys: Sequence[int]) -> dict[int, ReportedResult]:
    """Results with digests in place of their words: enough to tell whether a case changed, and how badly."""
    found, dimensions = {}, run.config.dimensions
    columns = ["pk", *CASE, "trace", "behaviour_digest", "levels", "scores", "trial", "verdict", *AS_STORED]
    for batch in _with_keys(keys):
        for pk, case_id, version, risk, trace, behaviour, levels, scores, *rest in batch.values_list(*columns):
            if trace and not behaviour:
                continue
            intent, calls, rules = behaviour or NO_DIGEST
            found[pk] = ReportedResult(
                case_id=case_id,
                case_version=version,
                risk_level=risk or None,
                dimensions=level_values(dimensions, levels),
                scores=values_of(scores),
                points={str(place): met for place, met in enumerate(points_met(dimensions, levels))},
                checks=_checks(rules),
                intent=intent,
                tool_calls=[ReportedCall(name=calls)] if calls else None,
                **dict(zip(columns[-len(rest) :], rest, strict=True)),
            )
    return found


@lru_cache(4096)
def _checks(rules: tuple[tuple[str, bool], ...]) -> list[ReportedCheck]:
    return [ReportedCheck(rule=rule, type="", passed=passed, reason="") for rule, passed in rules]
