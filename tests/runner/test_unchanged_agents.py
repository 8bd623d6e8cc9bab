"""Agents that never import EvalHub: their model clients and their spans."""

import threading
import venv

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from evalhub.projects.keys import create_key
from evalhub.runner.spans import SpanWaiter
from evalhub.sdk.spans import new_test_id
from tests import scripted_model
from tests.runner.test_agents import run
from tests.servers import until

CLIENT = """
        import openai
        client = openai.OpenAI(max_retries=0, api_key="sk-made-up-key")
        TOOLS = [{"type": "function", "function": {"name": "refund_status"}}]
        def ask(query, **options):
            return client.chat.completions.create(model="m", messages=[{"role": "user", "content": query}], **options)
"""
TRACER = """
        from opentelemetry.sdk.trace import TracerProvider, sampling
        tracer = TracerProvider(sampler=sampling.ALWAYS_OFF).get_tracer("shop")
        def tool(name, order):
            stated = {"operation.name": "execute_tool", "tool.name": name}
            stated["tool.call.arguments"] = f'{{"order_id": "{order}"}}'
            return tracer.start_as_current_span(name, attributes={f"gen_ai.{key}": stated[key] for key in stated})
"""


@pytest.fixture
def model(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", serve(scripted_model.respond).url)


def test_a_client_is_recorded_in_the_right_case_and_is_complete_only_with_tools(write_agent, model):
    spec = write_agent(f"""{CLIENT}
        together = threading.Barrier(3)
        def agent(query, context):
            together.wait(30)
            ask(query, **({{}} if query == "plain" else {{"tools": TOOLS}}))
            return "done"
    """)
    first, second, plain = run(spec, "A100", "B200", "plain")
    assert [trace.calls[0].arguments["order_id"] for trace in (first, second)] == ["A100", "B200"]
    assert [(t.calls_recorded, t.token_usage.total) for t in (first, second, plain)] == [(True, 12)] * 2 + [(False, 12)]


def test_spans_are_recorded_in_the_right_case(write_agent):
    spec = write_agent(f"""{TRACER}
        async def agent(query, context):
            with tracer.start_as_current_span("request") as root:
                for name in ["check", "refund"] if query != "none" else []:
                    with tool(name, query):
                        await asyncio.sleep(0.01)
            return f"{{root.context.trace_id:032x}}"
    """)
    *traces, none = run(spec, "A", "B", "none")
    for trace in traces:
        assert [(call.name, call.arguments["order_id"]) for call in trace.calls] == [
            (name, trace.case_id) for name in ("check", "refund")
        ]
        assert (trace.calls_recorded, trace.final_answer[:12]) == (True, new_test_id()[:12])
    assert not none.calls_recorded


def test_spans_add_the_agents_own_calls_and_a_tools_error_to_what_its_client_shows(write_agent, model):
    spec = write_agent(f"""{CLIENT}{TRACER}
        import contextlib
        def agent(query, context):
            with tool("check", query):
                pass
            ask(query, tools=TOOLS)
            with contextlib.suppress(KeyError), tool("refund_status", query):
                raise KeyError("gone")
            return "done"
    """)
    (trace,) = run(spec, "A100")
    assert [(call.name, call.error) for call in trace.calls] == [("check", None), ("refund_status", "KeyError: 'gone'")]
    assert (trace.calls_recorded, len(trace.model_calls)) == (True, 1)


def test_an_agent_runs_in_a_python_that_has_no_evalhub(evalhub):
    venv.create(evalhub.folder / "own", symlinks=True)
    (evalhub.folder / "cases.csv").write_text("id,input,required_tools\n1,hi,look\n")
    (evalhub.folder / "evalhub.toml").write_text('[[rules]]\ntype = "required_tools"\n')
    (evalhub.folder / "shop.py").write_text(
        "import importlib.util, trace\n"
        "from evalhub import sdk\n"
        "assert trace.CoverageResults and not importlib.util.find_spec('pydantic')\n"
        "answer = lambda query, context: sdk.tool('look')(lambda: 'found')()\n"
    )
    command = ["run", "--cases", "cases.csv", "--agent", "shop:answer", "--python"]
    assert evalhub.json(*command, "own")["summary"]["passed"] == 1
    assert "no program" in evalhub(*command, "missing/python", expect=2).stderr


def test_a_header_is_sent_and_never_saved(evalhub, serve):
    server = serve(lambda request: (401, {}, f"Refused {request.headers['authorization']}".encode()))
    (evalhub.folder / "cases.csv").write_text("id,input,forbidden_tools\n1,hi,wipe\n")
    command = ["run", "--cases", "cases.csv", "--agent", server.url, "--header"]
    assert "Refused [key]" in evalhub(*command, "Authorization: Bearer made-up-token", "--json").stdout.replace(
        "Bearer ", ""
    )
    assert server.requests[0].headers["authorization"] == "Bearer made-up-token"
    assert "made-up-token" not in evalhub(*command, "made-up-token", expect=2).stderr


def test_a_resumed_run_asks_for_its_header_again(evalhub, serve):
    held = threading.Event()
    server = serve(lambda request: held.wait(60) and {"answer": "hi", "tool_calls": []})
    (evalhub.folder / "cases.csv").write_text("id,input\n1,hi\n")
    with evalhub.started(
        "run", "--cases", "cases.csv", "--agent", server.url, "--name", "r", "--header", "X-Key: secret-1"
    ):
        until(lambda: server.requests)
    held.set()
    assert "secret-1" not in next(evalhub.folder.rglob("plan.json")).read_text()
    assert "--header again for: X-Key" in evalhub("resume", "r", expect=2).stderr
    evalhub("resume", "r", "--header", "x-key: secret-2")
    assert server.requests[-1].headers["X-Key"] == "secret-2"


def test_the_spans_of_an_agent_behind_a_url_join_the_test_and_not_live_traffic(evalhub, serve, project, live_server):
    key = create_key(project, "agent")
    exporter = OTLPSpanExporter(f"{live_server.url}/v1/traces", headers={"Authorization": f"Bearer {key}"})
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=300))
    tracer = provider.get_tracer("shop")

    def respond(request):
        called = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": request.body["query"]}
        with tracer.start_as_current_span("POST", context=extract(dict(request.headers))):
            tracer.start_span("tool", attributes=called | {"gen_ai.tool.call.arguments": "{}"}).end()
        return {"answer": "Done."}

    (evalhub.folder / "cases.csv").write_text("id,input,forbidden_tools\n1,look,wipe\n2,wipe,wipe\n")
    (evalhub.folder / "evalhub.toml").write_text('[[rules]]\ntype = "forbidden_tools"\n')
    evalhub.env |= {"EVALHUB_URL": live_server.url, "EVALHUB_API_KEY": key}
    report = evalhub.json("run", "--cases", "cases.csv", "--agent", serve(respond).url)
    provider.shutdown()
    assert (report["summary"]["passed"], report["summary"]["failed"]) == (1, 1)
    assert (project.spans.count(), project.spans.filter(waiting=True).count()) == (4, 0)


def test_only_the_first_calls_wait_for_an_agent_that_sends_no_spans(monkeypatch):
    monkeypatch.setattr("evalhub.runner.spans.WAIT_SECONDS", 0.01)
    asked = []
    waiter = SpanWaiter(lambda trace_id: asked.append(trace_id) or [])
    assert [waiter.spans_of({"trace_id": name, "latency_ms": 1}, "hi") for name in "ab"] == [[], []]
    assert asked.count("b") == 1 < asked.count("a")
