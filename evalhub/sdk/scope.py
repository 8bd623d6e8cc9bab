"""Which trace the running code belongs to.

asyncio hands a context variable on by itself. Threads do not, so the first task hooks the two places where work
crosses into one. A pool's job belongs to whoever submitted it, never to whoever happened to start the worker.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

from evalhub.core.messages import message
from evalhub.sdk.trace import Trace

P = ParamSpec("P")
R = TypeVar("R")


class Scope(NamedTuple):
    trace: Trace
    thread: threading.Thread | None = None  # see Step.thread


_scope: ContextVar[Scope | None] = ContextVar("evalhub_scope")


def current() -> Scope | None:
    return _scope.get(getattr(threading.current_thread(), "evalhub_scope", None))


@contextmanager
def entered(scope: Scope | None) -> Iterator[None]:
    _follow_threads()
    outer = current()
    _scope.set(scope)
    try:
        yield
    finally:
        # Not a token's reset, which raises when a streaming response ends in another context than it began in.
        if (ended_in := current()) is scope:
            _scope.set(outer)
        else:  # a generator has carried the task off, so its calls went nowhere or to that other trace
            for strayed in filter(None, [scope, ended_in]):
                strayed.trace.incomplete_reason = message("sdk.strayed")


def carry(function: Callable[P, R]) -> Callable[P, R]:
    """Tie a function to the present task, for a queue or worker of your own to call."""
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
        return submit(pool, carry(function), *args, **kwargs)

    @functools.wraps(start)
    def start_in_scope(thread: threading.Thread) -> None:
        if scope := current():
            vars(thread)["evalhub_scope"] = Scope(scope.trace, thread)
        start(thread)

    ThreadPoolExecutor.submit = submit_in_scope  # type: ignore[assignment]
    threading.Thread.start = start_in_scope  # type: ignore[assignment]
