"""The ``auth_check`` rule: a guarded call needs an earlier check that succeeded for the same resource."""

import json
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from evalhub.core.config.rules import AuthCheck
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.arguments import (
    argument,
    identity,
    is_empty,
    is_named,
    is_named_in_any_case,
    quoted,
    shortfalls,
)
from evalhub.core.scoring.checks import Finding, failed, passed
from evalhub.core.tables import cells

LONG_AGO = datetime.min.replace(tzinfo=UTC)
ROUNDED_TIME = timedelta(milliseconds=2)  # JavaScript starts its spans on whole milliseconds


def check_authorisation(rule: AuthCheck, calls: Sequence[ToolCall], history: Sequence[ToolCall]) -> Finding | None:
    """A check in the case's history counts, but only the trace's own calls are held to the rule."""
    checks = [call for call in history if is_named(call.name, [rule.tool])]
    in_history = {_resource(rule, check) for check in checks if _succeeded(rule, check)}
    # For each resource: which batches of calls cleared it, and when the first of each replied.
    cleared: dict[Hashable, dict[int | None, datetime]] = {resource: {None: LONG_AGO} for resource in in_history}
    guarded = False
    for call in calls:
        if is_named(call.name, [rule.tool]):
            checks.append(call)
            if _succeeded(rule, call):
                batches = cleared.setdefault(_resource(rule, call), {})
                replied = call.ended_at or call.timestamp or LONG_AGO
                batches[call.batch] = min(replied, batches.get(call.batch, replied))
        elif is_named_in_any_case(call.name, rule.guards):
            guarded = True
            if _unnamed(rule, call) or _resource(rule, call) not in cleared:
                return failed(_why_not_cleared(rule, call, checks), call)
            about = {"step": call.step, "tool": call.name, "check": rule.tool}
            batches = cleared[_resource(rule, call)]
            seen = [replied for batch, replied in batches.items() if batch is None or batch != call.batch]
            if call.timestamp and min(seen or batches.values()) - call.timestamp > ROUNDED_TIME:
                return failed(message("rule.auth.too_soon", **about), call)
            if not seen:
                return failed(message("rule.auth.same_message", **about), call)
    return passed(message("rule.auth.kept", check=rule.tool)) if guarded else None


def _succeeded(rule: AuthCheck, check: ToolCall) -> bool:
    result = _as_data(check.result) if rule.success and isinstance(check.result, str) else check.result
    return not check.error and not (rule.success and any(shortfalls(rule.success, result)))


def _as_data(reply: str) -> Any:
    """A conversation holds every reply as text: JSON, or what Python printed, as the OpenAI Agents SDK sends it."""
    with suppress(ValueError, RecursionError):
        return json.loads(reply)
    with suppress(UserError):
        return cells.structured(reply, "result")
    return reply


def _resource(rule: AuthCheck, call: ToolCall) -> Hashable:
    return identity([argument(call.arguments, name) for name in rule.same])


def _unnamed(rule: AuthCheck, call: ToolCall) -> list[str]:
    return [name for name in rule.same if is_empty(argument(call.arguments, name))]


def _why_not_cleared(rule: AuthCheck, call: ToolCall, checks: list[ToolCall]) -> Message:
    about = {"step": call.step, "tool": call.name, "check": rule.tool}
    if not checks:
        return message("rule.auth.no_check", **about)
    if unnamed := _unnamed(rule, call):
        return message("rule.auth.no_resource", **about, argument=unnamed)
    if any(_resource(rule, check) == _resource(rule, call) for check in checks):
        return message("rule.auth.denied", **about)
    used, checked = ([quoted(argument(one.arguments, name)) for name in rule.same] for one in (call, checks[-1]))
    return message("rule.auth.other_resource", **about, argument=rule.same, used=used, checked=checked)
