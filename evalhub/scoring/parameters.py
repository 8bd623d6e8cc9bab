"""The rules about a single call's arguments: ``required_params`` and ``tool_schema``."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from evalhub.formats.adapters.nodes import decoded
from evalhub.formats.messages import Message, say
from evalhub.formats.patterns import new_deadline
from evalhub.formats.records import ToolCall
from evalhub.formats.rulebook import RequiredParams, Tools
from evalhub.scoring.arguments import argument, is_empty, is_named, place, shortened
from evalhub.scoring.checks import Finding, broken, kept


def check_params(rule: RequiredParams, calls: Sequence[ToolCall]) -> Finding | None:
    covered = [call for call in calls if is_named(call.name, [rule.tool])]
    for call in covered:
        if lacking := [name for name in rule.params if is_empty(argument(call.arguments, name))]:
            return broken(say("rule.params.lacking", step=call.step, tool=call.name, arguments=lacking), call)
    return kept(say("rule.params.kept", tool=rule.tool, arguments=rule.params)) if covered else None


def check_schemas(tools: Tools, calls: Sequence[ToolCall]) -> Finding | None:
    schemas = tools.schemas_by_tool
    deadline = cache(new_deadline)  # starts once jsonschema is loaded
    for call in calls:
        if isinstance(call.arguments, str):
            if call.arguments.lstrip().startswith('"') and isinstance(decoded(call.arguments), dict):
                return broken(say("rule.schema.encoded_twice", step=call.step, tool=call.name), call)
            return broken(say("rule.schema.not_json", step=call.step, tool=call.name), call)
        if schemas and (fault := _schema_fault(schemas, call, deadline)):
            return broken(fault, call)
    return kept(say("rule.schema.kept")) if schemas and calls else None


def _schema_fault(schemas: dict[str, Any], call: ToolCall, deadline: Callable[[], float]) -> Message | None:
    from evalhub.formats.json_schema import violation  # jsonschema is slow to load

    about = {"step": call.step, "tool": call.name}
    if call.name not in schemas:
        return say("rule.schema.unknown_tool", **about)
    try:
        error = violation(schemas[call.name], {} if call.arguments is None else call.arguments, deadline())
    except TimeoutError:
        return say("rule.schema.undecided", **about)
    if error is None:
        return None
    problem = shortened(error.message, 300)
    if error.absolute_path:
        return say("rule.schema.bad_argument", **about, argument=place(error.absolute_path), problem=problem)
    return say("rule.schema.bad_arguments", **about, problem=problem)
