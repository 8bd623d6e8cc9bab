"""Intake over HTTP, from the first request until the last trace can be found, beside a bare loop. Nothing is scored."""

import json
import os
import sqlite3
import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from benchmarks import traffic
from benchmarks.harness import Row, apart, open_store_in, scratch, seconds_for
from benchmarks.large_run import bare_seconds
from tests.servers import PostgreSQL
from tests.shared import SHARED

MOST = 8  # times the bare loop
TURNS = 3
CAPTURES = SHARED / "data/otlp"
DIALECTS = ["otel_genai", "openinference", "openllmetry_legacy"]
TRACES_PER_EXPORT = 128  # an exporter's 512 spans
TRACES_PER_POST = 1000


class Turn(NamedTuple):
    seconds: float
    bare: float


Way = Callable[[httpx2.Client, int], Turn]


def rows() -> Iterator[Row]:
    ways: list[tuple[str, Way, int]] = [("live traces through the API", as_live_traces, 10_000)]
    if CAPTURES.is_dir():
        ways.append(("OTLP traces of four spans", as_spans, 18 * TRACES_PER_EXPORT))
    else:
        yield Row("OTLP traces", "not measured: it needs the reference data")
    for name, way, count in ways:
        for database in ("SQLite", "PostgreSQL"):
            with ExitStack() as stack:
                url = stack.enter_context(PostgreSQL()).url if database == "PostgreSQL" else ""
                turns, stored = apart(measure, way, count, url)
            ratio = statistics.median(turn.seconds / turn.bare for turn in turns)
            seconds, bare = map(statistics.median, zip(*turns, strict=True))
            yield Row(
                f"{TURNS * count:,} {name}: {database}",
                f"{ratio:.1f} times the bare loop ({seconds / count * 1e6:.0f} µs and {bare / count * 1e6:.0f} µs for "
                f"each); {stored / 1000:.1f} KB on disk for each trace",
                f"{MOST} times",
                ratio <= MOST,
            )


def measure(way: Way, count: int, database_url: str) -> tuple[list[Turn], float]:
    """With the bytes stored for each trace."""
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
            way(http, TRACES_PER_EXPORT)  # which loads the server's modules
            before = _bytes_stored()
            turns = [way(http, count) for _ in range(TURNS)]
        assert project.live_traces.count() == TRACES_PER_EXPORT + TURNS * count
        return turns, (_bytes_stored() - before) / (TURNS * count)


def as_live_traces(http: httpx2.Client, count: int) -> Turn:
    traces = traffic.traces(count)
    posts = (traces[start : start + TRACES_PER_POST] for start in range(0, count, TRACES_PER_POST))
    bodies = [json.dumps({"traces": post}).encode() for post in posts]
    with scratch() as folder:
        (folder / "traces.jsonl").write_bytes(traffic.json_lines(traces))
        del traces  # or the server's garbage collector would walk them
        bare = bare_seconds(folder)
    return Turn(seconds_for(_post_each, http, "/api/v1/traces", bodies, "application/json"), bare)


def as_spans(http: httpx2.Client, count: int) -> Turn:
    """The three conventions in turn. Ticks come back to back, with no quiet period."""
    from evalhub.live import assembly
    from evalhub.models.spans import Span

    assembly.QUIET = timedelta(0)
    bodies = [_export(DIALECTS[number % len(DIALECTS)]) for number in range(count // TRACES_PER_EXPORT)]

    def send() -> None:
        _post_each(http, "/v1/traces", bodies, "application/x-protobuf")
        while Span.objects.filter(waiting=True).exists():
            assembly.assemble_due()

    with scratch() as folder:
        bare = seconds_for(_parse_and_insert_spans, bodies, folder / "bare.sqlite3")
    return Turn(seconds_for(send), bare)


def _parse_and_insert_spans(bodies: list[bytes], store: Path) -> None:
    """Each span's ids, name and times, and its attributes as a JSON object."""
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    def plain(value: Any) -> Any:
        stated = getattr(value, value.WhichOneof("value"))
        return [plain(each) for each in stated.values] if value.HasField("array_value") else stated

    with closing(sqlite3.connect(store)) as database, database:
        database.execute("CREATE TABLE span (trace_id, span_id, parent_id, name, started, ended, attributes)")
        for body in bodies:
            resources = ExportTraceServiceRequest.FromString(body).resource_spans
            for span in (span for resource in resources for scope in resource.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                attributes = json.dumps({pair.key: plain(pair.value) for pair in span.attributes})
                row = (*ids, span.name, span.start_time_unix_nano, span.end_time_unix_nano, attributes)
                database.execute("INSERT INTO span VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _bytes_stored() -> int:
    from django.db import connection

    size = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with connection.cursor() as cursor:
        cursor.execute(size[connection.vendor])
        return int(cursor.fetchone()[0])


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
