"""Recording an openai or anthropic client's model calls at the HTTP layer, which all its methods use."""

import functools
import inspect
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from types import ModuleType
from typing import Any, TypeVar

from evalhub.sdk import scope
from evalhub.sdk.errors import log_exceptions, warn
from evalhub.sdk.imports import when_imported
from evalhub.sdk.replies import Json, requested_calls, tool_results
from evalhub.sdk.steps import Exchange
from evalhub.sdk.trace import Trace

C = TypeVar("C")

MODEL_PATHS = ("/chat/completions", "/responses", "/v1/messages")
KEY_HEADERS = ("authorization", "x-api-key", "api-key")
HTTP_LIBRARIES = ("httpx", "httpx2")  # older clients use the first


def record(client: C) -> C:
    """Make the client, and its `with_options` copies, record into whichever task is calling. Returns the client."""
    http: Any = getattr(client, "_client", None)
    if not hasattr(http, "send"):
        warn("record() takes an openai or anthropic client, not %s. Its calls are not recorded.", type(client).__name__)
    elif not getattr(http, "evalhub_records", False):
        http.evalhub_records = True
        http.send = _recording(http.send, is_automatic=False)
    return client


def record_every_client() -> None:
    """For an agent under test, which need not call `record`."""

    def wrap(library: ModuleType) -> None:
        for kind in (library.Client, library.AsyncClient):
            kind.send = _recording(kind.send, is_automatic=True)

    for name in HTTP_LIBRARIES:
        when_imported(name, wrap)


def _recording(send: Callable, *, is_automatic: bool) -> Callable:
    """`send` is a client's method or its class's function, so the request is the last positional argument."""

    @functools.wraps(send)
    def recorded(*args: Any, **options: Any) -> Any:
        if (exchange := _begin(options.get("request") or args[-1], is_automatic)) is None:
            return send(*args, **options)
        with _noting_errors(exchange):
            return _listen(exchange, send(*args, **options))

    @functools.wraps(send)
    async def recorded_async(*args: Any, **options: Any) -> Any:
        if (exchange := _begin(options.get("request") or args[-1], is_automatic)) is None:
            return await send(*args, **options)
        with _noting_errors(exchange):
            return _listen(exchange, await send(*args, **options))

    return recorded_async if inspect.iscoroutinefunction(send) else recorded


def _begin(request: Any, is_automatic: bool) -> Exchange | None:
    if (here := scope.current()) is None or (is_automatic and getattr(request, "evalhub_recorded", False)):
        return None
    with log_exceptions():
        is_from_a_model_client = not is_automatic or "x-stainless-lang" in request.headers  # both vendors' send it
        has_a_model_path = request.method == "POST" and request.url.path.endswith(MODEL_PATHS)
        if is_from_a_model_client or has_a_model_path:
            hide_keys(here.trace, request.headers)
        if has_a_model_path and (is_from_a_model_client or b'"model"' in request.content):
            request.evalhub_recorded = not is_automatic
            return begin_exchange(here, request.content, is_automatic=is_automatic)
    return None


def hide_keys(trace: Trace, headers: Mapping[str, str]) -> None:
    for header in KEY_HEADERS:
        trace.hide(headers.get(header, "").removeprefix("Bearer "))


def begin_exchange(here: scope.Scope, content: bytes, *, is_automatic: bool) -> Exchange:
    """Of the request, only the model's name and the results of earlier tool calls are kept."""
    body = json.loads(content)
    _note_results(here.trace, body)
    exchange = Exchange(
        str(body.get("model") or ""),
        streamed=bool(body.get("stream")),
        offers_tools=bool(body.get("tools") or body.get("functions") or body.get("mcp_servers")),
        is_automatic=is_automatic,
        thread=here.thread,
    )
    here.trace.add(exchange)
    return exchange


def _note_results(trace: Trace, request: Json) -> None:
    """An undecorated tool's result shows only in the next request."""
    results = tool_results(request)
    for step in reversed(trace.steps[:]):
        if isinstance(step, Exchange):
            for call_id, uses in Counter(call["id"] for call in requested_calls(step.reply.response)).items():
                if call_id in results and uses == 1:  # of two calls with one id, either could have had this result
                    step.results.setdefault(call_id, results.pop(call_id))


def _listen(exchange: Exchange, response: Any) -> Any:
    """Copy the body as the agent reads it: nothing is read ahead, so streaming is not delayed."""
    with log_exceptions():
        exchange.answered(response.status_code, response.headers.get("content-type", ""))
        if response.is_closed:
            exchange.hear(response.content)
            exchange.finish()
        else:
            _tap(exchange, response)
    return response


def _tap(exchange: Exchange, response: Any) -> None:
    read, read_async = response.iter_bytes, response.aiter_bytes

    def iter_bytes(chunk_size: int | None = None) -> Iterator[bytes]:
        with _noting_errors(exchange):
            for chunk in read(chunk_size):
                exchange.hear(chunk)
                yield chunk
        exchange.finish()

    async def aiter_bytes(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        with _noting_errors(exchange):
            async with aclosing(read_async(chunk_size)) as chunks:
                async for chunk in chunks:
                    exchange.hear(chunk)
                    yield chunk
        exchange.finish()

    response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes


@contextmanager
def _noting_errors(exchange: Exchange) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A client stops reading at a stream's last event; the recorded bytes show whether the stream was complete.
        exchange.finish(None if isinstance(error, GeneratorExit) else error)
        raise
