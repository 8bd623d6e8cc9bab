"""Assembling a streamed reply into the body that the same call would return without streaming."""

import json
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress

from evalhub.sdk.replies import Json

_JOINED = ("content", "refusal", "tool_calls", "function_call")


def assemble(stream: bytes) -> Json:
    events = _events(stream)
    kinds = {str(event.get("type")) for event in events}
    if "message_start" in kinds:
        body, ended = _anthropic(events), "message_stop" in kinds
    elif any(kind.startswith("response.") for kind in kinds):
        body, ended = _responses(events)
    else:
        body, ended = _chat(events)
    errors = [event.get("error") or event for event in events if event.get("error") or event.get("type") == "error"]
    if errors or not ended:
        body["error"] = errors[0] if errors else "The stream was cut short."
    return body


def _events(stream: bytes) -> list[Json]:
    """Server-sent events. Bytes are split, because text would also be split at line separators inside a JSON string."""
    events: list[Json] = []
    data: list[bytes] = []
    for line in [*stream.removeprefix(BOM_UTF8).splitlines(), b""]:
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif data and not line:
            text, data = b"\n".join(data).decode(errors="replace").strip(), []
            with suppress(ValueError):  # the last event of a broken stream
                events.append({"type": "done"} if text.startswith("[DONE]") else json.loads(text))
    return events


def _chat(events: list[Json]) -> tuple[Json, bool]:
    body: Json = {}
    parts: list[Json] = []
    fragments: list[Json] = []
    others: Json = {}  # the adapters read these fields or report them as unread
    ended = {"type": "done"} in events
    for event in events:
        body |= {key: event[key] for key in ("model", "usage") if event.get(key)}
        for choice in event.get("choices") or []:
            if choice.get("index"):  # with n > 1, the first choice is the reply
                continue
            delta = choice.get("delta") or {}
            content = delta.get("content") or delta.get("refusal") or []  # Mistral streams lists of parts
            parts += content if isinstance(content, list) else [{"type": "text", "text": content}]
            fragments += delta.get("tool_calls") or []
            if delta.get("function_call"):
                fragments.append({"index": -1, "function": delta["function_call"]})
            others |= {key: value for key, value in delta.items() if value and key not in _JOINED}
            ended = ended or bool(choice.get("finish_reason"))
    message = others | {"content": parts, "tool_calls": [_chat_call(call) for call in _by_call(fragments)]}
    return body | {"choices": [{"message": message}]}, ended


def _by_call(fragments: list[Json]) -> list[list[Json]]:
    """Some endpoints give every call the index 0, and only a new id with a name shows where the next begins."""
    calls: list[list[Json]] = []
    latest: dict[int, list[Json]] = {}
    for fragment in fragments:
        index = fragment.get("index", len(calls))
        new_id = index in latest and fragment.get("id") not in (None, "", latest[index][0].get("id"))
        if index not in latest or (new_id and (fragment.get("function") or {}).get("name")):
            calls.append([])
            latest[index] = calls[-1]
        latest[index].append(fragment)
    return calls


def _chat_call(fragments: list[Json]) -> Json:
    kind, key = ("custom", "input") if "custom" in fragments[0] else ("function", "arguments")
    pieces = [fragment.get(kind) or {} for fragment in fragments]
    name = next((piece["name"] for piece in pieces if piece.get("name")), "")
    arguments = "".join(piece.get(key) or "" for piece in pieces)
    return {"id": fragments[0].get("id"), "type": kind, kind: {"name": name, key: arguments}}


def _responses(events: list[Json]) -> tuple[Json, bool]:
    body: Json = {}
    items: list[Json] = []
    text: list[str] = []
    for event in events:
        match event.get("type"):
            case "response.completed" | "response.incomplete" | "response.failed":
                return event["response"], True
            case "response.created":
                body = event["response"]
            case "response.output_text.delta":
                text.append(event["delta"])
            case "response.output_item.done" if event["item"].get("type") != "message":
                items.append(event["item"])  # the provider may have run it
    return body | {"output": [*items, {"type": "message", "content": "".join(text)}]}, False


def _anthropic(events: list[Json]) -> Json:
    body: Json = {}
    blocks: dict[int, Json] = {}
    pieces: dict[int, list[str]] = defaultdict(list)
    for event in events:
        match event.get("type"):
            case "message_start":
                body = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                pieces[event["index"]].append(event["delta"].get("text") or event["delta"].get("partial_json") or "")
            case "message_delta":  # its counts are cumulative
                counts = {key: count for key, count in (event.get("usage") or {}).items() if count is not None}
                body["usage"] = (body.get("usage") or {}) | counts
    for index, block in blocks.items():
        if joined := "".join(pieces[index]):
            block |= {"text": block.get("text", "") + joined} if block["type"] == "text" else {"input": joined}
    return body | {"type": "message", "content": list(blocks.values())}
