"""OpenLLMetry's older indexed messages, and the spans of Traceloop's decorators."""

from typing import Any

from evalhub.core.adapters.nodes import decoded
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.conventions.base import Convention, Exchange, ToolRun
from evalhub.core.adapters.otlp.messages import read_attribute, read_choices, with_parts, words_in
from evalhub.core.adapters.otlp.retrieval import retrieval_of
from evalhub.core.adapters.otlp.spans import Retrieval, SpanKind

_PROMPT, _COMPLETION = "gen_ai.prompt", "gen_ai.completion"
_INPUT, _OUTPUT = "traceloop.entity.input", "traceloop.entity.output"
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(["chat", "completion", "llm"], "model"),
    **dict.fromkeys(["agent", "workflow"], "agent"),
    "tool": "tool",
}


def _kind(span: SpanAttributes) -> SpanKind | None:
    stated = [label.lower() for key in ("traceloop.span.kind", "llm.request.type") if (label := span.label(key))]
    return next((_KINDS[label] for label in stated if label in _KINDS), "other") if stated else None


def _model(span: SpanAttributes) -> Exchange:
    asked = read_attribute(_PROMPT, _messages(span, _PROMPT), "user")
    messages = _messages(span, _COMPLETION)
    if len(messages) > 1 and all(isinstance(message, dict) and "finish_reason" in message for message in messages):
        return Exchange(asked, read_choices(_COMPLETION, messages))
    return Exchange(asked, read_attribute(_COMPLETION, messages, "assistant"))


def _messages(span: SpanAttributes, name: str) -> list[Any]:
    """Anthropic's reasoning is listed as a message with a role of its own."""
    messages = map(with_parts, span.indexed(name))
    return [message for message in messages if not (isinstance(message, dict) and _is_reasoning(message))]


def _is_reasoning(message: dict[str, Any]) -> bool:
    return message.get("role") == "thinking" and message.keys() <= {"role", "content", "finish_reason"}


def _tool(span: SpanAttributes) -> ToolRun:
    arguments, result = decoded(span.take(_INPUT)), decoded(span.take(_OUTPUT))
    match arguments:
        case {"input_str": _, "inputs": dict(named)}:  # a LangChain tool
            arguments, result = named, result.get("output", result) if isinstance(result, dict) else result
    return ToolRun(span.label("traceloop.entity.name"), arguments=arguments, result=result)


def _agent(span: SpanAttributes) -> Exchange:
    return Exchange(words_in(span.peek(_INPUT), "user"), words_in(span.peek(_OUTPUT), "assistant"))


def _retrieval(span: SpanAttributes) -> Retrieval | None:
    if span.label("gen_ai.operation.name") == "vector_db_retrieve":  # LangChain
        output = decoded(span.take(_OUTPUT, "gen_ai.task.output"))
        return retrieval_of(output.get("documents") if isinstance(output, dict) else None)
    match decoded(span.peek(_OUTPUT)) if span.span.name.endswith(("retrieve.task", "Retriever.task")) else None:
        case [] | [{"node": dict()}, *_]:  # LlamaIndex. A task of the user's own may have the same name
            return retrieval_of(span.take(_OUTPUT))
    return None


CONVENTION = Convention(
    kind=_kind,
    read_model=_model,
    read_tool=_tool,
    read_agent=_agent,
    read_retrieval=_retrieval,
    labels={
        "finish_reason": ("gen_ai.completion.0.finish_reason",),
        "user_id": ("traceloop.association.properties.user_id",),
        "session_id": ("traceloop.association.properties.session_id",),
        "input_tokens": ("gen_ai.usage.prompt_tokens",),
        "output_tokens": ("gen_ai.usage.completion_tokens",),
        "cached_tokens": ("gen_ai.usage.cache_read_input_tokens",),
    },
    given=r"traceloop\.entity\.input$|gen_ai\.prompt\.",
    output=r"gen_ai\.completion",
    descriptive=r"llm\.(request\.|usage\.|headers$)|traceloop\.(association\.|workflow\.|prompt\.|entity\.(path|version)$)",
)
