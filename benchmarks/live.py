"""Four-span OTLP traces a second, from the first request until the last trace can be searched.

python benchmarks/live.py DATA, where DATA holds otlp/. The ticks come back to back, with no quiet period.
"""

import argparse
import json
import os
import tempfile
import threading
import time
from datetime import timedelta
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import django
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TRACES_PER_REQUEST = 128  # an exporter's 512 spans
REQUESTS = 24
TARGET = 600
DIALECTS = ["otel_genai", "openinference", "openllmetry_legacy"]


def requests_like(capture: Path) -> list[bytes]:
    """Copies of the first captured trace, each with an id of its own."""
    trace = json.loads((capture / "expected.json").read_bytes())["traces"][0]
    sent = ExportTraceServiceRequest.FromString(b"".join((capture / name).read_bytes() for name in trace["files"]))
    spans = [span for resource in sent.resource_spans for scope in resource.scope_spans for span in scope.spans]
    spans = [span for span in spans if span.trace_id.hex() in trace["trace_ids"]]
    bodies = []
    for _ in range(REQUESTS):
        request = ExportTraceServiceRequest()
        copies = request.resource_spans.add().scope_spans.add().spans
        for _ in range(TRACES_PER_REQUEST):
            trace_id = os.urandom(16)
            for span in spans:
                copies.append(span)
                copies[-1].trace_id = trace_id
        bodies.append(request.SerializeToString())
    return bodies


def measure(data: Path) -> bool:
    from django.core.management import call_command

    from evalhub.services import assembly
    from evalhub.services.keys import create_key
    from evalhub.services.projects import create_project
    from evalhub.site.server import listen

    call_command("migrate", verbosity=0)
    assembly.QUIET = timedelta(0)
    server, url = listen("127.0.0.1", 0)
    threading.Thread(target=server.run, daemon=True).start()
    rates = []
    for dialect in DIALECTS:
        project, bodies = create_project(dialect), requests_like(data / "otlp" / dialect)
        headers = {
            "Authorization": f"Bearer {create_key(project, 'benchmark')}",
            "Content-Type": "application/x-protobuf",
        }
        started, cpu = time.perf_counter(), time.process_time()
        for body in bodies:
            build_opener(ProxyHandler({})).open(Request(f"{url}/v1/traces", body, headers)).close()
        while project.spans.filter(waiting=True).exists():
            assembly.assemble_due()
        count = project.live_traces.filter(complete=True).count()
        rates.append(count / (time.perf_counter() - started))
        print(
            f"{dialect:20} {rates[-1]:5.0f} a second, {(time.process_time() - cpu) / count * 1000:.2f} ms of CPU each"
        )
    return min(rates) >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            EVALHUB_HOME=home, DJANGO_SETTINGS_MODULE="evalhub.site.settings", DATABASE_URL="", REDIS_URL=""
        )
        django.setup()
        raise SystemExit(not measure(arguments.data))
