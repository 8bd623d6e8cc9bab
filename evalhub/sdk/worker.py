"""The program that runs in the agent's process. launch.py starts it.

It reads `{id, request}` and writes `{id, outcome}`, one JSON object a line. The outcome with id 0 says whether the
agent was imported. An empty line from the runner means "exit". An empty line to the runner is a heartbeat.
"""

import asyncio
import inspect
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from evalhub.sdk import scope, tools
from evalhub.sdk.calls import TICK_SECONDS, call_agent
from evalhub.sdk.clients import record_every_client
from evalhub.sdk.errors import LoadError
from evalhub.sdk.loading import import_function, taking_requests
from evalhub.sdk.replies import Json
from evalhub.sdk.spans import record_every_span
from evalhub.sdk.trace import Stopped, Trace

HEARTBEAT_SECONDS = 0.5
MAX_THREADS = 10_000  # asyncio's small default would limit the run's concurrency


class Worker:
    """Async calls share one event loop, because a module-level async client works on one loop only."""

    def __init__(self) -> None:
        self.requests, self.outcomes = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the agent must not read or write the runner's pipes
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.sending = threading.Lock()
        self.exiting = False
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))
        self.loop.set_task_factory(self._new_task)
        self.task_traces: WeakKeyDictionary[asyncio.Future, Trace] = WeakKeyDictionary()

    def serve(self, spec: str) -> None:
        threading.Thread(target=self._read_requests, daemon=True).start()
        record_every_client()
        record_every_span()
        try:
            self.function = taking_requests(import_function(spec), spec)
        except LoadError as error:
            self._send(json.dumps({"id": 0, "outcome": {"error": {"code": error.code, "params": error.params}}}))
            return
        if sys.platform != "win32":
            signal.signal(signal.SIGURG, _raise_if_stopped)
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        self._send(json.dumps({"id": 0, "outcome": {}}))
        while not self.exiting:
            with suppress(SystemExit, KeyboardInterrupt):  # raised by one case, these two would end the loop
                self.loop.run_forever()

    def _read_requests(self) -> None:
        for line in self.requests:
            if line == "\n":
                self.exiting = True
                self.loop.call_soon_threadsafe(self.loop.stop)
            else:
                threading.Thread(target=self._answer, args=[line], daemon=True).start()
        kill_with_children(os.getpid())  # the runner was killed, so nothing else can stop the agent

    def _answer(self, line: str) -> None:
        received = json.loads(line)
        outcome = call_agent(self._call, received["request"], self._waits_for_another_case)
        self._send(json.dumps({"id": received["id"], "outcome": outcome}))

    def _send(self, line: str) -> None:
        with self.sending, suppress(BrokenPipeError):
            print(line, file=self.outcomes, flush=True)

    def _send_heartbeats(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            self._send("")

    def _call(self, request: Json, trace: Trace) -> Any:
        trace.instrumented = tools.declared > 0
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
        if blocker.stopped and sys.platform != "win32":
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)
        return blocker is not trace and not blocker.closed


async def _until_stopped(awaitable: Any, trace: Trace) -> Any:
    task = asyncio.ensure_future(awaitable)
    while not (task.done() or trace.stopped):
        await asyncio.wait([task], timeout=TICK_SECONDS)
    task.cancel()
    return await task


def _raise_if_stopped(*_: object) -> None:
    if (here := scope.current()) and here.trace.stopped:
        raise Stopped(str(here.trace.stopped))


def kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group that has exited
            os.killpg(pid, signal.SIGKILL)
