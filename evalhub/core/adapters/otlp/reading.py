"""One span in its normal form, from what the conventions say about it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from evalhub.core.adapters import conversation, outcome
from evalhub.core.adapters.events import Event, Reply, Unread
from evalhub.core.adapters.hidden_calls import calls_under
from evalhub.core.adapters.nodes import decoded
from evalhub.core.adapters.otlp.attributes import HIDDEN, SpanAttributes
from evalhub.core.adapters.otlp.conventions import CONVENTIONS
from evalhub.core.adapters.otlp.conventions.base import Exchange
from evalhub.core.adapters.otlp.messages import as_one_reply, calls_in, paired_by_position, this_turn, worth_keeping
from evalhub.core.adapters.otlp.spans import Mention, Retrieval, SentSpan, SpanKind, SpanRecord, ToolReply
from evalhub.core.adapters.plain import likeness
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.trace import Usage
from evalhub.core.tables import cells

Fields = dict[str, Any]

_MOST_UNREAD = 20  # names kept for one span
_MODEL_ONLY = re.compile(r"(?:gen_ai\.prompt|gen_ai\.completion|llm\.input_messages)\.\d|gen_ai\.usage\.output_tokens")
_TOOL_TITLE = re.compile(r"execute_tool (\S+)|(\S+)\.tool")  # span names that a convention prescribes
_STOPPED_FOR_A_TOOL = re.compile(r"\b(tool[_-](calls?|use)|function_call)\b")

_NOT_ABOUT_AI = r"(code|faas|aws|cloud|http|url|server|client|network|net|db|rpc|thread|process|exception|error)\."
_DESCRIPTIVE = re.compile("|".join([_NOT_ABOUT_AI, *(convention.descriptive for convention in CONVENTIONS)]))
_GIVEN = re.compile("|".join(convention.given for convention in CONVENTIONS))
_OUTPUT = re.compile("|".join(convention.output for convention in CONVENTIONS))
_NAME_OF_A_CALL = re.compile(r"(tool|function)_?(call|use).{0,100}\.name$", re.IGNORECASE)
_ABOUT_ARGUMENTS = re.compile(r"args|argument|input|param", re.IGNORECASE)


def read_span(sent: SentSpan) -> SpanRecord:
    span = SpanAttributes(sent)
    kind = _kind(span)
    people = {name: span.label(*_keys(name)) for name in ("user_id", "session_id")}
    retrieval = _retrieval(span)
    fields = _READERS[kind](span) | ({"retrieval": retrieval} if retrieval else {})
    if (kind in ("model", "tool") or retrieval) and sent.dropped_attributes:
        fields["damaged"] = True
    fields["unread"] = [name[:100] for name in dict.fromkeys(fields.get("unread", []))][:_MOST_UNREAD]
    timing = {"start": sent.start, "end": sent.end}
    return SpanRecord(
        span_id=sent.span_id, parent_id=sent.parent_id, kind=kind, error=sent.error, **timing | people | fields
    )


@cache
def _keys(label: str) -> list[str]:
    return [key for convention in CONVENTIONS for key in convention.labels.get(label, ())]


def _kind(span: SpanAttributes) -> SpanKind:
    if stated := [kind for convention in CONVENTIONS if (kind := convention.kind(span))]:
        return next((kind for kind in stated if kind != "other"), "other")
    # Old OpenLLMetry marks no Responses span, and loses its mark when a span has too many attributes.
    return "model" if any(map(_MODEL_ONLY.match, span.values)) else "other"


def _retrieval(span: SpanAttributes) -> Retrieval | None:
    found = [each for convention in CONVENTIONS if (read := convention.read_retrieval) and (each := read(span))]
    # One convention may give only ids where another also has the text.
    return max(
        found, key=lambda each: (each.passages is not None, any(p.text for p in each.passages or [])), default=None
    )


def _model(span: SpanAttributes) -> Fields:
    exchanges = [convention.read_model(span) for convention in CONVENTIONS]
    fields = _accounts(span, exchanges) | _messages(exchanges)
    stopped_for_a_tool = _STOPPED_FOR_A_TOOL.search(span.label(*_keys("finish_reason")))
    is_hidden = any(value == HIDDEN and "output_messages" in key for key, value in span.span.attributes.items())
    has_output = span.span.error or any(exchange.answered for exchange in exchanges)
    leftovers = Leftovers(span)
    return fields | {
        "damaged": is_hidden
        or not has_output
        or bool(fields["unread"] or (stopped_for_a_tool and not fields["call_ids"])),
        "unread": [*fields["unread"], *leftovers.model_output()],
        "mentions": [*fields["mentions"], *leftovers.mentions()],
    }


def _accounts(span: SpanAttributes, exchanges: list[Exchange]) -> Fields:
    usage = Usage(input=span.count(*_keys("input_tokens")), output=span.count(*_keys("output_tokens")))
    if usage.total is None:
        usage = next((exchange.usage for exchange in exchanges if exchange.usage), usage)
    ids = [span.label(*_keys("response_id")), *(exchange.response_id for exchange in exchanges)]
    return {
        "model": span.label(*_keys("model"), *_keys("requested_model")),
        "response_id": next(filter(None, ids), ""),
        "usage": usage,
        "cached_tokens": span.count(*_keys("cached_tokens")),
    }


def _messages(exchanges: list[Exchange]) -> Fields:
    """As the first convention tells them. Another's account of the output must show no further call."""
    asked = paired_by_position(next((exchange.asked for exchange in exchanges if exchange.asked), []))
    answered, *retold = [exchange.answered for exchange in exchanges if exchange.answered] or [[]]
    inputs = conversation(asked, calls_in(answered))
    outputs = conversation(paired_by_position(as_one_reply(answered)), calls_in(asked))
    recent = {id(event) for event in this_turn(asked) if isinstance(event, Reply)} if inputs.unpaired else set()
    others: list[Event] = [event for events in retold for event in events]
    return {
        "inputs": worth_keeping(inputs.entries, "user", "assistant"),
        "replies": [
            ToolReply(call_id=reply.id, result=reply.result, error=reply.error)
            for reply in inputs.unpaired
            if id(reply) in recent
        ],
        "outputs": worth_keeping(outputs.entries, "assistant"),
        "call_ids": [call.id for call in outputs.calls],
        "finished_calls": sum(call.finished for call in outputs.calls),
        "unread": [
            *inputs.unread,
            *outputs.unread,
            *(reply.name or "tool result" for reply in outputs.unpaired),
            *(event.name for event in others if isinstance(event, Unread)),
        ],
        "mentions": _as_mentions(calls_in(others)),
    }


