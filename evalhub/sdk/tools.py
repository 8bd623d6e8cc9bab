"""The decorator that records a tool's calls."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast, overload

from evalhub.formats.messages import say
from evalhub.sdk import scope
from evalhub.sdk.faults import describe, warn
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.steps import ToolRun

F = TypeVar("F", bound=Callable[..., Any])

declared = 0  # tells the runner that an agent records its calls, even in a case where it makes none


@overload
def tool(function: F, /, *, name: str = "") -> F: ...
@overload
def tool(function: str = "", /, *, name: str = "") -> Callable[[F], F]: ...
def tool(function: Any = "", /, *, name: str = "") -> Any:
    """Use as `@tool`, or as `@tool("checkOrderOwner")` where the model knows it by another name."""
    if isinstance(function, str):
        return functools.partial(tool, name=name or function)
    global declared
    declared += 1
    return _recording(function, name or getattr(function, "__name__", type(function).__name__))


def _recording(function: F, name: str) -> F:
    signature = inspect.signature(function)

    def begin(args: tuple, kwargs: Json) -> ToolRun | None:
        if (here := scope.current()) is None:
            warn(say("sdk.no_task", tool=name))
            return None
        run = ToolRun(name, snapshot(_arguments(signature, args, kwargs)), thread=here.thread)
        here.trace.add(run)
        return run

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (run := begin(args, kwargs)) is None:
            return function(*args, **kwargs)
        with _noting_errors(run):
            result = function(*args, **kwargs)
        if inspect.iscoroutine(result):  # an async tool behind a plain decorator
            return _awaited(run, lambda: result)
        run.finish(result=result)
        return result

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if (run := begin(args, kwargs)) is None:
            return await function(*args, **kwargs)
        return await _awaited(run, lambda: function(*args, **kwargs))

    return cast(F, call_async if inspect.iscoroutinefunction(function) else call)


async def _awaited(run: ToolRun, start: Callable[[], Awaitable]) -> Any:
    with _noting_errors(run):
        result = await start()
    run.finish(result=result)
    return result


@contextmanager
def _noting_errors(run: ToolRun) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        run.finish(error=describe(error))
        raise


def _arguments(signature: inspect.Signature, args: tuple, kwargs: Json) -> Json:
    """What the caller passed, by name. It need not fit the signature: a wrong argument is worth recording."""
    parameters = signature.parameters.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = {name: value for name, value in zip(names, args, strict=False) if name not in ("self", "cls")}
    if rest := args[len(names) :]:
        named[next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")] = rest
    return named | kwargs
