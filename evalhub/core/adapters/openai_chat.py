"""OpenAI's chat completions. Other vendors fill the same message, a role with content, with their own parts."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from evalhub.core.adapters import plain
from evalhub.core.adapters.events import Boundary, Call, Event, Reply, Role, Text, Unread
from evalhub.core.adapters.nodes import Node
from evalhub.core.json_text import as_text, encode
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.tables import cells

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
TOOL_ROLES = ("tool", "function")
_MEDIA = re.compile(r"(input_|output_)?(image|audio|video|file|document)(_url|_file)?|blob|uri|media")


def read(node: Node) -> list[Event] | None:
    match node.data:
        case {"choices": [{"message": dict(first)}, *_]}:  # the other choices are alternatives
            node.is_envelope = True
            node.skip("choices")
            return node.parser.messages([first | {"role": first.get("role") or "assistant"}], "assistant")
        case {"messages": list() | str()} if not node.has("role"):
            node.is_envelope = True
            system = node.parser.content(node.take("system"), "system")
            return [*system, Boundary(), *node.parser.messages(node.take("messages"), node.role)]
        case {"message": {"role": _}} if not node.has("content"):
            node.is_envelope = True
            return node.parser.messages(node.take("message"), node.role)
        case {"type": "function", "function": dict()} | {"type": "custom", "custom": dict()}:
            return [plain.call(node)]
    if speaker := node.peek("role") or (node.type.lower() in (*ROLES, *TOOL_ROLES) and node.type):
        return message(node, as_text(speaker).strip().lower())
    if node.type == "message" and node.has("content"):
        return message(node, node.role)
    if node.type in ("text", "input_text", "output_text", "refusal"):
        text = node.need("text", "refusal", "content")
        return [Text(node.role, text)] if isinstance(text, str) else node.parser.content(text, node.role)
    return node.placeholder(node.type) if _MEDIA.fullmatch(node.type) else None


def message(node: Node, speaker: str, more_calls: Iterable[Any] = ()) -> list[Event]:
    """`more_calls` are further lists in which the vendor keeps the message's calls."""
    if speaker in TOOL_ROLES:
        return _tool_message(node)
    if speaker not in ROLES:
        raise UserError("conversation.unknown_role", column=node.parser.column, role=cells.excerpt(speaker))
    node.role = role = ROLES[speaker]
    events = node.parser.content(node.take("content", "text", "parts", "contents", "refusal"), role)
    if role == "assistant" and _is_sent_to_a_tool(node):
        events.append(Unread("recipient", node.take("recipient")))
    if node.take("audio") and not _says_something(events):
        events.append(Text(role, "[audio]", is_placeholder=True))
    for calls in (node.take("tool_calls"), node.take("function_call"), *more_calls):
        if calls:
            events += _not_among(events, plain.read_calls(node.parser, calls))
    node.lacks_value |= not _says_something(events)
    return [Boundary(), *events, Boundary()]


def _is_sent_to_a_tool(node: Node) -> bool:
    """In a ChatGPT export and in Harmony, a call is a message with the tool as its recipient."""
    is_routed = node.has("channel") or isinstance(node.peek("content"), dict)
    return is_routed and node.peek("recipient") not in (None, "", "all", "user", "assistant")


def _says_something(events: list[Event]) -> bool:
    return any(isinstance(event, Call | Reply) or (isinstance(event, Text) and event.text) for event in events)


def _not_among(earlier: list[Event], listed: list[Event]) -> list[Event]:
    """One call may stand both among a message's parts and in its list of calls."""
    known = Counter(plain.likeness(event.call) for event in earlier if isinstance(event, Call))
    new = []
    for event in listed:
        if known and isinstance(event, Call) and known[plain.likeness(event.call)]:
            known[plain.likeness(event.call)] -= 1
        else:
            new.append(event)
    return new


def _tool_message(node: Node) -> list[Event]:
    node.role = "user"
    parts = node.peek("content") or node.peek("parts")
    if isinstance(parts, list) and not node.has("tool_call_id"):  # each part may be a reply of its own
        with suppress(UserError):
            events = node.parser.content(parts, "system")
            if any(isinstance(event, Reply) for event in events) or not events:
                node.take("content", "parts")
                return [Boundary(), *events]
    return [plain.reply(node)]


def write_messages(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    """A call's times, `batch` and `error`, for which this form has no place, are extra keys."""
    messages: list[dict[str, Any]] = []
    for position, entry in enumerate(entries, 1):
        if isinstance(entry, Turn):
            messages.append({"role": entry.role, "content": entry.text})
        else:
            messages += _call_and_reply(entry, f"call_{position}")
    return messages


def _call_and_reply(call: ToolCall, call_id: str) -> list[dict[str, Any]]:
    arguments = encode(call.arguments) if isinstance(call.arguments, dict) else call.arguments
    request = {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
    request |= call.model_dump(mode="json", include={"timestamp", "ended_at", "batch"}, exclude_none=True)
    content = encode(call.result) if isinstance(call.result, dict | list) else call.result
    reply = {"role": "tool", "tool_call_id": call_id, "content": content}
    if call.error:
        reply["error"] = call.error
    return [{"role": "assistant", "content": None, "tool_calls": [request]}, reply]
