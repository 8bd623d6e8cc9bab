"""OpenInference, which spells messages out in indexed attributes and keeps the vendor's own JSON beside them."""

import re
from collections import Counter
from datetime import UTC
from typing import Any

from evalhub.core.adapters import ADAPTERS
from evalhub.core.adapters.events import Event, Extra, Unread
from evalhub.core.adapters.nodes import Parser
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.conventions.base import Convention, Exchange, ToolRun
from evalhub.core.adapters.otlp.messages import calls_in, read_attribute, this_turn, with_parts, words_in
from evalhub.core.adapters.otlp.retrieval import retrieval_of
from evalhub.core.adapters.otlp.spans import Retrieval, SpanKind
from evalhub.core.adapters.plain import likeness
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.messages import UserError
from evalhub.core.records.usage import usage_in

_INPUTS, _OUTPUTS = "llm.input_messages", "llm.output_messages"
_REQUEST, _RESPONSE = "input.value", "output.value"
_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool", "agent": "agent", "chain": "agent"}
_HANDOFF = re.compile(r"handoff( to .+)?")


def _kind(span: SpanAttributes) -> SpanKind | None:
    stated = span.label("openinference.span.kind").lower()
    if stated == "tool" and _HANDOFF.fullmatch(span.span.name) and "tool.name" not in span:
        return "other"  # the OpenAI Agents SDK's record of a call that the model's span shows under its real name
    return _KINDS.get(stated, "other") if stated else None


def _model(span: SpanAttributes) -> Exchange:
    asked = read_attribute(_INPUTS, list(map(_message, span.indexed(_INPUTS))), "user")
    listed = read_attribute(_OUTPUTS, list(map(_message, span.indexed(_OUTPUTS))), "assistant")
    if span.span.dropped_attributes or not asked:
        asked = _request(span.peek_object(_REQUEST)) or asked
    response = span.peek_object(_RESPONSE)
    if whole := _response(response):
        span.take(_RESPONSE)
    return Exchange(
        asked,
        whole if whole and span.span.dropped_attributes else _fuller(listed, whole),
        response_id=as_text(response.get("id")).strip()[:MAX_ID_LENGTH],
        usage=usage_in(response) if "usage" in response else None,
    )


def _message(message: Any) -> Any:
    """As an OpenAI chat message."""
    if not isinstance(message, dict):
        return message
    fields = dict(with_parts(message))
    if isinstance(fields.get("contents"), list):
        parts, content = fields.pop("contents"), fields.get("content")
        has_text = any(isinstance(part, dict) and part.get("type") == "text" for part in parts)
        before = [] if has_text or not content else content if isinstance(content, list) else [content]
        fields["content"] = [*before, *parts]
    if "function_call_name" in fields:
        name, arguments = fields.pop("function_call_name"), fields.pop("function_call_arguments_json", None)
        fields["function_call"] = {"name": name, "arguments": arguments}
    if "tool_call_id" in fields and fields.get("role") in ("user", None):  # Anthropic's user carries the replies
        fields["role"] = "tool"
    return fields


def _request(request: dict[str, Any]) -> list[Event]:
    messages: Any = next((request[key] for key in ("messages", "input", "contents", "prompt") if request.get(key)), [])
    return read_attribute(_REQUEST, messages if isinstance(messages, list) else [messages], "user")


def _response(response: dict[str, Any]) -> list[Event]:
    """Empty if it is no vendor's. Gemini's repeats the conversation before the calls that its SDK ran."""
    match response:
        case {"choices": [{"text": str(text)}, *_]}:
            response = {"role": "assistant", "content": text}
    said = {key: value for key, value in response.items() if key != "usage"}
    try:
        events = Parser(ADAPTERS, _RESPONSE, UTC).recognise(said, "assistant") or []
    except UserError:
        return []
    turn = this_turn(events)
    return [*(event for event in events[: len(events) - len(turn)] if isinstance(event, Unread | Extra)), *turn]


def _fuller(listed: list[Event], whole: list[Event]) -> list[Event]:
    """The listed messages leave out calls that a provider or its SDK ran, which the vendor's own response has."""
    if listed and not Counter(map(likeness, calls_in(whole))) - Counter(map(likeness, calls_in(listed))):
        return [*listed, *(event for event in whole if isinstance(event, Unread | Extra))]
    names = {name for call in calls_in(whole) for name in (call.name, f"{call.name}_call")}
    return whole if all(call.name in names for call in calls_in(listed)) else [*whole, Unread(_OUTPUTS, None)]


def _tool(span: SpanAttributes) -> ToolRun:
    return ToolRun(span.label("tool.name"), span.label("tool.id"), span.take(_REQUEST), span.take(_RESPONSE))


def _agent(span: SpanAttributes) -> Exchange:
    return Exchange(words_in(span.peek(_REQUEST), "user"), words_in(span.peek(_RESPONSE), "assistant"))


def _retrieval(span: SpanAttributes) -> Retrieval | None:
    """An empty list leaves no indexed attribute, so only the span's output can show that nothing was found."""
    if documents := span.indexed("reranker.output_documents"):
        return retrieval_of(documents, reranked=True)
    if documents := span.indexed("retrieval.documents"):
        return retrieval_of(documents)
    if span.label("openinference.span.kind").lower() != "retriever":
        return None
    found_nothing = decode_if_json(span.peek(_RESPONSE)) in ([], {"documents": []})
    return retrieval_of([] if found_nothing else None)


CONVENTION = Convention(
    kind=_kind,
    read_model=_model,
    read_tool=_tool,
    read_agent=_agent,
    read_retrieval=_retrieval,
    labels={
        "model": ("llm.response.model_name", "llm.model_name"),
        "finish_reason": ("llm.finish_reason",),
        "input_tokens": ("llm.token_count.prompt",),
        "output_tokens": ("llm.token_count.completion",),
        "cached_tokens": ("llm.token_count.prompt_details.cache_read",),
    },
    given=r"input\.value$|llm\.input_messages\.",
    output=r"llm\.output_messages",
    descriptive=(
        r"llm\.(tools\.|token_count\.|invocation_parameters$|prompt_template\.)|(input|output)\.mime_type$"
        r"|tool\.(description|parameters|json_schema)$|metadata$|tag\.tags$|(retrieval|reranker|embedding|graph)\."
    ),
)
