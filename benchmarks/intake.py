"""Traces a second over HTTP, from the first request until the last trace can be found. Scoring is left out."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from typing import Any

import httpx2

from benchmarks import traffic
from benchmarks.harness import Row, apart, open_store_in, peak_mb, scratch, seconds_for
from tests.servers import PostgreSQL
from tests.shared import SHARED

CAPTURES = SHARED / "data/otlp"
DIALECTS = ["otel_genai", "openinference", "openllmetry_legacy"]
TRACES_PER_EXPORT = 128  # an exporter's 512 spans
TRACES_PER_POST = 1000

Sending = Callable[[httpx2.Client], None]


def rows() -> Iterator[Row]:
    ways = [
        ("traces from a file, with their cases", as_a_file, 3000, 2500),
        ("live traces through the API", as_live_traces, 3000, 2500),
    ]
    if CAPTURES.is_dir():
        ways.append(("OTLP traces of four spans", as_spans, 1152, 600))
    else:
        yield Row("OTLP traces", "not measured: it needs the reference data")
    for name, way, usual, target in ways:
        for count, database in [(usual, "SQLite"), (10 * usual, "SQLite"), (usual, "PostgreSQL")]:
            with ExitStack() as stack:
                url = stack.enter_context(PostgreSQL()).url if database == "PostgreSQL" else ""
                rate, peak = apart(measure, way, count, url)
            yield Row(f"{count:,} {name}: {database}", f"{rate:,.0f} a second", f"{target:,}", rate >= target, peak)


def measure(way: Callable[[int], Sending], count: int, database_url: str) -> tuple[float, float]:
    """The sender shares the server's process, so the peak memory includes all that it sends."""
    os.environ["DATABASE_URL"] = database_url
    with scratch() as folder:
        open_store_in(folder)
        from evalhub.projects.keys import create_key
        from evalhub.projects.projects import create_project
        from evalhub.site.server import listen

        server, url = listen("127.0.0.1", 0)
        threading.Thread(target=server.run, daemon=True).start()
        project = create_project("intake")
        headers = {"Authorization": f"Bearer {create_key(project, 'benchmark')}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as http:
            way(TRACES_PER_EXPORT)(http)  # which loads the server's modules
            seconds = seconds_for(way(count), http)
        assert project.traces.count() == TRACES_PER_EXPORT + count
    return count / seconds, peak_mb()


def as_a_file(count: int) -> Sending:
    files = {"traces": ("traces.jsonl", b"".join(map(traffic.json_lines, _batches(count))))}
    return lambda http: http.post("/api/v1/runs/upload", files=files).raise_for_status()


def as_live_traces(count: int) -> Sending:
    bodies = [json.dumps({"traces": batch}).encode() for batch in _batches(count)]
    return lambda http: _post_each(http, "/api/v1/traces", bodies, "application/json")


def as_spans(count: int) -> Sending:
    """The three conventions in turn. Ticks come back to back, with no quiet period."""
    from evalhub.live import assembly
    from evalhub.models.spans import Span

    assembly.QUIET = timedelta(0)
    bodies = [_export(DIALECTS[number % len(DIALECTS)]) for number in range(count // TRACES_PER_EXPORT)]

    def send(http: httpx2.Client) -> None:
        _post_each(http, "/v1/traces", bodies, "application/x-protobuf")
        while Span.objects.filter(waiting=True).exists():
            assembly.assemble_due()

    return send


def _batches(count: int) -> Iterator[list[dict[str, Any]]]:
    return (traffic.traces(min(TRACES_PER_POST, count - start)) for start in range(0, count, TRACES_PER_POST))


def _post_each(http: httpx2.Client, path: str, bodies: list[bytes], content_type: str) -> None:
    for body in bodies:
        http.post(path, content=body, headers={"Content-Type": content_type}).raise_for_status()


def _export(dialect: str) -> bytes:
    """Copies of the first captured trace, each with an id of its own."""
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    trace = json.loads((CAPTURES / dialect / "expected.json").read_bytes())["traces"][0]
    captured = b"".join((CAPTURES / dialect / name).read_bytes() for name in trace["files"])
    resources = ExportTraceServiceRequest.FromString(captured).resource_spans
    spans: list[Any] = [span for resource in resources for scope in resource.scope_spans for span in scope.spans]
    request = ExportTraceServiceRequest()
    copies = request.resource_spans.add().scope_spans.add().spans
    for _ in range(TRACES_PER_EXPORT):
        trace_id = os.urandom(16)
        for span in spans:
            if span.trace_id.hex() in trace["trace_ids"]:
                copies.append(span)
                copies[-1].trace_id = trace_id
    return request.SerializeToString()
