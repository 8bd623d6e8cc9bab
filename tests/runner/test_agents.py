import json
import os
import select
from datetime import UTC

import pytest

from evalhub.core.config.settings import AgentSettings
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Turn
from evalhub.core.records.trace_rows import parse_trace
from evalhub.runner.agents import open_agent
from evalhub.runner.trials import run_agent

LOOK = """
        @sdk.tool
        def look(order):
            return {"order": order}
"""
HISTORY = [Turn(role="user", text="你好"), Turn(role="assistant", text="您好")]
MESSAGES = [{"role": "user", "content": "你好"}, {"role": "assistant", "content": "您好"}]
COMPLETION = {"model": "m-1", "choices": [{"message": {"role": "assistant", "content": "好的"}}]}


def run(spec, *queries, trials=1, concurrency=4, case=None, **settings):
    settings = AgentSettings(**settings)
    cases = [CaseRecord(case_id=query, input=query, **case or {}) for query in queries]
    with open_agent(spec, settings, run_name="回归 1") as agent:
        rows = list(run_agent(agent, cases, trials=trials, concurrency=concurrency, settings=settings))
    assert len(rows) == len(queries) * trials
    traces = [parse_trace(json.loads(json.dumps(row, allow_nan=False)), UTC) for row in rows]
    return sorted(traces, key=lambda trace: (queries.index(trace.case_id), trace.trial))


def test_each_trial_gets_its_own_copy_of_context_and_history(write_agent):
    spec = write_agent("""
        def agent(context, query, history):
            context["seen"].append(history.pop()["content"])
            return f"{query} {context['seen']}"
    """)
    traces = run(spec, "007", trials=3, case={"context": {"seen": []}, "history": HISTORY})
    assert [(t.case_id, t.trial, t.final_answer) for t in traces] == [("007", n, "007 ['您好']") for n in (1, 2, 3)]


def test_no_calls_differs_from_calls_not_recorded(write_agent):
    (instrumented,) = run(write_agent(LOOK + "        agent = lambda q, c: 'hi'"), "a")
    (plain,) = run(write_agent("agent = lambda q, c: 'hi'"), "a")
    assert (instrumented.calls_recorded, instrumented.calls, plain.calls_recorded) == (True, [], False)


def test_the_agents_own_task_joins_the_test_and_is_not_sent(write_agent, tmp_path, monkeypatch):
    monkeypatch.setenv("EVALHUB_TRACE_FILE", str(tmp_path / "live.jsonl"))
    spec = write_agent(f"""{LOOK}
        def agent(query, context):
            with sdk.task(query, case_id="mine") as trace:
                trace.intent, trace.answer = "status", look(query)["order"]
    """)
    (trace,) = run(spec, "a")
    assert (trace.intent, trace.final_answer, trace.calls[0].arguments) == ("status", "a", {"order": "a"})
    assert not (tmp_path / "live.jsonl").exists()


def test_a_returned_trace_cannot_hide_a_call_or_change_its_case(write_agent):
    reply = {"output": "done", "case_id": "other", "tool_calls": [], "token_usage": {"input": 3, "output": 4}}
    (trace,) = run(write_agent(f"{LOOK}        agent = lambda q, c: look(q) and {reply}"), "a")
    assert (trace.final_answer, len(trace.calls), trace.token_usage.total) == ("done", 1, 7)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Refund(order='订单 7', on='2026-05-24')", {"order": "订单 7", "on": "2026-05-24"}),
        ("{'order': '订单 7', 'amount': 1.5}", {"order": "订单 7", "amount": 1.5}),
        ("Reply(answer='Yes', error='none found')", {"answer": "Yes", "error": "none found"}),
        ("{'answer': '[1]', 'order': 'A'}", [1]),
    ],
)
def test_a_model_or_a_dict_that_is_no_trace_is_a_json_answer(write_agent, reply, answer):
    spec = write_agent(f"""{LOOK}
        import datetime, pydantic
        Refund = pydantic.create_model("Refund", order=str, on=datetime.date)
        Reply = pydantic.create_model("Reply", answer=str, error=str)
        agent = lambda q, c: look(q) and {reply}
    """)
    (trace,) = run(spec, "a")
    assert (json.loads(trace.final_answer), trace.error, len(trace.calls), trace.unread) == (answer, None, 1, [])


