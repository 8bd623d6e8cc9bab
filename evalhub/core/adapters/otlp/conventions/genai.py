"""OpenTelemetry's GenAI conventions, which pydantic-ai and current OpenLLMetry also follow."""

from dataclasses import replace

from evalhub.core.adapters import ADAPTERS, plain
from evalhub.core.adapters.events import Boundary, Event, Reply, Text
from evalhub.core.adapters.nodes import Node, decoded
from evalhub.core.adapters.otlp.attributes import SpanAttributes
from evalhub.core.adapters.otlp.conventions.base import Convention, Exchange, ToolRun
from evalhub.core.adapters.otlp.messages import read_attribute, read_choices
from evalhub.core.adapters.otlp.retrieval import retrieval_of
from evalhub.core.adapters.otlp.spans import Retrieval, SpanKind
from evalhub.core.json_text import as_text

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_DOCUMENTS = "gen_ai.retrieval.documents"
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(["chat", "generate_content", "text_completion", "completion"], "model"),
    **dict.fromkeys(["invoke_agent", "invoke_workflow"], "agent"),
    "execute_tool": "tool",
}
_MEDIA = ("binary", "image-url", "audio-url", "video-url", "document-url")  # pydantic-ai's own parts


def _kind(span: SpanAttributes) -> SpanKind | None:
    operation = span.label("gen_ai.operation.name").lower()
    return _KINDS.get(operation, "other") if operation else None


def _model(span: SpanAttributes) -> Exchange:
    asked = read_attribute(_INPUT, span.take(_INPUT), "user", _ADAPTERS)
    messages = decoded(span.take(_OUTPUT))
    if isinstance(messages, list) and _are_choices(span, len(messages)):
        return Exchange(asked, read_choices(_OUTPUT, messages, _ADAPTERS))
    return Exchange(asked, read_attribute(_OUTPUT, messages, "assistant", _ADAPTERS))


def _are_choices(span: SpanAttributes, count: int) -> bool:
    """The convention has one message for each choice, but instrumentors also write one for each item of a reply."""
    if count < 2 or span.peek("openai.api.type") == "responses":
        return False
    reasons = decoded(span.peek("gen_ai.response.finish_reasons"))
    return count in (span.count("gen_ai.request.choice.count"), isinstance(reasons, list) and len(reasons))


def _tool(span: SpanAttributes) -> ToolRun:
    return ToolRun(
        name=span.label("gen_ai.tool.name"),
        call_id=span.label("gen_ai.tool.call.id"),
        arguments=span.take("gen_ai.tool.call.arguments", "tool_arguments"),
        result=span.take("gen_ai.tool.call.result", "tool_response"),
    )


def _agent(span: SpanAttributes) -> Exchange:
    exchange = _model(span)
    if "final_result" not in span:
        return exchange
    return replace(exchange, answered=[*exchange.answered, Text("assistant", as_text(span.take("final_result")))])


def _retrieval(span: SpanAttributes) -> Retrieval | None:
    return retrieval_of(span.take(_DOCUMENTS)) if _DOCUMENTS in span else None


def _part(node: Node) -> list[Event] | None:
    """The parts that no vendor has. Text, reasoning and a plain call read as OpenAI's do."""
    match node.data:
        case {"type": "tool_call_response" | "server_tool_call_response"}:
            node.role = "user"
            return [replace(plain.reply(node, node.take("server_tool_call_response")), id=node.text("id"))]
        case {"type": "server_tool_call", "server_tool_call": dict(details)}:
            node.skip("server_tool_call")
            arguments = {key: value for key, value in details.items() if key not in ("type", "status")}
            return [replace(plain.call(node, node.take("name") or details.get("type"), arguments), finished=True)]
        case {"role": "tool", "parts": list()}:
            events = node.parser.content(node.take("parts"), "system")
            words = "\n".join(event.text for event in events if isinstance(event, Text))
            has_reply = any(isinstance(event, Reply) for event in events)
            return [Boundary(), *events, *([] if has_reply else [plain.reply(node, words)])]
    return node.placeholder(node.type) if node.type in _MEDIA else None


_ADAPTERS = (_part, *ADAPTERS)

CONVENTION = Convention(
    kind=_kind,
    read_model=_model,
    read_tool=_tool,
    read_agent=_agent,
    read_retrieval=_retrieval,
    labels={
        "model": ("gen_ai.response.model",),
        "requested_model": ("gen_ai.request.model",),
        "response_id": ("gen_ai.response.id",),
        "finish_reason": ("gen_ai.response.finish_reasons",),
        "user_id": ("user.id", "enduser.id"),
        "session_id": ("session.id", "gen_ai.conversation.id"),
        "input_tokens": ("gen_ai.usage.input_tokens",),
        "output_tokens": ("gen_ai.usage.output_tokens",),
        "cached_tokens": ("gen_ai.usage.cache_read.input_tokens",),
    },
    given=r"gen_ai\.input\.messages$",
    output=r"gen_ai\.output\.",
    descriptive=(
        r"gen_ai\.(request\.|usage\.|agent\.|provider\.name|system|output\.type$|tool\.(definitions|description|type)$)"
        r"|model_request_parameters$|pydantic_ai\.(?!all_messages)|logfire\."
    ),
)
