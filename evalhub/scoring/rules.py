"""Which rules apply to a case, and what they find in its trace."""

from collections.abc import Sequence

from evalhub.formats.base import Value
from evalhub.formats.messages import say
from evalhub.formats.records import CaseRecord, ToolCall, TraceRecord
from evalhub.formats.rulebook import AuthCheck, CaseRule, Limits, RequiredParams, Rule, Tools, Trajectory
from evalhub.scoring import expectations
from evalhub.scoring.authorisation import check_authorisation
from evalhub.scoring.checks import Check, Finding
from evalhub.scoring.parameters import check_params, check_schemas
from evalhub.scoring.tool_errors import UNDECIDED, with_errors
from evalhub.scoring.trajectory import check_trajectory, expected_calls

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


def check_rules(case: CaseRecord, trace: TraceRecord, rules: Sequence[Rule], tools: Tools) -> RuleFindings:
    """Apply the rules to a trace that has been through ``mark_errors``."""
    in_force = _rules_for(case, rules)
    decidable = [rule for rule in in_force if trace.calls_recorded or not _is_about_calls(rule, case, tools)]
    checks = [
        Check(rule=rule.label, type=rule.type, weight=rule.weight, required=rule.required, **finding._asdict())
        for rule in decidable
        if (finding := _apply(rule, case, trace, tools))
    ]
    return RuleFindings(checks=[*checks, *_undecided_errors(trace)], incomplete=len(decidable) < len(in_force))


def _rules_for(case: CaseRecord, rules: Sequence[Rule]) -> list[Rule]:
    category = case.category.strip().casefold()
    configured = [rule for rule in rules if rule.category.strip().casefold() in ("", category)]
    types = {rule.type for rule in configured}
    return [*configured, *(rule for rule in IMPLICIT_RULES if rule.type not in types)]


def _is_about_calls(rule: Rule, case: CaseRecord, tools: Tools) -> bool:
    match rule:
        case AuthCheck() | RequiredParams():
            return True
        case Trajectory():
            return expected_calls(rule, case) is not None
        case Limits():
            return rule.max_tool_calls is not None
    needs = {
        "forbidden_tools": case.forbidden_tools,
        "required_tools": case.required_tools,
        "tool_schema": tools.schemas,
    }
    return bool(needs.get(rule.type))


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
        case CaseRule(type="tool_schema"):
            return check_schemas(tools, trace.calls)
        case CaseRule(type="forbidden_tools"):
            return expectations.check_forbidden(case, trace.calls)
        case CaseRule(type="required_tools"):
            return expectations.check_required(case, trace.calls)
        case CaseRule(type="intent"):
            return expectations.check_intent(case, trace)
    return expectations.check_keywords(case, trace)


def _undecided_errors(trace: TraceRecord) -> list[Check]:
    """Rules rely on knowing which calls failed, so a trace where that could not be told must not pass."""
    return [
        Check(
            rule="error_pattern",
            type="error_pattern",
            passed=False,
            reason=say("rule.error_pattern.undecided", step=call.step, tool=call.name),
            step=call.step,
        )
        for call in trace.calls
        if call.error == UNDECIDED
    ]
