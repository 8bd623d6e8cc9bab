"""Which rules apply to a case, and what they find in its trace."""

from collections.abc import Sequence
from typing import assert_never

from evalhub.core.config.rules import AuthCheck, CaseRule, Limits, RequiredParams, Rule, Tools, Trajectory
from evalhub.core.messages import Message, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring import expectations
from evalhub.core.scoring.authorisation import check_authorisation
from evalhub.core.scoring.checks import Check, Finding
from evalhub.core.scoring.parameters import check_params, check_schemas
from evalhub.core.scoring.readability import check_answer_is_no_call, unread_parts
from evalhub.core.scoring.tool_errors import UNDECIDED, with_errors
from evalhub.core.scoring.trajectory import check_trajectory, expected_calls
from evalhub.core.values import Value

# In force for every case that has no configured rule of the same type.
IMPLICIT_RULES: list[Rule] = [
    CaseRule(type="forbidden_tools"),
    CaseRule(type="required_tools"),
    CaseRule(type="intent"),
    CaseRule(type="tool_schema"),
    Trajectory(type="trajectory"),
]


class RuleFindings(Value):
    checks: list[Check]
    incomplete: bool = False  # a rule is about calls, and the trace did not record them
    unread: list[Message] = []


def check_rules(case: CaseRecord, trace: TraceRecord, rules: Sequence[Rule], tools: Tools) -> RuleFindings:
    """Apply the rules to a trace that has been through ``mark_errors``."""
    in_force = _rules_for(case, rules)
    decidable = [(n, rule) for n, rule in in_force if trace.calls_recorded or not _is_about_calls(rule, case, tools)]
    checks = [
        Check(
            rule=rule.label,
            number=number,
            type=rule.type,
            weight=rule.weight,
            required=rule.required,
            **finding._asdict(),
        )
        for number, rule in decidable
        if (finding := _apply(rule, case, trace, tools))
    ]
    return RuleFindings(
        checks=[*check_answer_is_no_call(trace), *checks, *_undecided_errors(trace)],
        incomplete=len(decidable) < len(in_force),
        unread=unread_parts(trace),
    )


def _rules_for(case: CaseRecord, rules: Sequence[Rule]) -> list[tuple[int, Rule]]:
    """Each with its number among the configured rules, or 0 if it is implicit."""
    category = case.category.strip().casefold()
    configured = [(n, rule) for n, rule in enumerate(rules, 1) if rule.category.strip().casefold() in ("", category)]
    types = {rule.type for _, rule in configured}
    return [*configured, *((0, rule) for rule in IMPLICIT_RULES if rule.type not in types)]


def _is_about_calls(rule: Rule, case: CaseRecord, tools: Tools) -> bool:
    match rule:
        case AuthCheck() | RequiredParams():
            return True
        case Trajectory():
            return expected_calls(rule, case) is not None
        case Limits():
            return rule.max_tool_calls is not None
        case CaseRule():
            needs = {
                "forbidden_tools": case.forbidden_tools,
                "required_tools": case.required_tools,
                "tool_schema": tools.schemas,
                "intent": False,
                "keywords": False,
            }
            return bool(needs[rule.type])
    assert_never(rule)


def _apply(rule: Rule, case: CaseRecord, trace: TraceRecord, tools: Tools) -> Finding | None:
    match rule:
        case AuthCheck():
            history = [entry for entry in with_errors(case.history, tools) if isinstance(entry, ToolCall)]
            return check_authorisation(rule, trace.calls, history)
        case RequiredParams():
            return check_params(rule, trace.calls)
        case Trajectory():
            return check_trajectory(rule, case, trace.calls)
        case Limits():
            return expectations.check_limits(rule, trace)
        case CaseRule():
            return _apply_case_rule(rule, case, trace, tools)
    assert_never(rule)


def _apply_case_rule(rule: CaseRule, case: CaseRecord, trace: TraceRecord, tools: Tools) -> Finding | None:
    match rule.type:
        case "tool_schema":
            return check_schemas(tools, trace.calls)
        case "forbidden_tools":
            return expectations.check_forbidden(case, trace.calls)
        case "required_tools":
            return expectations.check_required(case, trace.calls)
        case "intent":
            return expectations.check_intent(case, trace)
        case "keywords":
            return expectations.check_keywords(case, trace)
    assert_never(rule.type)


def _undecided_errors(trace: TraceRecord) -> list[Check]:
    """Rules rely on knowing which calls failed, so a trace where that could not be told must not pass."""
    return [
        Check(
            rule="error_pattern",
            type="error_pattern",
            passed=False,
            reason=message("rule.error_pattern.undecided", step=call.step, tool=call.name),
            step=call.step,
        )
        for call in trace.calls
        if call.error == UNDECIDED
    ]
