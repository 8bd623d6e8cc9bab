"""LangChain's messages: as `model_dump`, `messages_to_dict` and `dumpd` write them, and an agent executor's result."""

from dataclasses import replace
from typing import Any

from evalhub.core.adapters import openai_chat, plain
from evalhub.core.adapters.events import Boundary, Event, Unread, omitted
from evalhub.core.adapters.nodes import Node
from evalhub.core.json_text import as_text

_SPEAKERS = ("human", "ai", "system", "tool", "function", "chat")


def read(node: Node) -> list[Event] | None:
    match node.data:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict()} if _speaker(name):
            node.skip("lc", "id")
            return _message(node.child("kwargs"), _speaker(name))
        case {"type": str(name), "data": dict()} if _speaker(name) and not node.has("content"):
            return _message(node.child("data"), _speaker(name))
        case {"intermediate_steps": list(), "output": _}:
            node.is_envelope = True
            steps = [event for step in node.take("intermediate_steps") for event in _step(node, step)]
            return [*steps, *node.parser.content(node.take("output"), "assistant"), Boundary()]
        case {"type": "invalid_tool_call" | "server_tool_call" | "tool_call_chunk"}:
            node.role = "assistant"
            return [*node.aside("extras"), plain.call(node, arguments=node.take("server_tool_call"))]
        case {"type": "reasoning_content"}:
            node.rest()
            return omitted("reasoning")
    if node.has("extras") and node.type:
        node.skip("extras")
    if _speaker(node.type) and not node.has("function", "tool"):
        return _message(node, _speaker(node.type))
    if node.has("role") and node.has("additional_kwargs", "invalid_tool_calls"):  # as Langfuse rewrites them
        return _message(node, "chat")
    return None


def _speaker(kind: str) -> str:
    """From `ai`, `AIMessage` or `AIMessageChunk`."""
    name = kind.lower().removesuffix("chunk").removesuffix("message")
    return name if name in _SPEAKERS else ""


def _message(node: Node, speaker: str) -> list[Event]:
    if speaker == "chat" or node.has("role"):
        speaker = node.text("role").strip().lower()
    original = node.child("additional_kwargs")  # the provider's own fields, which may repeat the calls
    original.is_envelope = True
    lists = [node.take("invalid_tool_calls"), original.take("tool_calls")]
    if not (node.peek("tool_calls") or any(lists)):
        lists += [original.take("function_call"), node.take("tool_call_chunks")]
    node.skip("chunk_position")
    return [*node.aside("tool_call_chunks"), *openai_chat.message(node, speaker, lists)]


def _step(result: Node, step: Any) -> list[Event]:
    match step:
        case [{"kwargs": {"tool": _} as action} | ({"tool": _} as action), observation]:
            node = Node(dict(action), "assistant", result.parser)
            node.skip("log", "message_log")
            call = plain.call(node)
            reply = plain.reply(Node({}, "user", result.parser), observation)
            return [*node.leftovers(), call, replace(reply, id=call.id)]
    return [Unread("intermediate_steps", as_text(step))]
