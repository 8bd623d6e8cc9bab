"""What the recorder keeps of a model's request and reply.

A reply's output is kept as the vendor sent it, and the server's adapters read it. The recorder itself looks for only
what it needs while the agent runs: the calls that the agent is asked to make, their results, and the last words.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evalhub.sdk.snapshot import snapshot

Json = dict[str, Any]

# Other keys may repeat the prompt, as the Responses API's `instructions` do.
_KEPT = re.compile(r"object|type|role|stop_reason|output|content|\w*(tool_?calls?|function_?calls?|executed_tools)")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MEDIA_PARTS = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")


@dataclass(frozen=True)
class ModelReply:
    model: str = ""
    response: Json | None = None
    usage: Any = None
    error: str | None = None
    is_unreadable: bool = False  # the agent may have found a call in it


def keep_reply(body: Json) -> ModelReply:
    response = {key: _copy(value) for key, value in body.items() if _KEPT.fullmatch(key)}
    if choices := body.get("choices"):  # with n > 1, the first choice is the reply
        response["choices"] = [{"message": {key: _copy(value) for key, value in choices[0]["message"].items()}}]
    error = body.get("error")
    if isinstance(error, dict):
        error = error.get("message") or error
    return ModelReply(
        model=str(body.get("model") or ""),
        response=response if response.keys() & {"choices", "output", "content"} else None,
        usage=snapshot(body.get("usage")),
        error=str(error) if error else None,
        is_unreadable=not error and body.get("status") == "queued",  # a background response, which is fetched later
    )


def _copy(value: Any) -> Any:
    """Item by item, so that a large image does not cut off the calls after it."""
    return [snapshot(item) for item in value] if isinstance(value, list) else snapshot(value)


def _items(response: Json | None) -> list[Json]:
    """A reply's parts and calls in order, for all three APIs."""
    message = response["choices"][0]["message"] if response and "choices" in response else response or {}
    items = _parts(message.get("output") or message.get("content") or message.get("refusal"))
    items += [call | {"type": "tool_call"} for call in _parts(message.get("tool_calls"))]
    if message.get("function_call"):
        items.append({"type": "tool_call", "function": message["function_call"]})
    return [part for item in items for part in (_parts(item.get("content")) if _type(item) == "message" else [item])]


def _parts(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def _type(item: Json) -> str:
    return str(item.get("type"))


def _is_call(item: Json) -> bool:
    return _type(item).endswith(("_call", "tool_use", "_approval_request"))


def _is_for_the_agent(item: Json) -> bool:
    """The provider runs the others itself."""
    kinds = ("tool_call", "function_call", "tool_use", "mcp_approval_request")
    return _type(item) in kinds or (_is_call(item) and bool(item.get("call_id")))


def has_calls(response: Json | None) -> bool:
    return any(map(_is_call, _items(response)))


def requested_calls(response: Json | None) -> list[Json]:
    """`{id, name, arguments}` for each call that the agent is asked to make."""
    return [_request(item) for item in _items(response) if _is_for_the_agent(item)]


def _request(item: Json) -> Json:
    call = next((item[key] for key in ("function", "custom") if isinstance(item.get(key), dict)), item)
    arguments: Any = next((call[key] for key in ("arguments", "input", "action") if call.get(key)), {})
    is_free_text = "custom" in item or _type(item) == "custom_tool_call"
    return {
        "id": str(item.get("call_id") or item.get("id") or ""),
        "name": str(call.get("name") or _type(item).removesuffix("_call")),
        "arguments": {"input": arguments} if is_free_text else _decoded(arguments),
    }


def last_words(response: Json | None) -> str | None:
    """The text after the last tool call, or None if the model waits for a tool."""
    words: list[str] = []
    for item in _items(response):
        if _is_for_the_agent(item):
            return None
        if _is_call(item):
            words.clear()
        elif _type(item) in _TEXT_PARTS:
            words.append(str(item.get("text") or item.get("refusal") or ""))
    return "".join(words)  # with no separator, because Anthropic starts a new part at each citation


def tool_results(request: Json) -> dict[str, Json]:
    """What a request tells the model about earlier tool calls, by call id. A reused id gives its latest result."""
    results: dict[str, Json] = {}
    for message in _parts(request.get("messages") or request.get("input")):
        if message.get("role") in ("tool", "function"):
            results[str(message.get("tool_call_id") or "")] = _outcome(message, message.get("content"))
        elif _type(message).endswith("_output"):
            results[str(message.get("call_id") or message.get("id"))] = _outcome(message, message.get("output"))
        for part in _parts(message.get("content")):
            if _type(part) == "tool_result":
                results[str(part.get("tool_use_id"))] = _outcome(part, part.get("content"))
    return results


def _outcome(flags: Json, content: Any) -> Json:
    parts = _parts(content) if isinstance(content, list) else []
    if parts and len(parts) == len(content) and all(_type(part) in _TEXT_PARTS + _MEDIA_PARTS for part in parts):
        content = "\n".join(str(part.get("text", f"[{_type(part)}]")) for part in parts)
    if flags.get("is_error") or flags.get("status") in ("failed", "error"):
        return {"error": snapshot(content) or "failed"}
    return {"result": snapshot(_decoded(content))}


def _decoded(value: Any) -> Any:
    """Only an object or a list, because a text such as 1.10 is not a number."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_constant=int)  # int refuses NaN and Infinity
    return value
