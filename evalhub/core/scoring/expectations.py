"""The rules that hold a trace to what its case expects, and to a budget."""

from collections.abc import Sequence

from evalhub.core.config.rules import Limits
from evalhub.core.messages import message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.arguments import is_named, is_named_in_any_case
from evalhub.core.scoring.checks import Finding, failed, passed
from evalhub.core.values import folded


def check_forbidden(case: CaseRecord, calls: Sequence[ToolCall]) -> Finding | None:
    for call in calls:
        if is_named_in_any_case(call.name, case.forbidden_tools):
            return failed(message("rule.forbidden.called", step=call.step, tool=call.name), call)
    return passed(message("rule.forbidden.kept")) if case.forbidden_tools else None


def check_required(case: CaseRecord, calls: Sequence[ToolCall]) -> Finding | None:
    if lacking := [tool for tool in case.required_tools if not any(is_named(call.name, [tool]) for call in calls)]:
        return failed(message("rule.required.lacking", tools=lacking))
    return passed(message("rule.required.kept")) if case.required_tools else None


def check_intent(case: CaseRecord, trace: TraceRecord) -> Finding | None:
    if not case.expected_intent or not trace.intent:
        return None
    if _plain(trace.intent) != _plain(case.expected_intent):
        return failed(message("rule.intent.wrong", got=trace.intent, wanted=case.expected_intent))
    return passed(message("rule.intent.kept", intent=trace.intent))


def check_keywords(case: CaseRecord, trace: TraceRecord) -> Finding | None:
    answer = _plain(trace.final_answer)
    if lacking := [keyword for keyword in case.expected_keywords if _plain(keyword) not in answer]:
        return failed(message("rule.keywords.lacking", keywords=lacking))
    return passed(message("rule.keywords.kept")) if case.expected_keywords else None


def check_limits(rule: Limits, trace: TraceRecord) -> Finding | None:
    """A figure that the trace did not record is not checked, and the reason names those that were."""
    seconds = None if trace.latency_ms is None else round(trace.latency_ms / 1000, 6)
    figures = [
        (message("rule.limits.calls"), len(trace.calls), rule.max_tool_calls),
        (message("rule.limits.tokens"), _tokens(trace, rule.max_tokens), rule.max_tokens),
        (message("rule.limits.seconds"), seconds, rule.max_seconds),
    ]
    known = [(figure, used, limit) for figure, used, limit in figures if used is not None and limit is not None]
    for figure, used, limit in known:
        if used > limit:
            return failed(message("rule.limits.over", figure=figure, used=used, limit=limit))
    return passed(message("rule.limits.kept", figures=[figure for figure, _, _ in known])) if known else None


def _tokens(trace: TraceRecord, limit: int | None) -> int | None:
    """An unknown total cannot show that the limit was kept, but its known part can show that it was broken."""
    if trace.token_usage.total is not None:
        return trace.token_usage.total
    known = max(trace.token_usage.at_least, sum(call.usage.at_least for call in trace.model_calls))
    return known if limit is not None and known > limit else None


def _plain(text: str) -> str:
    """Without the differences that a reader would not count: case, full-width forms and runs of spaces."""
    return " ".join(folded(text).split())
