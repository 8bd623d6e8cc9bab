"""Agents that are commands, and the proxy that records their model calls."""

import json
import os
import select
import shlex
import sys
from contextlib import closing
from datetime import UTC

import anthropic
import httpx2
import openai
import pytest

from evalhub import sdk
from evalhub.core.messages import UserError
from evalhub.core.records.trace_rows import parse_trace
from evalhub.runner.proxy import RecordingProxy
from tests import scripted_model
from tests.runner.test_agents import HISTORY, MESSAGES, run
from tests.sdk.test_clients import APIS, KEY, SSE, ask, capture, echo

TOOLS = [{"type": "function", "function": {"name": "refund_status"}}]
POST = """
import json, os, sys, urllib.request
case = json.load(sys.stdin)
def post(**body):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]
"""


@pytest.fixture(autouse=True)
def model(serve, monkeypatch, isolated):
    server = serve(scripted_model.respond)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    return server


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(source):
        (tmp_path / "my agent.py").write_text(source, encoding="utf-8")
        return f"command:{shlex.quote(sys.executable)} -S 'my agent.py' http://an-argument"

    return write


@pytest.fixture
def proxied(model):
    """A trace, and the address that records into it."""
    trace = sdk.Trace(instrumented=False, answer="Done.")
    with closing(RecordingProxy({"URL": f"{model.url}/team"}, 30)) as proxy, proxy.recording(trace) as addresses:
        yield trace, addresses["URL"]


def test_a_command_reads_what_a_url_is_posted(command):
    query = "$(date); 退款"
    spec = command("import json; print(json.dumps({'final_answer': input()}))")
    (trace,) = run(spec, query, case={"context": {"user": 1}, "history": HISTORY})
    asked = {"case_id": query, "trial": 1, "query": query, "context": {"user": 1}, "history": MESSAGES}
    assert (json.loads(trace.final_answer), trace.calls_recorded) == (asked, False)


def test_each_case_gets_its_own_model_calls(command, model):
    spec = command(f"""{POST}
messages = [{{"role": "user", "content": case["query"]}}]
while (reply := post(model="m", messages=messages, tools={TOOLS})).get("tool_calls"):
    messages += [reply, {{"role": "tool", "tool_call_id": "call_0", "content": case["query"]}}]
print(reply["content"])
""")
    for trace in run(spec, "A100", "B200", "C300", "D400"):
        assert [(call.arguments, call.result) for call in trace.calls] == [({"order_id": trace.case_id}, trace.case_id)]
        assert (trace.final_answer, trace.calls_recorded) == (scripted_model.ANSWER, True)
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}


def test_a_command_in_a_loop_is_stopped_at_the_limit_of_calls(command, model):
    spec = command(f"{POST}\nfor _ in range(99): post(model='m', messages=[{{'content': 'A100'}}], tools={TOOLS})")
    (trace,) = run(spec, "a", max_tool_calls=2)
    assert ("limit of 2" in trace.error, len(model.requests)) == (True, 3)


def test_what_a_command_prints_is_text_a_trace_or_an_error(command):
    outcomes = {
        "print('好的')": ("好的", None),
        """print('a banner'); print('{"final_answer": "好", "tool_calls": []}')""": ("好", None),
        """print('{"order": 1}')""": ('{"order": 1}', None),
        "pass": ("", "printed no answer"),
        "print('half'); sys.exit('no such order')": ("", "exit code 1. no such order"),
        "while True: print('x' * 100_000)": ("", "larger than"),
    }
    traces = run(command("import json, sys; exec(json.load(sys.stdin)['query'])"), *outcomes)
    for trace, (answer, error) in zip(traces, outcomes.values(), strict=True):
        assert trace.final_answer == answer
        assert error in trace.error if error else trace.error is None


@pytest.mark.parametrize(("last", "error"), [("sleep 600", "The agent timed out after 1 s."), ("echo done", None)])
def test_a_command_is_ended_with_its_children(tmp_path, monkeypatch, last, error):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        (trace,) = run(f"command:sh -c 'exec 3>pipe; sleep 600 & {last}'", "a", timeout=1)
        assert select.select([pipe], [], [], 30)[0]  # the pipe closes when the child ends
    assert trace.error == error