FAULTS = {
    "1 / 0": "ZeroDivisionError",
    "sys.exit(3)": "SystemExit: 3",
    "raise KeyboardInterrupt": "KeyboardInterrupt",
    "raise asyncio.CancelledError": "CancelledError",
    "return None": "NoneType",
    "return {'answer': 'a', 'tool_calls': [{}]}": "not a valid trace",
    "return {'answer': 'x', 'latency_ms': 'soon'}": "not a valid trace",
    "sdk.task().__enter__().intent = {'a': [1]}; 1 / 0": "ZeroDivisionError",
    "return 'x' * 6_000_000": "larger than",
    "[look(n) for n in range(99)]": "limit of 5",
}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_fault_fails_one_result_and_keeps_its_calls(write_agent, kind):
    branches = "".join(f"\n            if query == '{n}': {fault}" for n, fault in enumerate(FAULTS))
    spec = write_agent(f"""{LOOK}
        {kind} agent(query, context):
            look(query){branches}
            return "fine"
    """)
    *bad, good = run(spec, *map(str, range(len(FAULTS))), "good", concurrency=1, max_tool_calls=5)
    for trace, error in zip(bad, FAULTS.values(), strict=True):
        assert error in trace.error
        assert trace.calls[0].result == {"order": trace.case_id}
    assert (good.error, good.final_answer) == (None, "fine")


@pytest.mark.parametrize(
    ("kind", "hang"),
    [
        ("def", "threading.Event().wait()"),
        ("async def", "threading.Event().wait()"),
        ("async def", "await asyncio.to_thread(threading.Event().wait)"),
    ],
)
def test_a_blocked_agent_is_ended_with_its_children(write_agent, kind, hang):
    spec = write_agent(f"""{LOOK}
        {kind} agent(query, context):
            look(os.getpid())
            if query == "bad":
                subprocess.Popen(["sleep", "600"], stdout=open("pipe", "w"))
                {hang}
            return "fine"
    """)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        bad, good = run(spec, "bad", "good", concurrency=1, timeout=0.5)
        assert select.select([pipe], [], [], 30)[0]  # the pipe closes when the child ends
    assert ("timed out" in bad.error, good.final_answer) == (True, "fine")
    assert bad.calls[0].result != good.calls[0].result
    with pytest.raises(ProcessLookupError):
        os.kill(bad.calls[0].result["order"], 0)


def test_cases_behind_a_blocked_loop_finish_and_repeat_no_call(write_agent, tmp_path):
    spec = write_agent("""
        async def agent(query, context):
            with open("calls", "a") as calls:
                print(query, file=calls)
            await asyncio.sleep(3600 if query == "hangs" else 0.02 if query == "blocks" else 0.1)
            if query == "blocks":
                threading.Event().wait()
            return query
    """)
    queries = ["a", "blocks", "hangs", "b", "c"]
    traces = run(spec, *queries, timeout=0.6)
    assert [trace.final_answer for trace in traces] == ["a", "", "", "b", "c"]
    assert all("timed out" in trace.error for trace in traces[1:3])
    assert sorted((tmp_path / "calls").read_text().split()) == sorted(queries)


def test_native_code_that_holds_the_interpreter_is_ended(write_agent, monkeypatch):
    monkeypatch.setattr("evalhub.runner.process.GRACE_SECONDS", 0.7)
    spec = write_agent("""
        import ctypes
        agent = lambda query, context: ctypes.PyDLL(None).sleep(600) if query == "bad" else "fine"
    """)
    bad, good = run(spec, "bad", "good", concurrency=1, timeout=0.5)
    assert ("timed out" in bad.error, good.final_answer) == (True, "fine")


def test_cases_share_one_import_and_exit_handlers_run(write_agent, tmp_path):
    spec = write_agent("""
        import atexit, pathlib
        atexit.register(pathlib.Path("exited").touch)
        together = threading.Barrier(3)
        agent = lambda query, context: print("{}") or str(together.wait(30)) + sys.stdin.read()
    """)
    assert sorted(trace.final_answer for trace in run(spec, "a", trials=3)) == ["0", "1", "2"]
    assert (tmp_path / "exited").exists()


