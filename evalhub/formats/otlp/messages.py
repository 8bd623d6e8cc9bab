"""Each dialect's messages as one flat list of turns, calls and replies, which the conversation reader then pairs."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from evalhub.formats.conversations import content_text, read_messages
from evalhub.formats.conversations.calls import first_of
from evalhub.formats.conversations.content import reply_value
from evalhub.formats.jsontext import as_text, decode_if_json
from evalhub.formats.otlp.spans import Attributes, ToolReply
from evalhub.formats.records import Entry

Part = dict[str, Any]

_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_WRAPPERS = ("message", "message_content", "tool_call")  # OpenInference names each level twice
_CALLS = ("tool_call", "server_tool_call", "function_call", "custom_tool_call", "tool_use", "server_tool_use")
_REPLIES = ("tool_call_response", "_call_output", "tool_result")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_LONGEST_KEY = 120  # which also bounds how deep the messages nest


def indexed(attributes: Attributes, prefix: str) -> list[Any]:
    """The list that keys such as ``prefix.0.tool_calls.1.name`` spell. Indexes may have gaps."""
    tree: dict[str, Any] = {}
    for key in attributes:
        if key.startswith(prefix) and len(key) <= _LONGEST_KEY:
            path, leaf = _place(key.removeprefix(prefix))
            node = tree
            for part in path:
                if not isinstance(node.get(part), dict):
                    node[part] = {}
                node = node[part]
            node[leaf] = attributes[key]
    return _as_list(tree)


@lru_cache(maxsize=4096)
def _place(key: str) -> tuple[tuple[str, ...], str]:
    *path, leaf = key.split(".")
    return tuple(part for part in path if part not in _WRAPPERS), leaf


def _as_list(node: dict[str, Any]) -> list[Any]:
    indexes = sorted(filter(str.isdecimal, node), key=lambda index: (len(index), index))
    return [_with_lists(node[index]) for index in indexes]


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(map(str.isdecimal, node)):
        return _as_list(node)
    return node | {key: _with_lists(value) for key, value in node.items() if isinstance(value, dict)}


def read_inputs(messages: list[Any]) -> tuple[list[Entry], list[ToolReply]]:
    """The conversation so far, and the replies to calls that it does not repeat."""
    items, replies, asked = [], [], set()
    for item in _flattened(messages, "user"):
        if item["type"] == "tool_call":
            asked.add(item["id"])
        elif item["type"] == "tool_result" and item["call_id"] not in asked:
            if not asked:
                replies.append(ToolReply(call_id=item["call_id"], result=reply_value(item["content"])))
                continue
            item["call_id"] = ""  # calls and replies are labelled differently, so pair them by position
        items.append(item)
    return read_messages(items), replies


def read_outputs(messages: list[Any]) -> tuple[list[Entry], list[str]]:
    """What the model said and asked for, and the ids of its calls."""
    items = list(_flattened(messages, "assistant"))
    return read_messages(items), [item["id"] for item in items if item["type"] == "tool_call"]


def _flattened(messages: list[Any], default_role: str) -> Iterator[Part]:
    for message in messages:
        if not isinstance(message, dict):
            yield from _parts([message], default_role)
        elif _is_step(message):  # an item of the Responses API
            yield from _parts([message], "assistant")
        else:
            yield from _message(message, as_text(message.get("role") or message.get("type") or default_role).lower())


def _message(message: Part, role: str) -> Iterator[Part]:
    content = first_of(message, "parts", "contents", "content")
    parts = _as_parts(content)
    if role in ("tool", "function") and not any(map(_is_step, parts)):
        result = content_text(parts) if "parts" in message else content
        yield _reply({"call_id": message.get("tool_call_id"), "content": result})
    else:
        yield from _parts(parts, role)
    calls = message.get("tool_calls") or message.get("function_call") or []
    yield from map(_call, calls if isinstance(calls, list) else [calls])


def _as_parts(content: Any) -> list[Any]:
    """The indexed dialects write a list of parts as JSON text."""
    if isinstance(content, list):
        return content
    parts = decode_if_json(content) if isinstance(content, str) and content.startswith("[{") else None
    if isinstance(parts, list) and any(_is_step(part) or _type(part) in ("text", "input_text") for part in parts):
        return parts
    return [content]


def _parts(parts: list[Any], role: str) -> list[Part]:
    """System prompts and reasoning are left out, as in the SDK's traces."""
    spoken, steps = [], []
    for part in parts:
        kind = _type(part)
        if kind in _CALLS:
            steps.append(_call(part))
        elif kind.endswith(_REPLIES):
            steps.append(_reply(part))
        elif part and kind not in _THOUGHTS:
            spoken.append(part)
    if not (spoken and role in _SPEAKERS):
        return steps
    turn = {"type": "message", "role": _SPEAKERS[role], "content": content_text(spoken)}
    return [*steps, turn] if _SPEAKERS[role] == "user" else [turn, *steps]


def _call(part: Any) -> Part:
    fields = part if isinstance(part, dict) else {}
    call = {"arguments": fields.get("server_tool_call"), **fields}
    if fields.get("type") in ("custom", "custom_tool_call"):  # these take free text
        body = fields["custom"] if isinstance(fields.get("custom"), dict) else fields
        call = {"name": body.get("name"), "arguments": {"input": body.get("input")}}
    return call | {"type": "tool_call", "id": as_text(first_of(fields, "call_id", "id")), "call_id": None}


def _reply(part: Part) -> Part:
    return {
        "type": "tool_result",
        "call_id": as_text(first_of(part, "call_id", "tool_use_id", "id")),
        "content": first_of(part, "response", "result", "output", "content", "server_tool_call_response"),
        "is_error": part.get("is_error"),
    }


def _type(part: Any) -> str:
    return str(part.get("type", "")) if isinstance(part, dict) else ""


def _is_step(part: Any) -> bool:
    kind = _type(part)
    return kind in _CALLS or kind in _THOUGHTS or kind.endswith(_REPLIES)
