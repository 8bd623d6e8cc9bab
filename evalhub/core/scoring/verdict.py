"""From one trace to its verdict: the rules, then the judges, then what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evalhub.core import figures
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.report import Verdict
from evalhub.core.records.rubric import Dimension, can_be_graded, lacking_passages, under_floor, weighted_score
from evalhub.core.records.scales.yes_no import YesNo
from evalhub.core.records.scores import Score
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.checks import Check, RuleFindings, check_rules
from evalhub.core.scoring.failure_groups import FailureGroup, failure_groups
from evalhub.core.scoring.judging import Ask, Judgement, judge
from evalhub.core.scoring.scorers import ScorerOutputs
from evalhub.core.scoring.tool_errors import has_unrecovered_error
from evalhub.sdk.replay import NO_REPLY

MISSING = "missing:"
INCOMPLETE_TRACE = "incomplete_trace:"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reasons: list[Message]  # why it is not a pass
    score: float | None = None
    judge_score: float | None = None
    checks: list[Check] = field(default_factory=list)
    scores: dict[str, Score] = field(default_factory=dict)
    judgement: Judgement = field(default_factory=Judgement)
    floor_breach: bool = False
    agent_error: bool = False


def pass_mark(case: CaseRecord | None, config: Config) -> float:
    return config.evaluation.min_score if case is None or case.min_score is None else case.min_score


async def evaluate(
    case: CaseRecord,
    trace: TraceRecord,
    config: Config,
    ask: Ask | None,
    *,
    audit: bool,
    scorers: ScorerOutputs | None = None,
) -> Outcome:
    if ask is None or trace.test_error or trace.error:
        return evaluate_without_judges(case, trace, config, scorers)
    findings, min_score = check_rules(case, trace, config.rules, config.tools, scorers), pass_mark(case, config)
    judgement = Judgement(lacking_passages=lacking_passages(case, trace, config.dimensions))
    if can_be_graded(case, trace, config.dimensions):
        audit = audit and not _broken_rules(findings)
        judgement = await judge(ask, config, min_score=min_score, tool_failed=has_unrecovered_error(trace), audit=audit)
    return conclude(findings, judgement, config, min_score, _unanswered(trace))


def evaluate_without_judges(
    case: CaseRecord, trace: TraceRecord, config: Config, scorers: ScorerOutputs | None = None
) -> Outcome:
    if trace.test_error:  # the agent had no chance to finish, so a rule about what it left undone would mislead
        return Outcome("unscored", [message("verdict.test_failed", error=trace.test_error)])
    findings = check_rules(case, trace, config.rules, config.tools, scorers)
    unanswered = _unanswered(trace)
    if trace.error:
        made_a_wrong_call = any(check.required and check.step and not check.passed for check in findings.checks)
        if unanswered and NO_REPLY in trace.error and not made_a_wrong_call:  # the replay caused the crash
            return Outcome("unscored", unanswered)
        reasons = [message("verdict.agent_failed", error=trace.error), *_broken_rules(findings), *unanswered]
        return Outcome("fail", reasons, score=0, checks=findings.checks, scores=findings.scores, agent_error=True)
    return conclude(findings, Judgement(), config, pass_mark(case, config), unanswered)


def _unanswered(trace: TraceRecord) -> list[Message]:
    """After a call that replay could not answer, the agent worked with an error that its real tool would not give."""
    tools = dict.fromkeys(call.name for call in trace.calls if NO_REPLY in (call.error or ""))
    return [message("verdict.no_reply", tools=list(tools))] if tools else []


def conclude(
    findings: RuleFindings, judgement: Judgement, config: Config, min_score: float, unanswered: Sequence[Message] = ()
) -> Outcome:
    judge_score = weighted_score(config.dimensions, judgement.levels) if judgement.levels else None
    breached = {d.name: d for levels in judgement.opinions for d in under_floor(config.dimensions, levels)}
    low_marks = [_breach(dimension) for dimension in breached.values()]
    if judge_score is not None and judge_score < min_score:
        rounded = float(figures.score(judge_score))
        shown = rounded if rounded < min_score else judge_score
        low_marks.append(message("verdict.low_score", score=shown, min_score=min_score))

    broken, gaps = _broken_rules(findings), [*unanswered, *_gaps(findings, judgement)]
    verdict: Verdict = "fail" if broken or low_marks else "pass"
    if gaps and not broken:
        verdict = "unscored"
    return Outcome(
        verdict,
        reasons=[*broken, *gaps, *low_marks],
        score=None if verdict == "unscored" else _score(findings.checks, judge_score, config),
        judge_score=judge_score,
        checks=findings.checks,
        scores=findings.scores,
        judgement=judgement,
        floor_breach=bool(breached),
    )


def _breach(dimension: Dimension) -> Message:
    if type(dimension.scale) is YesNo:
        return message("verdict.answered_no", dimension=dimension.name)
    return message("verdict.under_floor", dimension=dimension.name, floor=dimension.floor)


def _broken_rules(findings: RuleFindings) -> list[Message]:
    return [check.reason for check in findings.checks if check.required and not check.passed]


def _gaps(findings: RuleFindings, judgement: Judgement) -> list[Message]:
    """What should have been checked and was not."""
    gaps = [*findings.unread, message("verdict.incomplete_trace")] if findings.incomplete or findings.unread else []
    gaps += [message("verdict.undecided", cause=reason) for reason in findings.undecided]
    if judgement.lacking_passages:
        gaps.append(message("verdict.no_passages", dimensions=judgement.lacking_passages))
    if judgement.error:
        gaps.append(message("verdict.judge_failed", cause=judgement.error))
    if not (gaps or findings.checks or judgement.levels):
        gaps += [message("verdict.nothing_to_check"), *findings.advice]
        if findings.scores:
            gaps.append(message("score.needs_rule", score=next(iter(findings.scores))))
    return gaps


def _score(checks: list[Check], judge_score: float | None, config: Config) -> float:
    parts = [(float(check.passed), check.weight) for check in checks]
    if judge_score is not None:
        parts.append((judge_score, config.evaluation.judge_weight))
    if not any(weight for _, weight in parts):
        parts = [(value, 1) for value, _ in parts]
    return round(sum(value * weight for value, weight in parts) / sum(weight for _, weight in parts), 6)


def causes_of(outcome: Outcome) -> list[str]:
    """What groups a result that did not pass with others like it: short keys, such as ``rule:auth_check``."""
    rules = [f"rule:{check.rule}" for check in outcome.checks if check.required and not check.passed]
    rules += [group.cause for group in failure_groups(outcome.checks)]
    others = [
        f"{reason.code.removeprefix('verdict.')}:{reason.params.get('dimension', '')}"
        for reason in outcome.reasons
        if reason.code.startswith("verdict.")
    ]
    return list(dict.fromkeys(rules + others))


def describe(cause: str) -> Message:
    kind, _, name = cause.partition(":")
    if kind == "failure":
        return FailureGroup.of_cause(cause).label
    return {
        "rule": message("cause.rule", rule=name),
        "under_floor": message("cause.under_floor", dimension=name),
        "answered_no": message("cause.answered_no", dimension=name),
        "no_passages": message("cause.no_passages"),
        "type": message("failure.type_found"),
        "low_score": message("cause.low_score"),
        "agent_failed": message("cause.agent_failed"),
        "test_failed": message("cause.test_failed"),
        "no_reply": message("cause.no_reply"),
        "judge_failed": message("cause.judge_failed"),
        "incomplete_trace": message("cause.incomplete_trace"),
        "undecided": message("cause.undecided"),
        "nothing_to_check": message("cause.nothing_to_check"),
        "blanked": message("cause.blanked"),
        "missing": message("cause.missing"),
    }[kind]