def _as_mentions(calls: list[ToolCall]) -> list[Mention]:
    return [Mention(attribute=call.name, name=call.name, arguments=call.arguments) for call in calls]


def _tool(span: SpanAttributes) -> Fields:
    runs = [convention.read_tool(span) for convention in CONVENTIONS]
    name = next((run.name for run in runs if run.name), "")
    if not name and (titled := _TOOL_TITLE.fullmatch(span.span.name)):
        name = titled[1] or titled[2]
    arguments = next((run.arguments for run in runs if run.arguments is not None), None)
    result = next((run.result for run in runs if run.result is not None), None)
    call = ToolCall(
        name=name or span.span.name,
        arguments=_arguments(arguments),
        **({"error": span.span.error} if span.span.error else outcome({}, result)),
    )
    leftovers = Leftovers(span)
    return {
        "outputs": [call],
        "call_ids": [next((run.call_id for run in runs if run.call_id), "")],
        "damaged": not call.name,
        "unread": [
            *([] if name else leftovers.names()),
            *([] if call.arguments else leftovers.could_be_arguments()),
            *([name] if name.startswith(("{", "[")) else []),
        ],
        "mentions": leftovers.mentions(),
    }


def _arguments(stated: Any) -> dict[str, Any] | None:
    arguments = decoded(stated)
    match arguments:
        case {"args": [], "kwargs": dict(named)}:  # as a decorator records a function's call
            return named
        case str() if arguments.startswith("{"):  # as Python prints it
            with suppress(UserError):
                arguments = cells.structured(arguments, "arguments")
    return arguments if arguments is None or isinstance(arguments, dict) else {"input": arguments}


