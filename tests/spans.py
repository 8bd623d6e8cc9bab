"""OTLP requests: the captured ones, and ones made to order."""

import json

from evalhub.core.adapters.otlp.reading import read_span
from evalhub.core.adapters.otlp.rebuilding import rebuild
from evalhub.core.adapters.otlp.wire import JSON, PROTOBUF, read_export
from tests.shared import shared

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
START = 1_777_800_000 * 10**9  # 3 May 2026, 09:20 UTC


def captured(folder):
    """Each request's body and content type, in the order of arrival."""
    files = sorted(shared(f"data/otlp/{folder}").glob("[0-9]*"))
    return [(file.read_bytes(), JSON if file.suffix == ".json" else PROTOBUF) for file in files]


def span(number, attributes=None, *, parent=1, trace_id=TRACE_ID, **fields):
    """Span 1 is the root and lasts a minute. The others take a second each, in the order of their numbers."""
    return {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent and number > 1 else "",
        "startTimeUnixNano": str(START + number * 10**9),
        "endTimeUnixNano": str(START + (61 if number == 1 else number + 1) * 10**9),
        "attributes": [{"key": key, "value": _value(value)} for key, value in (attributes or {}).items()],
    } | fields


def _value(value):
    if isinstance(value, int):
        return {"intValue": value}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def chat(number, inputs, output, attributes=None, **fields):
    stated = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": inputs, "gen_ai.output.messages": [output]}
    usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 2}
    return span(number, stated | usage | (attributes or {}), **fields)


def tool(number, name, arguments, result="done", call_id="", **fields):
    stated = {"name": name, "call.id": call_id, "call.arguments": arguments, "call.result": result}
    attributes = {f"gen_ai.tool.{key}": value for key, value in stated.items() if value not in (None, "")}
    return span(number, {"gen_ai.operation.name": "execute_tool"} | attributes, **fields)


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def calls(name, arguments, call_id="c1"):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}]}


def replies(result, call_id="c1"):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}


def refund(question="Refund A1, please.", trace_id=TRACE_ID):
    """A whole trace: the root, a model call, the tool that it asked for, and the model's answer."""
    asked, call = says("user", question), calls("refund", {"order": "A1"})
    return [
        span(1, trace_id=trace_id),
        chat(2, [asked], call, trace_id=trace_id),
        tool(3, "refund", {"order": "A1"}, call_id="c1", trace_id=trace_id),
        chat(4, [asked, call, replies("done")], says("assistant", "Refunded."), trace_id=trace_id),
    ]


def body(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def rebuilt(*spans):
    return rebuild(TRACE_ID, [read_span(sent) for sent in read_export(body(*spans), JSON).spans])
