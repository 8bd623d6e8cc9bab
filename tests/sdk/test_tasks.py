import asyncio
import json
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC
from decimal import Decimal
from types import SimpleNamespace
from typing import Annotated

import numpy
import pytest

from evalhub import sdk
from evalhub.core.records.trace_rows import parse_trace


@sdk.tool
def echo(value):
    return value


def values(trace):
    return [call["arguments"]["value"] for call in trace.row()["tool_calls"]]


def test_threads_can_be_left_alone(tmp_path):
    code = """if True:
        import threading
        start = threading.Thread.start
        from evalhub import sdk
        sdk.configure(follow_threads=False)
        with sdk.task() as trace:
            look = sdk.tool("look")(lambda n: n)
            for job in (lambda: look(1), sdk.carry(lambda: look(2))):
                (thread := threading.Thread(target=job)).start()
                thread.join()
        assert threading.Thread.start is start
    """
    subprocess.run([sys.executable, "-c", code], env={"EVALHUB_TRACE_FILE": tmp_path / "traces"}, check=True)
    assert [call["result"] for call in json.loads((tmp_path / "traces").read_text())["tool_calls"]] == [2]


def test_passages_scores_and_the_session_are_recorded():
    with sdk.task("q", session_id="s-1") as trace:
        sdk.retrieved([{"id": "d1", "text": "退款需要 3 天"}])
        sdk.retrieved(iter([SimpleNamespace(id="d2", page_content="b"), "c"]))
        sdk.score("grounded", numpy.bool_(True))
        sdk.score("overlap", numpy.float32(0.5), "half")
    record = parse_trace(trace.row(), UTC)
    assert [(each.id, each.text) for each in record.retrieved] == [("d1", "退款需要 3 天"), ("d2", "b"), ("", "c")]
    assert (record.scores["grounded"].value, record.scores["overlap"].reason, record.session_id) == (1, "half", "s-1")


def test_finding_nothing_differs_from_not_searching():
    with sdk.task() as searched:
        sdk.retrieved([])
    with sdk.task() as other:
        pass
    assert [parse_trace(trace.row(), UTC).retrieved for trace in (searched, other)] == [[], None]


def test_a_pool_shared_by_tasks_records_into_whichever_submitted():
    with ThreadPoolExecutor(1) as pool:
        with sdk.task() as first:
            pool.submit(echo, 1).result()
            with sdk.task() as second:
                pool.submit(echo, 2).result()
        pool.submit(echo, 3).result()
    assert (values(first), values(second)) == ([1], [2])


def test_a_thread_that_the_task_joins_is_its_own():
    with sdk.task() as trace:
        thread = threading.Thread(target=echo, args=(1,))
        thread.start()
        thread.join()
    assert values(trace) == [1]


def test_a_worker_that_outlives_its_task_makes_the_trace_incomplete_not_wrong():
    jobs = queue.Queue()

    def work():
        for job in iter(jobs.get, None):
            job()
            jobs.task_done()

    with sdk.task() as starter:
        threading.Thread(target=work).start()
        with sdk.task() as other:
            jobs.put(lambda: echo("unclaimed"))
            jobs.put(sdk.carry(lambda: echo("carried")))
            jobs.join()
    row = starter.row()
    jobs.put(None)
    assert ("tool_calls" in row, "unclaimed" in str(row), values(other)) == (False, False, ["carried"])


def test_async_tools_and_executors_follow_their_task():
    @sdk.tool
    async def slow(value):
        await asyncio.sleep(0)

    async def work(number):
        async with sdk.task() as trace:
            await asyncio.gather(slow(number), asyncio.get_running_loop().run_in_executor(None, echo, number))
        return values(trace)

    async def main():
        return await asyncio.gather(*map(work, range(50)))

    assert asyncio.run(main()) == [[number, number] for number in range(50)]


def test_a_generator_that_loses_its_task_makes_the_trace_incomplete_not_wrong():
    def stream():
        with sdk.task() as trace:
            yield trace
            echo(1)

    chunks = stream()
    trace, _ = (copy_context().run(next, chunks, None) for _ in range(2))  # as Starlette does
    assert "tool_calls" not in trace.row()


def test_calls_that_overlap_show_it_in_their_times():
    @sdk.tool
    async def slow(value):
        await asyncio.sleep(0.01)

    async def work():
        async with sdk.task() as trace:
            await asyncio.gather(slow(1), slow(2))
            await slow(3)
        return trace.row()["tool_calls"]

    first, second, third = asyncio.run(work())
    assert second["timestamp"] < first["ended_at"] <= third["timestamp"]


def test_a_call_with_the_wrong_argument_is_recorded_and_still_raises():
    with pytest.raises(TypeError), sdk.task() as trace:
        echo(refundId="R1")
    (call,) = trace.row()["tool_calls"]
    assert (call["arguments"], call["error"]) == ({"refundId": "R1"}, trace.error)


RunContext = type("RunContext", (), {"__module__": "pydantic_ai._run_context"})
InjectedToolArg = type("InjectedToolArg", (), {"__module__": "langchain_core.tools.base"})
InjectedState = type("InjectedState", (InjectedToolArg,), {})


@pytest.mark.parametrize(
    ("annotation", "injected"),
    [
        (RunContext, RunContext()),
        (object, RunContext()),
        ("OnlyForTheTypeChecker.RunContext[Deps]", {"password": "secret"}),
        (Annotated[dict, InjectedState], {"password": "secret"}),
        (Annotated[str, InjectedState()] | None, "secret"),
    ],
)
def test_what_a_framework_injects_is_not_an_argument(annotation, injected):
    @sdk.tool
    def refund(given: annotation, context: str):
        return given is injected

    with sdk.task() as trace:
        assert [refund(injected, "late"), refund(given=injected, context="late")] == [True, True]
    assert [call["arguments"] for call in trace.row()["tool_calls"]] == [{"context": "late"}] * 2


def test_odd_values_are_copied_safely_and_left_untouched():
    loop, numbers = [], iter([1])
    loop.append(loop)
    odd = {"loop": loop, "it": numbers, "nan": float("nan"), 7: "\ud800", "id": 2**64 + 1, "sum": Decimal("9.90")}
    with sdk.task() as trace:
        assert echo(odd) is odd
        odd["later"] = True
    expected = {"loop": ["…[cut by EvalHub]"], "it": "<list_iterator>", "nan": "nan", "7": "\ufffd", "id": 2**64 + 1}
    assert values(trace) == [expected | {"sum": 9.9}]
    assert list(numbers) == [1]


def test_a_huge_value_is_cut():
    wide = ["x" * 1000]
    for _ in range(25):
        wide = [wide, wide]
    with sdk.task() as trace:
        echo(wide)
    assert len(json.dumps(trace.row())) < 2_100_000
