"""Which trace the running code belongs to.

asyncio tasks inherit context variables, but threads do not. So the first task wraps `Thread.start` and
`ThreadPoolExecutor.submit`. A pool's job belongs to the trace that submitted it, not the one that started the thread.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

from evalhub.sdk.trace import Trace

P = ParamSpec("P")
R = TypeVar("R")

STRAYED = (
    "A task started and ended in different contexts, so the trace is marked incomplete. "
    "To stream, use an async generator."
)

follows_threads = os.environ.get("EVALHUB_FOLLOW_THREADS", "").strip().lower() not in ("0", "false", "no", "off")


class Scope(NamedTuple):
    trace: Trace
    thread: threading.Thread | None = None  # see Step.thread


_scope: ContextVar[Scope | None] = ContextVar("evalhub_scope")


def current() -> Scope | None:
    return _scope.get(getattr(threading.current_thread(), "evalhub_scope", None))


@contextmanager
def entered(scope: Scope | None) -> Iterator[None]:
    if follows_threads:
        _follow_threads()
    outer = current()
    _scope.set(scope)
    try:
        yield
    finally:
        # ContextVar.reset would raise when a streaming response begins in one context and ends in another.
        if (ended_in := current()) is scope:
            _scope.set(outer)
        else:  # a generator was resumed in another context, so its calls were lost or went to the wrong trace
            for strayed in filter(None, [scope, ended_in]):
                strayed.trace.incomplete_reason = STRAYED


def carry(function: Callable[P, R]) -> Callable[P, R]:
    """Bind a function to the current task, so that your own queue or worker records its calls there."""
    scope = current()

    def carried(*args: P.args, **kwargs: P.kwargs) -> R:
        with entered(scope):
            return function(*args, **kwargs)

    return carried


@functools.cache
def _follow_threads() -> None:
    submit: Callable[..., Future] = ThreadPoolExecutor.submit
    start = threading.Thread.start

    @functools.wraps(submit)
    def submit_in_scope(pool: ThreadPoolExecutor, function: Callable, /, *args: Any, **kwargs: Any) -> Future:
        return submit(pool, carry(function) if follows_threads else function, *args, **kwargs)

    @functools.wraps(start)
    def start_in_scope(thread: threading.Thread) -> None:
        if follows_threads and (scope := current()):
            vars(thread)["evalhub_scope"] = Scope(scope.trace, thread)
        start(thread)

    ThreadPoolExecutor.submit = submit_in_scope  # type: ignore[assignment]
    threading.Thread.start = start_in_scope  # type: ignore[assignment]
