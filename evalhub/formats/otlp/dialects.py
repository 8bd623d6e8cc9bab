"""What a span means in the OpenTelemetry GenAI, OpenInference and OpenLLMetry conventions."""

import re
from typing import Any

from evalhub.formats.conversations.calls import first_of, outcome
from evalhub.formats.conversations.content import reply_value
from evalhub.formats.jsontext import as_text, decode_if_json
from evalhub.formats.limits import MAX_COUNT, MAX_ID_LENGTH
from evalhub.formats.messages import Refusal
from evalhub.formats.otlp.messages import indexed, read_inputs, read_outputs
from evalhub.formats.otlp.spans import Attributes, SentSpan, SpanKind, SpanRecord
from evalhub.formats.records import ToolCall, Usage
from evalhub.formats.usage import usage_in

HIDDEN = "__REDACTED__"

KIND_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type")
KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(["chat", "generate_content", "text_completion", "completion", "llm"], "model"),
    **dict.fromkeys(["execute_tool", "tool"], "tool"),
    **dict.fromkeys(["invoke_agent", "invoke_workflow", "agent", "chain", "workflow"], "agent"),
}
MODEL = ("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "gen_ai.request.model")
INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
CACHED_TOKENS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
USER = ("user.id", "enduser.id", "traceloop.association.properties.user_id")
SESSION = ("session.id", "gen_ai.conversation.id", "traceloop.association.properties.session_id")
INPUT = ("input.value", "traceloop.entity.input")
OUTPUT = ("output.value", "traceloop.entity.output")

_MODEL_ONLY = re.compile(r"(?:gen_ai\.prompt|gen_ai\.completion|llm\.input_messages)\.\d|gen_ai\.usage\.output_tokens")


def read_span(span: SentSpan) -> SpanRecord:
    attributes = {key: value for key, value in span.attributes.items() if value != HIDDEN}
    kind = _kind(attributes)
    try:
        fields = _READERS[kind](attributes, span) if kind in _READERS else {}
    except Refusal:  # cut off in the middle, by a limit on the number or length of attributes
        fields = {"damaged": True}
    if kind in ("model", "tool") and span.dropped_attributes:
        fields["damaged"] = True
    if kind == "model":
        fields |= _accounts(attributes)
    return SpanRecord(
        span_id=span.span_id,
        parent_id=span.parent_id,
        kind=kind,
        start=span.start,
        end=span.end,
        error=span.error,
        user_id=_name(attributes, *USER),
        session_id=_name(attributes, *SESSION),
        **fields,
    )


def _kind(attributes: Attributes) -> SpanKind:
    stated = [as_text(attributes[key]).lower() for key in KIND_KEYS if key in attributes]
    if stated:
        return next((KINDS[name] for name in stated if name in KINDS), "other")
    # Old OpenLLMetry marks no Responses span, and loses its mark when a span has too many attributes.
    return "model" if any(map(_MODEL_ONLY.match, attributes)) else "other"


def _model(attributes: Attributes, span: SentSpan) -> dict[str, Any]:
    asked = _stated(attributes, "gen_ai.input.messages", "llm.input_messages.", "gen_ai.prompt.")
    answered = _stated(attributes, "gen_ai.output.messages", "llm.output_messages.", "gen_ai.completion.")
    if "llm.output_messages.0.message.role" not in attributes:
        answered = answered[:1]  # the rest are alternative choices; only OpenInference lists one reply's items
    if span.dropped_attributes or not asked:
        asked = _vendor_request(_object(attributes, "input.value")) or asked
    if span.dropped_attributes or not answered:
        answered = _vendor_response(_object(attributes, "output.value")) or answered
    inputs, replies = read_inputs(asked)
    outputs, call_ids = read_outputs(answered)
    hidden = any(value == HIDDEN and "output_messages" in key for key, value in span.attributes.items())
    damaged = hidden or not (answered or span.error)
    return {"inputs": inputs, "replies": replies, "outputs": outputs, "call_ids": call_ids, "damaged": damaged}


def _stated(attributes: Attributes, key: str, *prefixes: str) -> list[Any]:
    if key not in attributes:
        return next((messages for prefix in prefixes if (messages := indexed(attributes, prefix))), [])
    messages = decode_if_json(attributes[key])
    if not isinstance(messages, list):
        raise Refusal("otlp.undecodable")
    return [decode_if_json(message) for message in messages]


def _vendor_request(request: dict[str, Any]) -> list[Any]:
    messages = first_of(request, "messages", "input", "prompt") or []
    return messages if isinstance(messages, list) else [messages]


def _vendor_response(response: dict[str, Any]) -> list[Any]:
    match response:
        case {"choices": [{"message": message} | {"text": message}, *_]}:
            return [message]
        case {"output": list(items)}:
            return items
    return [response] if "role" in response else []


def _accounts(attributes: Attributes) -> dict[str, Any]:
    response = _object(attributes, "output.value")
    usage = Usage(input=_count(attributes, *INPUT_TOKENS), output=_count(attributes, *OUTPUT_TOKENS))
    if usage.total is None and "usage" in response:
        usage = usage_in(response)
    return {
        "model": _name(attributes, *MODEL),
        "response_id": _name(attributes, "gen_ai.response.id") or _name(response, "id"),
        "usage": usage,
        "cached_tokens": _count(attributes, *CACHED_TOKENS),
    }


def _tool(attributes: Attributes, span: SentSpan) -> dict[str, Any]:
    stated = first_of(attributes, "gen_ai.tool.call.arguments", "tool_arguments", *INPUT)
    arguments = decode_if_json(stated)
    match arguments:
        case {"args": [], "kwargs": dict(named)}:  # as Traceloop records a function's call
            arguments = named
    result = reply_value(first_of(attributes, "gen_ai.tool.call.result", "tool_response", *OUTPUT))
    call = ToolCall(
        name=_name(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name") or span.name,
        arguments=arguments if arguments is None or isinstance(arguments, dict) else {"input": arguments},
        **({"error": span.error} if span.error else outcome({}, result)),
    )
    return {"outputs": [call], "call_ids": [_name(attributes, "gen_ai.tool.call.id", "tool.id")]}


def _agent(attributes: Attributes, span: SentSpan) -> dict[str, Any]:
    asked = _stated(attributes, "gen_ai.input.messages") or _words(
        first_of(attributes, *INPUT), "input", "query", "question"
    )
    answered = _stated(attributes, "gen_ai.output.messages")[:1] or _words(
        first_of(attributes, *OUTPUT), "output", "answer"
    )
    if "final_result" in attributes:
        answered = [as_text(attributes["final_result"])]
    return {"inputs": read_inputs(asked)[0], "outputs": read_outputs(answered)[0]}


def _words(value: Any, *keys: str) -> list[str]:
    """A framework's whole state is not what was said. The model's messages tell that better."""
    data = decode_if_json(value)
    text = first_of(data, *keys) if isinstance(data, dict) else data
    return [text] if isinstance(text, str) else []


def _object(attributes: Attributes, key: str) -> dict[str, Any]:
    data = decode_if_json(attributes.get(key))
    return data if isinstance(data, dict) else {}


def _name(attributes: Attributes, *keys: str) -> str:
    return as_text(first_of(attributes, *keys)).strip()[:MAX_ID_LENGTH]


def _count(attributes: Attributes, *keys: str) -> int | None:
    try:
        count = int(first_of(attributes, *keys))
    except (TypeError, ValueError):
        return None
    return count if 0 <= count <= MAX_COUNT else None


_READERS = {"model": _model, "tool": _tool, "agent": _agent}
