"""OpenAI's Responses API and Agents SDK, whose calls and replies are items beside the messages."""

from dataclasses import replace

from evalhub.core.adapters import plain
from evalhub.core.adapters.events import Boundary, Call, Event, omitted
from evalhub.core.adapters.nodes import Node

_NAMED_CALLS = ("function_call", "custom_tool_call", "tool_call", "mcp_approval_request")
_REPLIES = ("_call_output", "_call_result", "tool_search_output", "program_output")
_NOT_SAID = (
    *("reasoning", "reasoning_deadline", "compaction", "compaction_trigger", "current_time_reminder"),
    *("mcp_list_tools", "mcp_approval_response", "additional_tools", "configuration_update"),
)


def read(node: Node) -> list[Event] | None:
    kind = node.type
    if isinstance(node.data.get("output"), list) and not kind and _is_response(node):
        node.is_envelope = True
        return [*node.parser.messages(node.take("output"), "assistant"), Boundary()]
    if kind in _NOT_SAID:
        node.rest()
        return omitted(kind)
    if kind in _NAMED_CALLS:
        node.role = "assistant"
        return [plain.call(node)]
    if kind.endswith("_call") or kind == "program":
        return [_built_in_call(node)]
    if kind.endswith(_REPLIES):
        node.role = "user"
        match node.peek("output"):
            case {"type": "text", "text": str(text)}:  # the JavaScript Agents SDK
                node.skip("output")
                return [plain.reply(node, text)]
        reply = plain.reply(node, node.take("tools"))
        return [replace(reply, id=reply.id or node.text("id"))]
    return None


def _is_response(node: Node) -> bool:
    items = node.data["output"]
    return node.peek("object") == "response" or (
        not node.has("role", *plain.NAMES) and any(isinstance(item, dict) and "type" in item for item in items)
    )


def _built_in_call(node: Node) -> Call:
    """It is named by its type, unless it has a name. One with a `call_id` is the app's to run, and a reply follows."""
    node.role = "assistant"
    node.skip("container_id", "pending_safety_checks", "execution", "environment", "fingerprint")
    resumes, found = node.text("approval_request_id"), node.take("results", "outputs")
    name = node.peek("name") or node.type.removesuffix("_call")
    states_arguments = node.has("arguments", "args", "input") or isinstance(node.peek("action"), dict)
    read = plain.call(node, name, None if states_arguments else {})
    call = read.call
    if not states_arguments and node.type != "mcp_call":
        call = call.model_copy(update={"arguments": node.rest()})
    node.lacks_value |= not (states_arguments or call.arguments)
    if call.result is None and found is not None:
        call = call.model_copy(update={"result": found})
    return Call(call, read.id, finished=not node.has("call_id"), resumes=resumes)
