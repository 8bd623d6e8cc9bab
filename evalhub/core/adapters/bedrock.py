"""Amazon Bedrock's Converse API, whose blocks are objects with one key. Its `{text}` block reads as Gemini's does."""

from typing import Any

from evalhub.core.adapters import plain
from evalhub.core.adapters.events import Event, omitted
from evalhub.core.adapters.nodes import Node
from evalhub.core.json_text import as_text

_MEDIA = ("image", "document", "video", "audio", "searchResult")


def read(node: Node) -> list[Event] | None:
    match node.data:
        case {"output": {"message": {"role": _}}}:
            node.is_envelope = True
            return node.parser.messages(node.take("output"), "assistant")
        case {"role": _} | {"type": _}:
            return None
        case {"toolUse": dict()}:
            return [plain.call(node.child("toolUse"))]
        case {"toolResult": dict()}:
            block = node.child("toolResult")
            return [plain.reply(block, _result(block.need("content")))]
        case {"reasoningContent": _}:
            node.skip("reasoningContent")
            return omitted("reasoning")
        case {"citationsContent": dict()}:
            return node.parser.content(node.child("citationsContent").need("content"), node.role)
        case {"guardContent": {"text": {"text": text}}}:
            node.skip("guardContent")
            return node.parser.content(text, node.role)
        case {"cachePoint": _}:
            node.skip("cachePoint")
            return []
    kind = next(iter(node.data), "")
    return node.placeholder(kind) if len(node.data) == 1 and kind in _MEDIA else None


def _result(blocks: Any) -> Any:
    if not isinstance(blocks, list):
        return blocks
    values = [_value(block) for block in blocks]
    return values[0] if len(values) == 1 else "\n".join(map(as_text, values))


def _value(block: Any) -> Any:
    match block:
        case {"json": value} | {"text": value}:
            return value
        case dict() if kind := next((kind for kind in _MEDIA if kind in block), None):
            return f"[{kind}]"
    return block
