"""Answering the runner's requests with the user's functions, in the process that has imported them."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from evalhub.sdk import scope, tools
from evalhub.sdk.calls import TICK_SECONDS, call_agent
from evalhub.sdk.fixtures import Fixtures
from evalhub.sdk.replies import Json
from evalhub.sdk.trace import Trace

MAX_THREADS = 10_000  # asyncio's small default would limit the run's concurrency


class Host:
    """Async calls share one event loop, because a module-level async client works on one loop only."""

    def __init__(self, function: Callable[[Json], Any], interrupt: Callable[[], None] = lambda: None) -> None:
        """`function` takes a request. `interrupt` stops a call that has timed out and still blocks the loop."""
        self.function, self.interrupt = function, interrupt
        self.is_stopping = False
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))
        self.loop.set_task_factory(self._new_task)
        self.task_traces: WeakKeyDictionary[asyncio.Future, Trace] = WeakKeyDictionary()
        self.fixtures = Fixtures(self.loop)

    def answer(self, request: Json) -> Json:
        return call_agent(self._call, request, self._waits_for_another_case)

    def run(self) -> None:
        while not self.is_stopping:
            with suppress(SystemExit, KeyboardInterrupt):  # raised by one case, these two would end the loop
                self.loop.run_forever()

    def stop(self) -> None:
        self.is_stopping = True
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _call(self, request: Json, trace: Trace) -> Any:
        trace.instrumented = tools.declared > 0
        if "fixture" in request:
            return self.fixtures.step(request)
        if "state" in request:
            return self.fixtures.call_inside(partial(self._call_function, trace), request)
        return self._call_function(trace, request)

    def _call_function(self, trace: Trace, request: Json) -> Any:
        reply = self.function(request)
        if not inspect.isawaitable(reply):
            return reply
        return asyncio.run_coroutine_threadsafe(_until_stopped(reply, trace), self.loop).result()

    def _new_task(self, loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> asyncio.Task:
        task = asyncio.Task(coroutine, loop=loop, **options)
        if here := scope.current():
            self.task_traces[task] = here.trace
        return task

    def _waits_for_another_case(self, trace: Trace) -> bool:
        """Whether another case is blocking the loop. If that case has timed out, a signal interrupts it."""
        task = asyncio.current_task(self.loop)
        blocker = self.task_traces.get(task, trace) if task else trace
        if blocker.stopped:
            self.interrupt()
        return blocker is not trace and not blocker.closed


async def _until_stopped(awaitable: Any, trace: Trace) -> Any:
    task = asyncio.ensure_future(awaitable)
    while not (task.done() or trace.stopped):
        await asyncio.wait([task], timeout=TICK_SECONDS)
    task.cancel()
    return await task