def test_a_module_level_async_client_serves_every_case(write_agent, serve):
    server = serve(lambda request: COMPLETION)
    spec = write_agent(f"""
        import openai
        client = sdk.record(openai.AsyncOpenAI(base_url="{server.url}", api_key="none", max_retries=0))
        async def agent(query, context):
            reply = await client.chat.completions.create(model="m", messages=[])
            return reply.choices[0].message.content
    """)
    traces = run(spec, "a", "b", trials=5, concurrency=2)
    assert [(t.error, t.final_answer, len(t.model_calls)) for t in traces] == [(None, "好的", 1)] * 10


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("import not_installed_here", "agent.import_failed"),
        ("sys.exit(1)", "agent.import_failed"),
        ("def agent(:", "agent.import_failed"),
        ("other = 1", "agent.no_function"),
        ("agent = 1", "agent.bad_signature"),
        ("def agent(query): ...", "agent.bad_signature"),
    ],
)
def test_an_agent_that_cannot_be_loaded_is_refused(write_agent, source, code):
    with pytest.raises(UserError) as error:
        run(write_agent(source))
    assert error.value.message.code == code


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ("agent", "agent.bad_spec"),
        ("model:", "agent.bad_spec"),
        ("no_such.module:run", "agent.no_module"),
        ("http://", "agent.bad_url"),
        ("model:m", "agent.no_channel"),
    ],
)
def test_a_spec_that_names_nothing_is_refused(spec, code):
    with pytest.raises(UserError) as error:
        run(spec)
    assert error.value.message.code == code


def test_a_url_is_posted_the_case_and_told_that_it_is_a_test(serve):
    server = serve(lambda request: (200, {"set-cookie": "session=1"}, {"answer": "好", "tool_calls": [{"name": "x"}]}))
    trace, _ = run(server.url, "a", trials=2, concurrency=1, case={"context": {"user": 1}, "history": HISTORY})
    request = server.requests[1]
    assert request.body == {"case_id": "a", "trial": 2, "query": "a", "context": {"user": 1}, "history": MESSAGES}
    assert (request.headers["X-EvalHub-Run"], request.headers["cookie"]) == ("%E5%9B%9E%E5%BD%92%201", None)
    assert (trace.final_answer, trace.calls[0].name) == ("好", "x")


@pytest.mark.parametrize(
    ("status", "kind", "body", "answer", "error"),
    [
        (200, "text/plain", b"42", "42", None),
        (200, "text/plain; charset=gb18030", "退款".encode("gb18030"), "退款", None),
        (200, "application/json", b'"hi"', "hi", None),
        (200, "application/json", b'{"answer": ', "", "not a valid trace"),
        (200, "application/json", b"[1]", "", "returned list"),
        (200, "text/html", b"<!DOCTYPE html><p>Sign in", "", "web page"),
        pytest.param(200, "text/plain", b"x" * 6_000_000, "", "larger than", id="oversized"),
        (500, "text/plain", b"down", "", "status 500. down"),
    ],
)
def test_a_urls_reply_is_text_a_trace_or_an_error(serve, status, kind, body, answer, error):
    (trace,) = run(serve(lambda request: (status, {"content-type": kind}, body)).url, "a")
    assert (trace.final_answer, trace.calls_recorded) == (answer, False)
    assert error in trace.error if error else trace.error is None


def test_a_bare_model_needs_no_key(serve, monkeypatch):
    server = serve(lambda request: COMPLETION | {"usage": {"prompt_tokens": 5, "completion_tokens": 2}})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    (trace,) = run("model:qwen3:8b", "a", system_prompt="Be brief.", case={"history": HISTORY})
    messages = [{"role": "system", "content": "Be brief."}, *MESSAGES, {"role": "user", "content": "a"}]
    assert server.requests[0].body == {"model": "qwen3:8b", "messages": messages}
    assert (trace.final_answer, trace.model, trace.token_usage.total) == ("好的", "qwen3:8b", 7)


def test_a_module_level_async_client_survives_a_blocked_loop(write_agent, serve):
    server = serve(lambda request: COMPLETION)
    spec = write_agent(f"""
        import openai
        client = openai.AsyncOpenAI(base_url="{server.url}", api_key="none", max_retries=0)
        create = client.chat.completions.create
        async def agent(query, context):
            await create(model="m", messages=[])
            if query == "blocks":
                threading.Event().wait()
            return query
    """)
    traces = run(spec, "a", "blocks", "b", "c", concurrency=1, timeout=1.5)
    assert [trace.final_answer for trace in traces] == ["a", "", "b", "c"]
