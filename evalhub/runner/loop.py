"""The one event loop that async agents share, since a module-level async client is bound to the first it meets."""

import asyncio
import socket
import sys
import threading
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from evalhub.sdk import scope
from evalhub.sdk.trace import Trace

MAX_THREADS = 10_000  # asyncio's own few would all be lost to hung calls


if sys.platform == "win32":  # only this one can run subprocesses there
    from asyncio import ProactorEventLoop as NativeLoop
else:
    from asyncio import SelectorEventLoop as NativeLoop


class _Loop(NativeLoop):
    def __init__(self) -> None:
        super().__init__()
        self.connections: WeakSet[asyncio.Transport] = WeakSet()

    async def create_connection(self, *args: Any, **kwargs: Any) -> Any:
        transport, protocol = await super().create_connection(*args, **kwargs)
        self.connections.add(transport)
        return transport, protocol


class SharedLoop:
    def __init__(self) -> None:
        self.retired = False
        self._owners: WeakKeyDictionary[asyncio.Future, Trace] = WeakKeyDictionary()
        self._loop = _Loop()
        self._loop.set_task_factory(self._new_task)
        self._loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))
        with scope.entered(None):
            threading.Thread(target=self._run, name="evalhub-loop", daemon=True).start()

    def submit(self, awaitable: Awaitable) -> Future:
        return asyncio.run_coroutine_threadsafe(self._await(awaitable), self._loop)

    def holder(self) -> Trace | None:
        """The trace whose code has the loop at this instant."""
        task = asyncio.current_task(self._loop)
        return self._owners.get(task) if task else None

    def retire(self) -> None:
        """Hang up too, so that a client's pool drops the connections that only this loop could read."""
        for connection in list(self._loop.connections):
            with suppress(OSError, AttributeError):  # closed already
                connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        self.retired = True

    async def _await(self, awaitable: Awaitable) -> Any:
        if not self.retired:
            return await awaitable
        if isinstance(awaitable, Coroutine):  # its case has moved to another loop
            awaitable.close()
        raise asyncio.CancelledError

    def _new_task(self, loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> asyncio.Task:
        task = asyncio.Task(coroutine, loop=loop, **options)
        if here := scope.current():
            self._owners[task] = here.trace
        return task

    def _run(self) -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets these two end the loop, and every case on it
                self._loop.run_forever()


_lock = threading.Lock()
_shared: SharedLoop | None = None


def shared_loop() -> SharedLoop:
    global _shared
    with _lock:
        if _shared is None or _shared.retired:
            _shared = SharedLoop()
        return _shared
