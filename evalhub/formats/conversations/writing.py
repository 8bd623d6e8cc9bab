from collections.abc import Iterable
from typing import Any

from evalhub.formats.jsontext import encode
from evalhub.formats.records import Entry, ToolCall, Turn


def write_messages(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    """OpenAI chat messages. A call's times and `error`, for which that form has no place, are extra keys."""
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
    request |= call.model_dump(mode="json", include={"timestamp", "ended_at"}, exclude_none=True)
    content = encode(call.result) if isinstance(call.result, dict | list) else call.result
    reply = {"role": "tool", "tool_call_id": call_id, "content": content}
    if call.error:
        reply["error"] = call.error
    return [{"role": "assistant", "content": None, "tool_calls": [request]}, reply]
