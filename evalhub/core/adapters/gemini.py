"""Gemini's contents and parts, in the REST API, the Python SDK and the Agent Development Kit's events."""

from dataclasses import replace
from typing import Any

from evalhub.core.adapters import plain
from evalhub.core.adapters.events import Boundary, Call, Event, Reply, Text, omitted
from evalhub.core.adapters.nodes import Node
from evalhub.core.records.entries import ToolCall

_CODE = "code_execution"
_PARTS = (
    *("text", "function_call", "function_response", "executable_code", "code_execution_result"),
    *("tool_call", "tool_response", "inline_data", "file_data"),
)


def read(node: Node) -> list[Event] | None:
    if node.type or node.has("role"):
        return None
    match node.data:
        case {"candidates": [{"content": dict()} as first, *_]}:  # the others are alternatives
            node.is_envelope = True
            node.skip("candidates")
            earlier = node.parser.messages(node.take("automatic_function_calling_history"), "user")
            return [*earlier, *node.parser.messages([first], "assistant")]
        case {"contents": [dict(), *_]}:
            node.is_envelope = True
            config = node.take("system_instruction")
            system = node.parser.content(config.get("parts") if isinstance(config, dict) else config, "system")
            return [*system, Boundary(), *node.parser.messages(node.take("contents"), "user")]
        case {"content": {"parts": _}}:
            node.is_envelope = True
            return [*_searches(node), *node.parser.messages(node.take("content"), node.role)]
        case {"parts": list()} if not node.has("kind"):
            return [Boundary(), *node.parser.content(node.take("parts"), node.role), Boundary()]
    if node.has(*_PARTS):
        return _part(node)
    return [] if node.has("thought_signature") else None


def _searches(candidate: Node) -> list[Event]:
    """Grounding is a search that Google runs, and it shows only here."""
    grounding = candidate.child("grounding_metadata")
    grounding.is_envelope = True
    queries = grounding.take("web_search_queries")
    return [Call(ToolCall(name="google_search", arguments={"queries": queries}), finished=True)] if queries else []


def _part(node: Node) -> list[Event] | None:
    if any(node.has(key) and not isinstance(node.peek(key), dict) for key in _PARTS[1:]):
        return None
    if node.has("text") and not isinstance(node.peek("text"), str):
        return None
    events: list[Event] = []
    if node.has("text"):
        text = node.text("text")
        events += omitted("reasoning") if node.peek("thought") else [Text(node.role, text)]
    if node.has("function_call", "tool_call"):
        asked = node.child("function_call", "tool_call")
        events.append(plain.call(asked, asked.take("name", "tool_name") or asked.peek("tool_type")))
        asked.skip("tool_type")
    if node.has("function_response", "tool_response"):
        events.append(_reply(node.child("function_response", "tool_response")))
    if node.has("executable_code"):
        events.append(Call(ToolCall(name=_CODE, arguments=node.take("executable_code"))))
    if node.has("code_execution_result"):
        ran = node.child("code_execution_result")
        failed = ran.take("outcome") not in ("OUTCOME_OK", None)
        events.append(replace(plain.reply(ran, ran.text("output"), failed or None), name=_CODE))
    if media := node.take("inline_data", "file_data"):
        events.append(Text(node.role, "[file]", is_placeholder=bool(media)))
    return events


def _reply(node: Node) -> Reply:
    """The response must be an object, so the SDKs put a function's value under `result` or `output`."""
    node.skip("tool_type", "parts")
    response: Any = node.need("response")
    error = None
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"result", "output", "error"}:
        response, error = response.get("result", response.get("output")), response.get("error")
    return replace(plain.reply(node, response, error), id=node.text("id"))
