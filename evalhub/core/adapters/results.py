"""What a tool gave back: its result, or its error."""

from typing import Any

from evalhub.core.json_text import as_text, decode_if_json

_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MEDIA_PARTS = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")
_OF_A_TEXT_PART = {"type", "text", "annotations", "citations", "cache_control"}
_FAILED = "failed"  # for a call that is flagged with no word of why


def outcome(flags: dict[str, Any], reply: Any) -> dict[str, Any]:
    """`result` and `error`, from its reply and the keys beside it. With a bare flag, the reply is the error."""
    result = reply_value(reply)
    if message := _tool_message(result):
        flags, result = flags | {"status": message.get("status")}, reply_value(message["content"])
    error = None if spells_no_error(flags.get("error")) else flags.get("error")
    if error and error is not True:
        return {"result": result, "error": as_text(error)}
    if error or _is_marked_failed(flags, result):
        words = as_text(result)
        return {"result": None, "error": words if words and not spells_no_error(words) else _FAILED}
    return {"result": result, "error": None}


def _tool_message(result: Any) -> dict[str, Any] | None:
    """A LangChain tool returns its result inside a message, which tracers record whole."""
    match result:
        case (
            {"type": "tool", "data": {"content": _} as message}
            | {"lc": _, "id": [*_, "ToolMessage"], "kwargs": {"content": _} as message}
            | ({"type": "tool", "tool_call_id": _, "content": _} as message)
        ):
            return dict(message)
    return None


def _is_marked_failed(flags: dict[str, Any], result: Any) -> bool:
    said = {name: as_text(value).lower() for name, value in flags.items() if isinstance(value, str | bool)}
    if said.get("is_error") == "true" or "false" in (said.get("success"), said.get("ok")):
        return True
    return said.get("status") in ("failed", "error") or (isinstance(result, dict) and result.get("isError") is True)


def spells_no_error(value: Any) -> bool:
    """As a log does that turns every value into text."""
    return isinstance(value, str) and value.strip().lower() in ("false", "null", "none", "nan", "n/a", "-", "0")


def reply_value(content: Any) -> Any:
    """Data where the reply is a JSON object or list, so that rules can match its fields, or else as given."""
    if isinstance(content, list) and content and all(map(_is_part, content)):
        texts = (as_text(part["text"]) if part["type"] in _TEXT_PARTS else f"[{part['type']}]" for part in content)
        content = "\n".join(filter(None, texts))
    return decode_if_json(content)


def _is_part(part: Any) -> bool:
    """A tool's own data may have a `type` too."""
    if not isinstance(part, dict):
        return False
    if part.get("type") in _TEXT_PARTS:
        return "text" in part and part.keys() <= _OF_A_TEXT_PART
    return part.get("type") in _MEDIA_PARTS and bool(part.keys() & {"source", "image_url", "file_data", "file_id"})
