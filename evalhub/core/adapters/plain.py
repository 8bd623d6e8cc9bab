"""EvalHub's own form of a call, `{name, arguments, result, error}`, under the names that logs give those fields.

The vendors' adapters build their calls and replies with it.
"""

import json
from typing import Any

from evalhub.core.adapters.events import Call, Event, Reply
from evalhub.core.adapters.nodes import Node, Parser, is_blank
from evalhub.core.adapters.results import outcome
from evalhub.core.json_text import decode_if_json
from evalhub.core.messages import UserError
from evalhub.core.records.entries import ToolCall
from evalhub.core.tables import cells
from evalhub.core.values import IN_ORDER

NAMES = ("name", "tool", "tool_name", "function_name", "function")
ARGUMENTS = (
    *("arguments", "args", "input", "parameters", "params", "kwargs", "action"),
    *("tool_input", "tool_args", "tool_arguments", "tool_kwargs", "input_parameters", "inputs", "partial_json"),
)
RESULTS = ("result", "output", "response", "tool_output", "tool_result", "observation", "return_value")
_REPLY_IDS = ("tool_call_id", "tool_use_id", "call_id")
_OUTCOME = ("error", "error_text", "error_message", "exception", "is_error", "success", "ok", "status")
_SIMPLE = {"name", "arguments", "result", "error"}
_STRICT = json.JSONDecoder(parse_constant=int)  # int refuses NaN and Infinity


def read_calls(parser: Parser, value: Any) -> list[Event]:
    """A list that holds only calls: names, objects in this form, or any vendor's."""
    events: list[Event] = []
    for item in cells.items(value, parser.column) or []:
        item = decode_if_json(item)
        node = Node(item if isinstance(item, dict) else {"name": item}, "assistant", parser)
        is_plain = node.has(*NAMES, "custom") and not node.type.endswith(("_call", "_output", "result"))
        known = [] if is_plain else parser.recognise(item, "assistant") or []
        if any(isinstance(event, Call | Reply) for event in known):
            events += known
        else:
            read = call(node)
            events += [*node.leftovers(), read]
    return events


def simple_calls(items: Any) -> list[ToolCall] | None:
    """As ``read_calls`` at a quarter of the cost, for a list whose keys all have EvalHub's own names. Else None."""
    if not (isinstance(items, list) and all(map(_is_simple, items))):
        return None
    return [
        ToolCall(
            name=item["name"],
            arguments=item["arguments"],
            **outcome({"error": item["error"]} if item.get("error") else {}, item.get("result")),
        )
        for item in items
    ]


def _is_simple(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and item.keys() <= _SIMPLE
        and isinstance(item.get("arguments"), dict)
        and isinstance(name := item.get("name"), str)
        and name[:1].isalpha()
        and name == name.strip()
    )


def call(node: Node, name: Any = None, arguments: Any = None) -> Call:
    """Pass the name or the arguments where the vendor has its own place for them."""
    is_wrapped = any(isinstance(node.peek(key), dict) for key in ("function", "custom"))
    body = node.child("function", "custom") if is_wrapped else node
    name = name or body.take(*NAMES) or node.take(*NAMES)
    if not isinstance(name, str) or not name.strip() or name.lstrip()[0] in '"{[':  # JSON text would match no rule
        raise UserError("call.no_name", column=node.parser.column, value=cells.excerpt(node.data))
    ending = outcome(_flags(node), node.take(*RESULTS, "content") if node.has(*ARGUMENTS) else node.take(*RESULTS))
    if arguments is None:
        arguments = _arguments(body if body.has(*ARGUMENTS) else node, node.type in ("custom", "custom_tool_call"))
    column, zone = node.parser.column, node.parser.zone
    batch = node.take("batch")
    read = ToolCall(
        name=name.strip(),
        timestamp=cells.time(node.take("timestamp"), column, zone),
        ended_at=cells.time(node.take("ended_at"), column, zone),
        batch=batch if type(batch) is int else None,
        **ending,
        # JSON that the tool could not have parsed stays text, because rules must report it..
        **({} if arguments is None else {"arguments": arguments}),
    )
    return Call(read, node.text(*_REPLY_IDS, "id"))


def _arguments(node: Node, is_free_text: bool) -> Any:
    value = node.need(*ARGUMENTS)
    if is_free_text or (isinstance(value, str) and value == node.peek("tool_input") and value[:1] not in '{["'):
        return {"input": value}
    if isinstance(value, str):
        value = _strictly(value)
    if is_blank(value):
        node.lacks_value |= any(isinstance(decode_if_json(other), dict | list) for other in node.unknown().values())
    return value


def _strictly(text: str) -> Any:
    """JSON that the tool could not have parsed stays text: it is a finding about the agent."""
    if not text.strip():
        return None
    try:
        _STRICT.decode(text)
    except (ValueError, RecursionError):
        return text
    data = decode_if_json(text)
    return data if isinstance(data, dict) else text


def reply(node: Node, result: Any = None, error: Any = None) -> Reply:
    """Pass the result or the error where the vendor has its own place for them."""
    if result is None and error is None:
        result = node.take("content", *RESULTS, "parts", "text")
        node.lacks_value |= result is None and not node.has("error")
    flags = _flags(node) | ({} if error is None else {"error": error})
    return Reply(
        id=node.text(*_REPLY_IDS),
        name=node.text("name", "tool_name"),
        partial=flags["status"] == "running",
        **outcome(flags, result),
    )


def _flags(node: Node) -> dict[str, Any]:
    flags = {name: node.take(name) for name in _OUTCOME}
    return flags | {"error": flags["error"] or flags["error_text"] or flags["error_message"] or flags["exception"]}


def likeness(call: ToolCall) -> str:
    """Equal for two records of one call."""
    return IN_ORDER.encode([call.name, call.arguments])
