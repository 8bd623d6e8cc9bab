"""What a message says, as text."""

from typing import Any

from evalhub.formats.jsontext import as_text, decode_if_json

_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MEDIA_PARTS = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")


def content_text(content: Any) -> str:
    """A part that is not text leaves its type in brackets, such as [image]."""
    if isinstance(content, list):
        return "\n".join(text for part in content if (text := _part_text(part)))
    return _part_text(content)


def _part_text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    kind = part.get("type")
    if kind in _TEXT_PARTS or part.keys() == {"text"}:
        return as_text(part.get("text", part.get("refusal", part.get("content"))))
    return f"[{kind}]" if isinstance(kind, str) else as_text(part)


def reply_value(content: Any) -> Any:
    """A tool's reply: data where it is a JSON object or list, so that rules can match its fields, or else as given."""
    if isinstance(content, list) and content and all(map(_is_part, content)):
        content = content_text(content)
    return decode_if_json(content)


def _is_part(part: Any) -> bool:
    """A tool's own data may have a `type` too."""
    if not isinstance(part, dict):
        return False
    if part.get("type") in _TEXT_PARTS:
        return "text" in part and part.keys() <= {"type", "text", "annotations", "citations", "cache_control"}
    return part.get("type") in _MEDIA_PARTS and bool(part.keys() & {"source", "image_url", "file_data", "file_id"})
