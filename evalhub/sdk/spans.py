"""The OpenTelemetry spans of an agent under test.

A test's trace id starts with a fixed prefix. The agent may export its spans as usual, and a server that receives them
keeps them out of live traffic.
"""

import functools
import secrets
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from evalhub.sdk import scope
from evalhub.sdk.errors import log_exceptions
from evalhub.sdk.imports import when_imported
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.trace import Trace

TEST_PREFIX = "e7a1b07e57ed"  # samplers read the other end of an id
MAX_SPANS = 5000  # of one trace


def new_test_id() -> str:
    return TEST_PREFIX + secrets.token_hex(10)


def is_test_id(trace_id: str) -> bool:
    return trace_id.startswith(TEST_PREFIX)


def caller_span_id(trace_id: str) -> str:
    """The runner's own span, which is the parent of the agent's. It is never sent."""
    return trace_id[-16:]


def traceparent(trace_id: str) -> str:
    return f"00-{trace_id}-{caller_span_id(trace_id)}-01"


def record_every_span() -> None:
    when_imported("opentelemetry.sdk.trace", _watch_providers)


def _watch_providers(tracing: ModuleType) -> None:
    class Collector(tracing.SpanProcessor):  # type: ignore[name-defined]
        def __init__(self) -> None:
            self.traces: WeakValueDictionary[int, Trace] = WeakValueDictionary()  # by the ids of open spans

        def on_start(self, span: Any, parent_context: Any = None) -> None:
            here = scope.current()
            if trace := (here.trace if here else span.parent and self.traces.get(span.parent.span_id)):
                self.traces[span.context.span_id] = trace

        def on_end(self, span: Any) -> None:
            trace = self.traces.pop(span.context.span_id, None)
            if trace and len(trace.spans) <= MAX_SPANS:
                with log_exceptions():
                    trace.spans.append(_as_otlp(span))

    start = tracing.TracerProvider.__init__

    @functools.wraps(start)
    def start_watched(provider: Any, *args: Any, **options: Any) -> None:
        start(provider, *args, **options)
        with log_exceptions():
            provider.sampler = tracing.sampling.ALWAYS_ON  # a test needs every span
            provider.id_generator = _TestIds(provider.id_generator)
            provider.add_span_processor(Collector())

    tracing.TracerProvider.__init__ = start_watched


class _TestIds:
    def __init__(self, generator: Any) -> None:
        self.generator = generator

    def __getattr__(self, name: str) -> Any:
        return getattr(self.generator, name)

    def generate_trace_id(self) -> int:
        return int(new_test_id(), 16)


def _as_otlp(span: Any) -> Json:
    has_parent = span.parent and not span.parent.is_remote
    return {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "parentSpanId": f"{span.parent.span_id:016x}" if has_parent else "",
        "name": snapshot(span.name),
        "startTimeUnixNano": span.start_time,
        "endTimeUnixNano": span.end_time,
        "attributes": _pairs(span.attributes),
        "droppedAttributesCount": span.dropped_attributes,
        "events": [{"name": snapshot(event.name), "attributes": _pairs(event.attributes)} for event in span.events],
        "status": {"code": span.status.status_code.value, "message": snapshot(span.status.description or "")},
    }


def _pairs(attributes: Mapping[str, Any] | None) -> list[Json]:
    return [{"key": snapshot(key), "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: Any) -> Json:
    match value:
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case int() if abs(value) < 2**63:
            return {"intValue": str(int(value))}
        case Mapping():
            return {"kvlistValue": {"values": _pairs(value)}}
        case Sequence() if not isinstance(value, str | bytes):
            return {"arrayValue": {"values": [_value(item) for item in value]}}
    copied = snapshot(value)
    return {"doubleValue": copied} if isinstance(copied, float) else {"stringValue": str(copied)}