def test_a_command_ends_when_the_runner_is_killed(evalhub):
    (evalhub.folder / "cases.csv").write_text("id,input\n1,hi\n")
    os.mkfifo(evalhub.folder / "pipe")
    spec = "command:sh -c 'sleep 0.1; exec sleep 600 >pipe'"
    with (
        evalhub.started("run", "--cases", "cases.csv", "--agent", spec) as runner,
        (evalhub.folder / "pipe").open() as pipe,
    ):
        runner.kill()
        assert select.select([pipe], [], [], 30)[0]


def test_the_proxy_ends_with_the_run(command):
    (trace,) = run(command("import os; print(os.environ['ANTHROPIC_BASE_URL'])"), "a")
    with pytest.raises(httpx2.ConnectError):
        httpx2.post(f"{trace.final_answer}/v1/messages", json={})


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ("command:", "agent.bad_spec"),
        ("command:sh 'open", "agent.bad_spec"),
        ("command:./not-there", "agent.no_program"),
        ("command:cat | head", "agent.needs_shell"),
    ],
)
def test_a_command_that_cannot_run_is_refused(spec, code):
    with pytest.raises(UserError) as error:
        run(spec)
    assert error.value.message.code == code


def test_an_endpoint_that_only_the_programs_file_names_is_not_replaced_by_the_default(command, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"export OPENAI_BASE_URL='{os.environ['OPENAI_BASE_URL']}'\n")
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UserError) as error:
        run(command("pass"))
    assert error.value.message.code == "agent.endpoint_in_file"


@pytest.mark.parametrize("api", APIS)
def test_the_real_clients_work_through_the_proxy_streamed_or_not(proxied, model, api):
    trace, url = proxied
    model.respond = echo(api)
    kind = anthropic.Anthropic if api == "anthropic_messages" else openai.OpenAI
    with kind(base_url=url, api_key=KEY, max_retries=0) as client:
        assert ask(api, client, "我先", stream=True).response.read() == capture(api)
        ask(api, client, "好")
    record = parse_trace(trace.row(), UTC)
    assert [(call.response["text"], call.error) for call in record.model_calls] == [
        ("我先查一下。", None),
        ("好", None),
    ]
    assert (len(record.calls), record.calls_recorded, record.token_usage.total) == (2, True, 139)
    assert all(request.path.startswith("/team/") and KEY in str(request.headers) for request in model.requests)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_breaks_keeps_what_had_arrived(proxied, model, api):
    trace, url = proxied
    half = b"\n\n".join(capture(api).split(b"\n\n")[:8]) + b"\n\n"
    model.respond = lambda request: (200, SSE | {"content-length": len(half) + 1, "connection": "close"}, half)
    with pytest.raises(httpx2.RemoteProtocolError):
        httpx2.post(f"{url}/responses", json={"model": "m", "stream": True})
    (call,) = parse_trace(trace.row(), UTC).model_calls
    assert (call.response["text"], "RemoteProtocolError" in call.error) == ("我先查一下。", True)


def test_a_token_is_passed_on_before_the_stream_ends(proxied, model):
    _, url = proxied
    model.respond = lambda request: (200, SSE | {"content-length": 999}, b"data: {}\n\n")  # and then nothing more
    with httpx2.stream("POST", f"{url}/chat/completions", content=iter([b'{"stream"', b": true}"])) as response:
        assert next(response.iter_bytes()) == b"data: {}\n\n"
    assert model.requests[0].body == {"stream": True}


def test_only_the_endpoint_can_be_reached_and_no_key_is_kept(proxied, model):
    trace, url = proxied
    model.respond = lambda request: (401, {}, {"error": {"message": f"Wrong key {KEY}"}})
    root = url.removesuffix("/team")
    for other in (f"{root}/other/responses", f"{url}/%2e%2e/responses", f"{root}x/team/responses", f"{url}s/responses"):
        assert httpx2.post(other, json={}).status_code == 404
    assert httpx2.post(f"{url}/responses", json={}, headers={"x-api-key": KEY}).status_code == 401
    assert len(model.requests) == 1
    assert "Wrong key [key]" in json.dumps(trace.row())


def test_a_call_that_is_redirected_past_the_proxy_leaves_the_trace_incomplete(proxied, model):
    trace, url = proxied
    model.respond = lambda request: (307, {"location": model.url}, b"")
    assert httpx2.post(f"{url}/responses", json={"tools": TOOLS}).status_code == 307
    assert parse_trace(trace.row(), UTC).unread == ["response"]
