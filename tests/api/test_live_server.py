"""Real clients against ``evalhub serve``, whose own tick and worker do the rest."""

import re
import time

import httpx2
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from evalhub import sdk
from tests.spans import TRACE_ID, body, refund

CONFIG = """
[[rules]]
type = "required_params"
tool = "refund"
params = ["order"]
"""


def export_a_run():
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_export_batch_size=1))
    tracer = provider.get_tracer("agent")
    agent = {"openinference.span.kind": "AGENT", "input.value": "退款", "output.value": "已退款"}
    call = {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": "{}"}
    with tracer.start_as_current_span("run", attributes=agent) as root:
        tracer.start_span("refund", attributes=call).end()
    provider.shutdown()
    return f"{root.get_span_context().trace_id:032x}"


def record_a_run():
    with sdk.task("Refund A1.") as trace:
        trace.answer = sdk.tool("refund")(lambda order: "Refunded.")("A1")
    assert sdk.flush()
    return trace.trace_id


def verdicts(client):
    runs = client.get("/api/v1/runs").json()["items"]
    reports = [client.get(f"/api/v1/runs/{run['id']}/report").json() for run in runs if run["status"] == "finished"]
    return {result["trace_id"]: result["verdict"] for report in reports for result in report["results"]}


def test_the_sdk_an_exporter_and_a_chunked_sender_all_end_up_scored(evalhub, tmp_path, monkeypatch):
    (tmp_path / "evalhub.toml").write_text(CONFIG)
    evalhub("config", "push")
    key = evalhub.json("key", "create", "agent", "--ingest-only")["key"]
    reader = evalhub.json("key", "create", "reader")["key"]
    with evalhub.started("serve", "--port", 0) as server:
        url = next(found[0] for line in server.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        settings = {
            "EVALHUB_URL": url,
            "EVALHUB_API_KEY": key,
            "EVALHUB_HOME": str(tmp_path / "agent"),
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{url}/v1/traces",
            "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"Authorization=Bearer%20{key}",
            "OTEL_EXPORTER_OTLP_TRACES_COMPRESSION": "gzip",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("evalhub.sdk.delivery._route", None)
        expected = {export_a_run(): "fail", record_a_run(): "pass", TRACE_ID: "pass"}

        with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {reader}"}) as client:
            chunks = iter([body(*refund())[:99], body(*refund())[99:]])
            client.post("/v1/traces", content=chunks, headers={"Content-Type": "application/json"}).raise_for_status()
            gives_up_at = time.monotonic() + 90
            while verdicts(client) != expected and time.monotonic() < gives_up_at:
                time.sleep(0.5)
            assert verdicts(client) == expected
