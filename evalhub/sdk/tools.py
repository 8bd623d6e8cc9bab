"""The decorator that records a tool's calls."""

import functools
import inspect
import re
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints, overload

from evalhub.sdk import replay, scope
from evalhub.sdk.errors import describe, warn
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.steps import ToolRun

F = TypeVar("F", bound=Callable[..., Any])

# What a framework passes to a tool beside the model's arguments. It can hold passwords, prompts and other users' data.
INJECTED: dict[str, Container[str]] = {
    "pydantic_ai": {"RunContext"},
    "agents": {"RunContextWrapper"},
    "langchain_core": {"RunnableConfig", "InjectedToolArg", "BaseCallbackManager", "BaseRunManager"},
    "langgraph": {"ToolRuntime", "Runtime", "BaseStore"},
    "google": {"ToolContext", "ReadonlyContext"},
    **dict.fromkeys(["mcp", "fastmcp", "workflows", "llama_index"], frozenset({"Context"})),
}
_SPELLED = re.compile(r"\b(Run(Context|ContextWrapper|nableConfig)|Tool(Context|Runtime)|Injected\w+)\b")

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
    injected = functools.cache(lambda: _injected_parameters(function, signature))  # once its module has loaded

    def begin(args: tuple, kwargs: Json) -> ToolRun | None:
        if (here := _scope_of_call(name)) is None:
            return None
        passed = _arguments(signature, args, kwargs).items()
        given = {key: value for key, value in passed if key not in injected() and not _is_injected(type(value))}
        run = ToolRun(name, snapshot(given), thread=here.thread)
        here.trace.add(run)
        return run

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (run := begin(args, kwargs)) is None:
            return function(*args, **kwargs)
        if replies := _current_replay():
            is_async = inspect.iscoroutinefunction(inspect.unwrap(function))
            return (_replayed_async if is_async else _replayed)(function, run, replies)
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
        replies = _current_replay()
        return _replayed(function, run, replies) if replies else await _awaited(run, lambda: function(*args, **kwargs))

    return cast(F, call_async if inspect.iscoroutinefunction(function) else call)


def _scope_of_call(name: str) -> scope.Scope | None:
    here = scope.current()
    if replay.in_progress and (here is None or (here.thread and here.trace.closed)):
        raise replay.NoRecordedReply  # it may be a call of a case that is being replayed
    if here is None:
        warn("%s was called outside a task, so the call is not recorded in any trace.", name)
    return here


def _replayed(function: Callable, run: ToolRun, replies: replay.Replay) -> Any:
    if (reply := replies.reply_to(run.name, run.arguments, inspect.signature(function))) is None:
        run.finish(error=replay.NO_REPLY)
        raise replay.NoRecordedReply
    run.finish(result=reply["result"], error=reply["error"])
    if reply["error"] and reply["result"] is None:
        raise replay.as_exception(reply["error"])
    return replay.as_returned_by(function, reply["result"])


async def _replayed_async(function: Callable, run: ToolRun, replies: replay.Replay) -> Any:
    return _replayed(function, run, replies)


def _current_replay() -> replay.Replay | None:
    return here.trace.replay if (here := scope.current()) else None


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
    """What the caller passed, by name. Arguments that do not fit the signature are recorded too."""
    parameters = signature.parameters.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = dict(zip(names, args, strict=False))
    if rest := args[len(names) :]:
        named[next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")] = rest
    return named | kwargs


def _injected_parameters(function: Callable, signature: inspect.Signature) -> set[str]:
    """Found by annotation, because LangChain injects plain strings and dicts."""
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    names = {"self", "cls"}
    for name, parameter in signature.parameters.items():
        alone = SimpleNamespace(__annotations__={name: parameter.annotation})
        try:
            is_injected = _is_injected(get_type_hints(alone, namespace, include_extras=True)[name])
        except Exception:  # it names something that only a type checker imports
            is_injected = bool(_SPELLED.search(str(parameter.annotation)))
        if is_injected:
            names.add(name)
    return names


def _is_injected(hint: Any) -> bool:
    if origin := get_origin(hint):
        return any(map(_is_injected, (origin, *get_args(hint))))
    bases = (hint if isinstance(hint, type) else type(hint)).__mro__
    return any(base.__name__ in INJECTED.get(base.__module__.partition(".")[0], ()) for base in bases)