def _agent(span: SpanAttributes) -> Fields:
    """Only an agent span's text is used. Its calls come from the model and tool spans."""
    fields = _messages([convention.read_agent(span) for convention in CONVENTIONS])
    calls = [entry for entry in fields["outputs"] if isinstance(entry, ToolCall)]
    return {
        **{name: fields[name] for name in ("inputs", "outputs", "unread")},
        "mentions": [*fields["mentions"], *_as_mentions(calls), *Leftovers(span).mentions()],
    }


def _other(span: SpanAttributes) -> Fields:
    return {"mentions": Leftovers(span).mentions()}


_READERS = {"model": _model, "tool": _tool, "agent": _agent, "other": _other}


class Leftovers:
    """Attributes that no convention read: which of them could be a call, an argument or content."""

    def __init__(self, span: SpanAttributes) -> None:
        self._given = {key: value for key, value in span.values.items() if _GIVEN.match(key)}
        unknown = ((key, value) for key, value in span.leftovers().items() if key not in self._given)
        self._values = {
            key: value for key, value in unknown if isinstance(value, str | list | dict) and not _DESCRIPTIVE.match(key)
        }

    def model_output(self) -> list[str]:
        return [key for key in self._values if _OUTPUT.match(key)]

    def names(self) -> list[str]:
        return list(self._values)

    def could_be_arguments(self) -> list[str]:
        values = self._values.items()
        return [key for key, value in values if _ABOUT_ARGUMENTS.search(key) or isinstance(decoded(value), dict | list)]

    def mentions(self) -> list[Mention]:
        """Whatever looks like a call, unless the span was also given it."""
        found = {likeness(call): (key, call) for key in self._values for call in self._calls(key)}
        if found:
            for key, value in self._given.items():
                for call in calls_under(key, value):
                    found.pop(likeness(call), None)
        return [Mention(attribute=key, name=call.name, arguments=call.arguments) for key, call in found.values()]

    def _calls(self, key: str) -> list[ToolCall]:
        value = self._values[key]
        if isinstance(value, str) and _NAME_OF_A_CALL.search(key):
            arguments = decoded(self._values.get(f"{key.removesuffix('name')}arguments"))
            return [ToolCall(name=value, arguments=arguments)]
        return calls_under(key, value)


def unread_in(spans: Sequence[SpanRecord], work: Sequence[SpanRecord]) -> list[str]:
    """What was not understood, and the attributes that mention a call which no model or tool span shows."""
    names = [name for span in spans for name in span.unread]
    if mentions := [mention for span in spans for mention in span.mentions]:
        entries = [*(entry for span in spans for entry in span.inputs), *(e for span in work for e in span.outputs)]
        calls = [entry for entry in entries if isinstance(entry, ToolCall)]
        # A result or an answer may be data that only looks like a call, and a framework's state repeats it.
        if mentions := _not_among(mentions, calls):
            mentions = _not_among(mentions, _lookalikes(entries))
        names += [mention.attribute for mention in mentions]
    return list(dict.fromkeys(names))


def _not_among(mentions: list[Mention], calls: Iterable[ToolCall]) -> list[Mention]:
    known = {mark for call in calls for mark in (likeness(call), _mark(call.name, None))}
    return [mention for mention in mentions if _mark(mention.name, mention.arguments) not in known]


def _mark(name: str, arguments: Any) -> str:
    return likeness(ToolCall(name=name, arguments=arguments))


def _lookalikes(entries: list[Entry]) -> Iterator[ToolCall]:
    for entry in entries:
        for data in [entry.text] if isinstance(entry, Turn) else [entry.arguments, entry.result]:
            yield from calls_under("data", data)
