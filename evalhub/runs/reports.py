"""Reading a run back: its progress, and its report."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Exists, Q, QuerySet

from evalhub.core.json_text import encode
from evalhub.core.messages import Message, message
from evalhub.core.records.report import (
    MOST_LISTED,
    Report,
    ReportedCall,
    ReportedCheck,
    ReportedResult,
    ReportHead,
    ShortReport,
)
from evalhub.core.records.scores import values_of
from evalhub.models import JudgeCall, Result, Run
from evalhub.runs.results import summary_of


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    retryable: int  # results on which a judge failed
    unjudged: int  # those of them on which the primary did

    @property
    def left(self) -> int:
        """For a stopped run: what resuming it would score."""
        return self.total - self.done + self.retryable


def progress_of(run: Run) -> Progress:
    counts = run.results.aggregate(total=Count("pk"), done=Count("pk", filter=Q(pending=False)))
    failed = retryable_results(run).filter(pending=False)
    return Progress(
        **counts, **failed.aggregate(retryable=Count("pk"), unjudged=Count("pk", filter=Q(judge_failed=True)))
    )


def retryable_results(run: Run) -> QuerySet[Result]:
    return run.results.filter(Q(judge_failed=True) | Q(arbiter_failed=True), trace__erased=False)


def whole_results(run: Run) -> QuerySet[Result]:
    return run.results.select_related("version", "trace").order_by("pk")


def report_of(run: Run) -> Report:
    """All of it in memory. A run of any size is read with ``head_of`` and ``reported_results``."""
    return Report(**dict(head_of(run)), results=list(reported_results(run)))


def short_report_of(run: Run) -> ShortReport:
    troubles = [verdict for verdict in Result.Verdict if verdict != Result.Verdict.PASS]
    first = [result for verdict in troubles for result in whole_results(run).filter(verdict=verdict)[:MOST_LISTED]]
    several_trials = run.results.filter(trial__gt=1).exists()
    return ShortReport(**dict(head_of(run)), results=list(map(reported, first)), several_trials=several_trials)


def reported_results(run: Run) -> Iterator[ReportedResult]:
    return map(reported, whole_results(run).iterator(chunk_size=200))


def head_of(run: Run) -> ReportHead:
    return ReportHead(
        run=run.name,
        status=run.status,
        status_reason=str(run.status_reason) if run.status_reason else None,
        suite=run.suite.name if run.suite else None,
        branch=run.branch or None,
        created_at=run.created_at.astimezone(run.project.config.zone),
        partial=run.partial,
        scorecard=run.scorecard.digest,
        summary=summary_of(run),
        idle_rules=idle_rules(run),
        case_notes=run.case_notes,
        reused_replies=JudgeCall.objects.filter(result__run=run, reused=True).count(),
    )


def idle_rules(run: Run) -> list[str]:
    """A misspelt tool or category leaves a rule with nothing to check, so no result fails it."""
    if run.status != Run.Status.FINISHED or run.kind == Run.Kind.LIVE or run.partial:
        return []
    return [*_idle_labels(run), *_idle_dimensions(run)]


def _idle_dimensions(run: Run) -> list[str]:
    """Those that are for some cases only, in a run that has no such case."""
    idle = [d for d in run.config.dimensions if run.config.models.primary_judge and not d.is_always_asked]
    for case in run.results.values_list("version__record", flat=True).iterator() if idle else []:
        if not (idle := [dimension for dimension in idle if not dimension.applies_to(case)]):
            break
    return [f"dimensions.{dimension.name}" for dimension in idle]


def _idle_labels(run: Run) -> list[str]:
    if not (labels := [rule.label for rule in run.config.rules]):
        return []
    applied = [Exists(run.results.filter(_has_check(label, n))) for n, label in enumerate(labels, 1)]
    found = Run.objects.values_list(*applied).get(pk=run.pk)
    return [
        label if labels.count(label) == 1 else f"{label} (rules[{n}])"
        for n, (label, is_applied) in enumerate(zip(labels, found, strict=True), 1)
        if not is_applied
    ]


def _has_check(label: str, number: int) -> Q:
    """A check that 0.1.0 stored has no number, so its name alone must do."""
    rule = f'"rule":{encode(label)}'
    return Q(checks__contains=f'{rule},"number":{number},') | Q(checks__contains=f'{rule},"type":')


def reasons_of(result: Result) -> list[Message]:
    return result.reasons or ([message("verdict.waiting")] if result.pending else [])


def reported(result: Result) -> ReportedResult:
    case, trace = result.case_record, result.trace_record
    calls = [ReportedCall(step=c.step, name=c.name, arguments=c.arguments, error=c.error) for c in trace.calls]
    return ReportedResult(
        case_id=case.case_id,
        trial=result.trial,
        trace_id=trace.trace_id or None,
        verdict=result.verdict,
        score=result.score,
        judge_score=result.judge_score,
        dimensions=result.dimensions,
        scores=values_of(result.scores),
        points=result.points,
        disputed=result.disputed,
        arbitrated=result.arbitrated,
        checks=[
            ReportedCheck(**check.model_dump(exclude={"reason"}), reason=str(check.reason)) for check in result.checks
        ],
        reasons=[str(reason) for reason in reasons_of(result)],
        floor_breach=result.floor_breach,
        agent_error=result.agent_error,
        judge_failed=result.judge_failed,
        case_version=result.version.digest if result.version else case.digest,
        category=case.category,
        risk_level=case.risk_level,
        known_failure=result.known_failure,
        model=result.model or None,
        intent=trace.intent or None,
        tool_calls=calls if result.trace and trace.calls_recorded else None,
        tokens=result.tokens,
        latency_ms=result.latency_ms,
    )
