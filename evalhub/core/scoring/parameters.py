"""The rules about a single call's arguments: ``required_params`` and ``tool_schema``."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from evalhub.core.adapters.nodes import decoded
from evalhub.core.config.rules import RequiredParams, Tools
from evalhub.core.messages import Message, message
from evalhub.core.patterns import new_deadline
from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.arguments import argument, is_empty, is_named, place, shortened
from evalhub.core.scoring.checks import Finding, failed, passed


def check_params(rule: RequiredParams, calls: Sequence[ToolCall]) -> Finding | None:
    covered = [call for call in calls if is_named(call.name, [rule.tool])]
    for call in covered:
        if lacking := [name for name in rule.params if is_empty(argument(call.arguments, name))]:
            return failed(message("rule.params.lacking", step=call.step, tool=call.name, arguments=lacking), call)
    return passed(message("rule.params.kept", tool=rule.tool, arguments=rule.params)) if covered else None


def check_schemas(tools: Tools, calls: Sequence[ToolCall]) -> Finding | None:
    schemas = tools.schemas_by_tool
    deadline = cache(new_deadline)  # starts once jsonschema is loaded
    for call in calls:
        if isinstance(call.arguments, str):
            if call.arguments.lstrip().startswith('"') and isinstance(decoded(call.arguments), dict):
                return failed(message("rule.schema.encoded_twice", step=call.step, tool=call.name), call)
            return failed(message("rule.schema.not_json", step=call.step, tool=call.name), call)
        if schemas and (fault := _schema_fault(schemas, call, deadline)):
            return failed(fault, call)
    return passed(message("rule.schema.kept")) if schemas and calls else None


def _schema_fault(schemas: dict[str, Any], call: ToolCall, deadline: Callable[[], float]) -> Message | None:
    from evalhub.core.json_schema import violation  # jsonschema is slow to load

    about = {"step": call.step, "tool": call.name}
    if call.name not in schemas:
        return message("rule.schema.unknown_tool", **about)
    try:
        error = violation(schemas[call.name], {} if call.arguments is None else call.arguments, deadline())
    except TimeoutError:
        return message("rule.schema.undecided", **about)
    if error is None:
        return None
    problem = shortened(error.message, 300)
    if error.absolute_path:
        return message("rule.schema.bad_argument", **about, argument=place(error.absolute_path), problem=problem)
    return message("rule.schema.bad_arguments", **about, problem=problem)
