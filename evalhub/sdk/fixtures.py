"""Holding the user's fixture open around a trial and its scorers, in the user's process."""

import asyncio
import contextvars
import inspect
import queue
import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

from evalhub.sdk import scope
from evalhub.sdk.calls import BadReply
from evalhub.sdk.errors import LoadError
from evalhub.sdk.loading import import_function
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot

PATIENCE_SECONDS = 1  # for a call that has timed out to notice it


class OpenFixture:
    """Set-up, turns, scorers and tear-down share one thread, as a database connection or a context variable needs."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop, self.stack, self.in_use = loop, ExitStack(), threading.Lock()
        self.value: Any = None
        self.jobs: queue.SimpleQueue[tuple[Callable[[], Any], futures.Future] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="evalhub-trial", daemon=True).start()

    def enter(self, function: Callable, case: Json) -> None:
        def set_up() -> None:
            manager = function(case)
            if hasattr(manager, "__enter__"):
                self.value = self.stack.enter_context(manager)
            elif hasattr(manager, "__aenter__"):
                self._enter_async(manager)
            else:
                raise BadReply(f"It returned {type(manager).__name__}, not a context manager.")

        self.run(set_up)

    def run(self, function: Callable[[], Any]) -> Any:
        if not self.in_use.acquire(timeout=PATIENCE_SECONDS):
            raise BadReply("An earlier call in this trial has timed out, and is still running.")
        try:
            result: futures.Future = futures.Future()
            self.jobs.put((scope.carry(function), result))
            return result.result()
        finally:
            self.in_use.release()

    def exit(self) -> None:
        try:
            self.run(self.stack.close)
        except BadReply:  # the trial's thread is stuck
            self.stack.close()
        finally:
            self.jobs.put(None)

    def _work(self) -> None:
        for function, result in iter(self.jobs.get, None):
            try:
                result.set_result(function())
            except BaseException as error:
                result.set_exception(error)

    def _enter_async(self, manager: Any) -> None:
        """One task both enters and leaves it, as a task group requires."""
        entered: futures.Future = futures.Future()
        may_leave = asyncio.Event()

        async def hold() -> None:
            async with manager as value:
                entered.set_result((value, contextvars.copy_context()))
                await may_leave.wait()

        holding = asyncio.run_coroutine_threadsafe(hold(), self.loop)
        futures.wait([entered, holding], return_when=futures.FIRST_COMPLETED)
        if not entered.done():
            holding.result()  # raises the set-up's error
        self.value, context = entered.result()
        self.stack.callback(holding.result)
        self.stack.callback(self.loop.call_soon_threadsafe, may_leave.set)
        for variable, value in context.items():
            variable.set(value)


class Fixtures:
    """A request's `state` names the open fixture that it belongs to."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.opened: dict[str, OpenFixture] = {}

    def step(self, request: Json) -> Json:
        """`step` is load, enter or exit."""
        if request["step"] == "exit":
            if opened := self.opened.pop(request["state"], None):
                opened.exit()
            return {}
        try:
            function = _as_fixture(import_function(request["fixture"], request["folder"]), request["fixture"])
        except LoadError as error:
            return {"code": error.code, "params": error.params}
        if request["step"] == "load":
            return {}
        opened = self.opened[request["state"]] = OpenFixture(self.loop)
        opened.enter(function, request["case"])
        return {"context": snapshot(opened.value)}

    def call_inside(self, function: Callable[[Json], Any], request: Json) -> Any:
        """The agent and scorers get the very object that the fixture yielded."""
        opened = self.opened[request["state"]]
        if opened.value is not None:
            given = {"case": request["case"] | {"fixture": opened.value}} if "case" in request else {}
            request = request | given | {"context": opened.value}
        return opened.run(lambda: function(request))


def _as_fixture(function: Any, spec: str) -> Callable:
    """A plain generator works too, as in pytest."""
    try:
        inspect.signature(function).bind({})
    except (TypeError, ValueError):
        raise LoadError("fixture.bad_signature", spec=spec) from None
    if inspect.isasyncgenfunction(function):
        return asynccontextmanager(function)
    return contextmanager(function) if inspect.isgeneratorfunction(function) else function
