"""Recording an openai or anthropic client's model calls at the HTTP layer, which all its methods use."""

import inspect
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar

from httpx2 import Request, Response

from evalhub.core.messages import message
from evalhub.sdk import scope
from evalhub.sdk.errors import log_exceptions, warn
from evalhub.sdk.replies import Json, tool_results
from evalhub.sdk.steps import Exchange
from evalhub.sdk.trace import Trace

C = TypeVar("C")

MODEL_PATHS = ("/chat/completions", "/responses", "/v1/messages")
KEY_HEADERS = ("authorization", "x-api-key", "api-key")


def record(client: C) -> C:
    """Make the client, and its `with_options` copies, record into whichever task is calling. Returns the client."""
    http: Any = getattr(client, "_client", None)
    if not hasattr(http, "send"):
        warn(message("sdk.not_a_client", type=type(client).__name__))
    elif not getattr(http, "evalhub_records", False):
        http.send = _recording_async(http.send) if inspect.iscoroutinefunction(http.send) else _recording(http.send)
        http.evalhub_records = True
    return client


def _recording(send: Callable) -> Callable:
    def recorded_send(request: Request, **options: Any) -> Any:
        if (exchange := _begin(request)) is None:
            return send(request, **options)
        with _noting_errors(exchange):
            return _listen(exchange, send(request, **options))

    return recorded_send


def _recording_async(send: Callable) -> Callable:
    async def recorded_send(request: Request, **options: Any) -> Any:
        if (exchange := _begin(request)) is None:
            return await send(request, **options)
        with _noting_errors(exchange):
            return _listen(exchange, await send(request, **options))

    return recorded_send


def _begin(request: Request) -> Exchange | None:
    if (here := scope.current()) is None:
        return None
    with log_exceptions():
        for header in KEY_HEADERS:
            here.trace.hide(request.headers.get(header, "").removeprefix("Bearer "))
        if request.method == "POST" and request.url.path.endswith(MODEL_PATHS):
            body = json.loads(request.content)
            _note_results(here.trace, body)
            exchange = Exchange(body.get("model", ""), streamed=bool(body.get("stream")), thread=here.thread)
            here.trace.add(exchange)
            return exchange
    return None


def _note_results(trace: Trace, request: Json) -> None:
    """An undecorated tool's result shows only in the next request."""
    results = tool_results(request)
    for step in reversed(trace.steps[:]):
        if isinstance(step, Exchange):
            for call_id, uses in Counter(call.id for call in step.reply.calls).items():
                if call_id in results and uses == 1:  # of two calls with one id, either could have had this result
                    step.results.setdefault(call_id, results.pop(call_id))


def _listen(exchange: Exchange, response: Response) -> Response:
    """Copy the body as the agent reads it: nothing is read ahead, so streaming is not delayed."""
    with log_exceptions():
        exchange.status = response.status_code
        exchange.streamed &= "json" not in response.headers.get("content-type", "")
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
