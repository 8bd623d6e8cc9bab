"""Anthropic's content blocks, including those of the tools that it runs itself."""

from evalhub.core.adapters import plain
from evalhub.core.adapters.events import Event, omitted
from evalhub.core.adapters.nodes import Node

_NOT_SAID = ("thinking", "redacted_thinking", "mcp_tool_listing", "fallback")


def read(node: Node) -> list[Event] | None:
    if node.type == "message" and node.has("content") and node.has("stop_reason", "usage"):
        node.is_envelope = True  # a whole response, which otherwise reads as a chat message
    if node.type.endswith("tool_use"):
        node.role = "assistant"
        return [plain.call(node)]
    if node.type.endswith("tool_result"):
        match node.peek("content"):
            case {"type": str(kind), "error_code": code} if kind.endswith("_error"):
                node.skip("content")
                return [plain.reply(node, error=code)]
        return [plain.reply(node)]
    if node.type in _NOT_SAID:
        node.rest()
        return omitted(node.type)
    return node.placeholder(node.type) if node.type in ("container_upload", "search_result") else None
