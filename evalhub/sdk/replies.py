"""A model's reply in one form, from OpenAI's chat and Responses APIs or from Anthropic's, streamed or not."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evalhub.formats.conversations.content import reply_value
from evalhub.formats.jsontext import as_text
from evalhub.formats.messages import say
from evalhub.formats.records import Usage
from evalhub.formats.usage import usage_in

Json = dict[str, Any]


@dataclass(frozen=True)
class RequestedCall:
    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class ModelReply:
    model: str = ""
    text: str = ""
    calls: list[RequestedCall] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


def read_model_reply(body: Json) -> ModelReply:
    parts = list(_parts(body))
    return ModelReply(
        model=str(body.get("model") or ""),
        text="".join(part for part in parts if isinstance(part, str)),
        calls=[part for part in parts if isinstance(part, RequestedCall)],
        usage=usage_in(body),
        error=_error(body.get("error")),
    )


def _parts(node: Any) -> Iterator[str | RequestedCall]:
    match node:
        case str():
            yield node
        case list():
            for item in node:
                yield from _parts(item)
        case {"choices": [{"message": dict(message)}, *_]}:
            yield from _parts([message.get(key) for key in ("content", "refusal", "tool_calls")])
        case {"type": "text" | "output_text", "text": inner} | {"type": "refusal", "refusal": inner}:
            yield from _parts(inner)
        case {"type": "message", "content": inner} | {"output": list(inner)}:
            yield from _parts(inner)
        case {"function": dict(call)} | {"custom": dict(call)}:
            yield _requested(node.get("id"), call)
        case {"type": "function_call" | "custom_tool_call" | "tool_use"}:
            yield _requested(node.get("call_id") or node.get("id"), node)


def _requested(call_id: str | None, call: Json) -> RequestedCall:
    arguments = call.get("arguments", call.get("input")) or {}
    return RequestedCall(str(call_id or ""), str(call.get("name") or "?"), _decoded(arguments))


def _decoded(value: Any) -> Any:
    """Invalid JSON stays text: it is a finding about the agent."""
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return value


def _error(error: Any) -> str | None:
    if isinstance(error, dict):
        error = error.get("message") or error
    return str(error) if error else None


def tool_results(request: Json) -> dict[str, Json]:
    """What a request tells the model about earlier tool calls, by call id. A reused id gives its latest result."""
    return dict(_results(request.get("messages") or request.get("input")))


def _results(node: Any) -> Iterator[tuple[str, Json]]:
    match node:
        case list():
            for item in node:
                yield from _results(item)
        case {"role": "tool", "tool_call_id": call_id, "content": content} | {"call_id": call_id, "output": content}:
            yield call_id, {"result": reply_value(content)}
        case {"type": "tool_result", "tool_use_id": call_id}:
            result = reply_value(node.get("content"))
            if node.get("is_error") or node.get("status") == "failed":
                yield call_id, {"error": as_text(result) or str(say("sdk.tool_failed"))}
            else:
                yield call_id, {"result": result}
        case {"content": list(blocks)}:
            yield from _results(blocks)
