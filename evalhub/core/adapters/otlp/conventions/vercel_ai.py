"""The Vercel AI SDK's own `ai.*` telemetry."""

from evalhub.core.adapters.events import Event, Text, Unread
from evalhub.core.adapters.nodes import decoded
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.conventions.base import Convention, Exchange, ToolRun
from evalhub.core.adapters.otlp.messages import read_attribute
from evalhub.core.adapters.otlp.spans import SpanKind
from evalhub.core.json_text import as_text

_PROMPT, _MESSAGES, _CALLS = "ai.prompt", "ai.prompt.messages", "ai.response.toolCalls"
_RUNS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def _kind(span: SpanAttributes) -> SpanKind | None:
    operation = span.label("ai.operationId")
    if operation.endswith((".doGenerate", ".doStream")):
        return "model"
    if operation == "ai.toolCall":
        return "tool"
    return "agent" if operation in _RUNS else "other" if operation else None


def _model(span: SpanAttributes) -> Exchange:
    return Exchange(read_attribute(_MESSAGES, span.take(_MESSAGES), "user"), _response(span))


def _response(span: SpanAttributes) -> list[Event]:
    text = span.take("ai.response.text", "ai.result.text") or span.take("ai.response.object", "ai.result.object")
    said: list[Event] = [Text("assistant", as_text(text))] if text else []
    if not (calls := decoded(span.take(_CALLS, "ai.result.toolCalls"))):
        return said
    if not isinstance(calls, list):
        return [*said, Unread(_CALLS, None)]
    parts = [{"type": "tool-call"} | call if isinstance(call, dict) else {"tool_calls": call} for call in calls]
    return [*said, *read_attribute(_CALLS, parts, "assistant")]


def _tool(span: SpanAttributes) -> ToolRun:
    return ToolRun(
        name=span.label("ai.toolCall.name"),
        call_id=span.label("ai.toolCall.id"),
        arguments=span.take("ai.toolCall.args", "ai.toolCall.input"),
        result=span.take("ai.toolCall.result", "ai.toolCall.output"),
    )


def _agent(span: SpanAttributes) -> Exchange:
    prompt = span.peek_object(_PROMPT)
    messages = prompt.get("messages") or prompt.get("prompt") or []
    asked = read_attribute(_PROMPT, messages if isinstance(messages, list) else [messages], "user")
    return Exchange(asked, _response(span))


CONVENTION = Convention(
    kind=_kind,
    read_model=_model,
    read_tool=_tool,
    read_agent=_agent,
    labels={
        "model": ("ai.response.model",),
        "requested_model": ("ai.model.id",),
        "response_id": ("ai.response.id",),
        "finish_reason": ("ai.response.finishReason",),
        "user_id": ("ai.telemetry.metadata.userId",),
        "session_id": ("ai.telemetry.metadata.sessionId",),
        "input_tokens": ("ai.usage.inputTokens", "ai.usage.promptTokens"),
        "output_tokens": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "cached_tokens": ("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
    },
    given=r"ai\.prompt(\.messages)?$",
    output=r"ai\.(response|result)\.",
    descriptive=(
        r"ai\.(settings\.|usage\.|model\.|request\.|telemetry\.|schema|values?$|embeddings?$|documents$"
        r"|prompt\.(tools|toolChoice|format)$|response\.(id|model|finishReason|timestamp|providerMetadata|reasoning)$)"
        r"|(operation|resource)\.name$"
    ),
)
