"""The context manager that opens a trace, and exports it at the end."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from evalhub.sdk import delivery, scope
from evalhub.sdk.errors import describe, log_exceptions
from evalhub.sdk.trace import Trace


class Task:
    """Works with both `with` and `async with`. Entering and leaving never block."""

    def __init__(self, recording: AbstractContextManager[Trace]) -> None:
        self._recording = recording

    def __enter__(self) -> Trace:
        return self._recording.__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._recording.__exit__(*exception)

    async def __aenter__(self) -> Trace:
        return self.__enter__()

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)


def task(
    input: str = "",
    *,
    case_id: str = "",
    trial: int | None = None,
    user_id: str = "",
    model: str = "",
    trace_id: str = "",
    send: bool = True,
    **metadata: Any,
) -> Task:
    """Record one request to the agent. With `send=False` the trace is not exported; read it with `trace.row()`."""
    trace = Trace(input, case_id=case_id, trial=trial, user_id=user_id, model=model, metadata=metadata)
    trace.trace_id = trace_id or trace.trace_id
    outer = scope.current()
    if outer and outer.trace.is_test:
        return Task(_joined(outer.trace, trace))
    return Task(_recorded(trace, send))


@contextmanager
def _joined(test: Trace, own: Trace) -> Iterator[Trace]:
    """Under the runner, the agent's task records into the test's trace and is not sent as live traffic."""
    test.instrumented = True
    test.user_id = own.user_id or test.user_id
    test.model = own.model or test.model
    test.metadata |= own.metadata
    yield test


@contextmanager
def _recorded(trace: Trace, send: bool) -> Iterator[Trace]:
    try:
        with scope.entered(scope.Scope(trace)):
            yield trace
    except BaseException as error:
        trace.error = describe(error)
        raise
    finally:
        trace.closed = True
        if send:
            with log_exceptions():
                delivery.deliver(trace)
