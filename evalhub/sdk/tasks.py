"""The context manager that opens a trace and exports it at the end, and what code inside it adds to the trace."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from evalhub.sdk import delivery, scope
from evalhub.sdk.errors import describe, log_exceptions, warn
from evalhub.sdk.snapshot import snapshot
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
    session_id: str = "",
    model: str = "",
    trace_id: str = "",
    send: bool = True,
    **metadata: Any,
) -> Task:
    """Record one request to the agent. With `send=False` the trace is not exported; read it with `trace.row()`."""
    trace = Trace(input, case_id=case_id, trial=trial, user_id=user_id, model=model, metadata=metadata)
    trace.trace_id = trace_id or trace.trace_id
    trace.session_id = session_id
    outer = scope.current()
    if outer and outer.trace.is_test:
        return Task(_joined(outer.trace, trace))
    return Task(_recorded(trace, send))


def retrieved(passages: Iterable[Any]) -> None:
    """Add what a search found, best first: texts, `{"id", "text"}` dicts, or a framework's documents."""
    if trace := _current_trace("retrieved()"):
        with log_exceptions():
            found = [_passage(each) for each in ([passages] if isinstance(passages, str | Mapping) else passages)]
            trace.retrieved = [*(trace.retrieved or []), *found]


def score(name: str, value: float | bool, reason: str = "") -> None:
    """Add a named score that the agent, or a check beside it, has worked out."""
    if trace := _current_trace("score()"):
        with log_exceptions():
            plain = value.item() if hasattr(value, "item") else value  # NumPy's boolean is not Python's
            trace.scores[name] = {"value": plain, "reason": reason} if reason else plain


def _current_trace(caller: str) -> Trace | None:
    if (here := scope.current()) is None:
        warn("%s was called outside a task, so it is not recorded in any trace.", caller)
    return here.trace if here else None


def _passage(found: Any) -> Any:
    """LangChain's documents have `page_content`, LlamaIndex's have `text`, and Haystack's have `content`."""
    if isinstance(found, str | Mapping):
        return snapshot(found)
    text = next(getattr(found, name) for name in ("page_content", "text", "content") if hasattr(found, name))
    found_id = getattr(found, "id", None) or getattr(found, "id_", None)
    return snapshot({"text": text} if found_id is None else {"id": str(found_id), "text": text})


@contextmanager
def _joined(test: Trace, own: Trace) -> Iterator[Trace]:
    """Under the runner, the agent's task records into the test's trace and is not sent as live traffic."""
    test.instrumented = True
    test.user_id = own.user_id or test.user_id
    test.session_id = own.session_id or test.session_id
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
