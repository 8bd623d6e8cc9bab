"""One tool call, in any vendor's form or our own."""

import json
from datetime import tzinfo
from typing import Any

from evalhub.formats import cells
from evalhub.formats.conversations.content import reply_value
from evalhub.formats.jsontext import as_text, decode_if_json
from evalhub.formats.messages import Refusal
from evalhub.formats.records import ToolCall

_ARGUMENTS = ("arguments", "args", "input", "parameters", "params", "kwargs", "action")
_STRICT = json.JSONDecoder(parse_constant=int)  # int refuses NaN and Infinity
_FAILED = "failed"  # for a call that is flagged with no word of why


def read_call(call: Any, column: str, zone: tzinfo) -> ToolCall:
    name, arguments = name_and_arguments(call, column)
    fields = call if isinstance(call, dict) else {}
    result = reply_value(first_of(fields, "result", "output", "response"))
    return ToolCall(
        name=name,
        arguments={} if arguments is None else arguments,
        timestamp=cells.time(fields.get("timestamp"), column, zone),
        ended_at=cells.time(fields.get("ended_at"), column, zone),
        **outcome(fields, result),
    )


def name_and_arguments(call: Any, column: str) -> tuple[str, Any]:
    fields = call if isinstance(call, dict) else {"name": call}
    inner = first_of(fields, "function", "custom")
    body = inner if isinstance(inner, dict) else fields
    name = first_of(body, "name", "tool", "tool_name", "function")
    if not isinstance(name, str) or not name.strip():
        raise Refusal("call.no_name", column=column, value=cells.excerpt(call))
    arguments = first_of(body, *_ARGUMENTS)
    if fields.get("type") in ("custom", "custom_tool_call"):  # these take free text, which is no fault
        return name.strip(), {"input": arguments}
    return name.strip(), _arguments(arguments) if isinstance(arguments, str) else arguments


def _arguments(text: str) -> Any:
    """Read strictly: JSON that the tool could not have parsed is a finding about the agent."""
    if not text.strip():
        return None
    try:
        _STRICT.decode(text)
    except (ValueError, RecursionError):
        return text
    data = decode_if_json(text)
    return data if isinstance(data, dict) else text


def outcome(fields: dict[str, Any], result: Any) -> dict[str, Any]:
    """A call's result and error. Under a bare failure flag, the reply is the error."""
    error = None if spells_no_error(fields.get("error")) else fields.get("error")
    if error and error is not True:
        return {"result": result, "error": as_text(error)}
    if error or _is_marked_failed(fields, result):
        reply = as_text(result)
        return {"result": None, "error": reply if reply and not spells_no_error(reply) else _FAILED}
    return {"result": result, "error": None}


def _is_marked_failed(fields: dict[str, Any], result: Any) -> bool:
    said = {name: as_text(fields.get(name)).lower() for name in ("is_error", "isError", "success", "status")}
    if "true" in (said["is_error"], said["isError"]) or said["success"] == "false":
        return True
    return said["status"] in ("failed", "error") or (isinstance(result, dict) and result.get("isError") is True)  # MCP


def spells_no_error(value: Any) -> bool:
    """As a log does that turns every value into text."""
    return isinstance(value, str) and value.strip().lower() in ("false", "null", "none", "nan", "n/a", "-", "0")


def first_of(fields: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None
