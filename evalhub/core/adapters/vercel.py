"""The Vercel AI SDK's model messages and UI messages, from version 4 on."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from evalhub.core.adapters import openai_chat, plain
from evalhub.core.adapters.events import Boundary, Event, Reply, omitted
from evalhub.core.adapters.nodes import Node

_NOT_SAID = ("source", "source-url", "source-document", "tool-approval-request", "tool-approval-response")
_DENIED = "denied"


def read(node: Node) -> list[Event] | None:
    kind = node.type
    if node.has("role"):
        return _ui_message(node)
    if kind == "step-start":
        return [Boundary()]
    if kind in _NOT_SAID or kind.startswith("data-"):
        return node.aside(*node.unknown())
    if kind == "redacted-reasoning":
        node.rest()
        return omitted("reasoning")
    if kind == "tool-call":
        return [plain.call(node)]
    if kind in ("tool-result", "tool-error"):
        return [*node.aside("input", "args", "experimental_content"), _reply(node)]
    if kind == "tool-invocation":
        return [plain.call(node.child("toolInvocation"))]
    if kind == "dynamic-tool" or kind.startswith("tool-"):
        return _tool_part(node)
    return None


def _ui_message(node: Node) -> list[Event] | None:
    """Version 4 keeps `content` and `toolInvocations` beside the parts that replace them."""
    speaker = node.text("role").strip().lower()
    if node.peek("parts") and isinstance(node.peek("content"), str):
        parts = node.parser.content(node.take("parts"), openai_chat.ROLES.get(speaker, node.role))
        if speaker in openai_chat.ROLES:
            return [*node.aside("content", "toolInvocations"), Boundary(), *parts, Boundary()]
    if not isinstance(node.peek("toolInvocations"), list):
        return None
    events: list[Event] = []
    for _, calls in groupby(node.take("toolInvocations"), lambda call: isinstance(call, dict) and call.get("step")):
        events += [Boundary(), *plain.read_calls(node.parser, list(calls))]
    events += openai_chat.message(node, speaker)
    node.lacks_value = False
    return events


def _tool_part(node: Node) -> list[Event]:
    """A call with its reply. The calls of one step were still asked for together."""
    name = node.take("toolName") or (node.type.removeprefix("tool-") if node.has("toolCallId") else None)
    node.skip("title", "approval", "callProviderMetadata", "resultProviderMetadata", "toolMetadata", "inputEncoding")
    raw = node.take("rawInput")
    read = plain.call(node, name, None if node.has("input") else raw)
    if node.peek("state") == "output-denied":
        read = replace(read, call=read.call.model_copy(update={"error": _DENIED}))
    return [replace(read, finished=node.peek("providerExecuted") is True)]


def _reply(node: Node) -> Reply:
    output: Any = node.peek("output")
    error: Any
    match output:
        case {"type": "text" | "json" | "content", "value": result}:
            error = None
        case {"type": "error-text" | "error-json", "value": result}:
            error = True
        case {"type": "execution-denied"}:
            result, error = None, output.get("reason") or _DENIED
        case _:
            return plain.reply(node, error=node.take("error") or node.type == "tool-error" or None)
    node.skip("output")
    return plain.reply(node, result, error)
