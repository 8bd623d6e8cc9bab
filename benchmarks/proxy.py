"""What the recording proxy adds to the time to a model's first token. Model, proxy and caller each have a process."""

import asyncio
import json
import re
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from multiprocessing import get_context
from urllib.parse import urlsplit

from benchmarks.harness import Row, apart, p95

FIRST_TOKEN_SECONDS = 0.3
TOKENS, TOKEN_SECONDS = 40, 0.02
CALLS = 10  # by each caller, one after another
REQUEST = json.dumps({"model": "m", "stream": True, "messages": [{"role": "user", "content": "word " * 2000}]}).encode()
TOKEN = b'data: {"choices": [{"delta": {"content": "token"}}]}\n\n'


def rows() -> Iterator[Row]:
    from evalhub.runner.proxy import RecordingProxy
    from evalhub.sdk import Trace

    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    model = get_context("spawn").Process(target=serve_model, args=[listener], daemon=True)
    model.start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    with ExitStack() as stack:
        stack.callback(model.kill)
        proxy = stack.enter_context(closing(RecordingProxy({"URL": url}, timeout=60)))
        for callers in (1, 64):
            traces = [Trace() for _ in range(callers)]
            through = [stack.enter_context(proxy.recording(trace))["URL"] for trace in traces]
            direct, proxied = (apart(first_token_times, urls) for urls in ([url] * callers, through))
            assert all(trace.row()["final_answer"] == "token" * TOKENS for trace in traces)
            figures = [
                f"{measure(proxied) - measure(direct):.1f} ms more {name} ({measure(direct):.0f} ms direct)"
                for name, measure in [("at the median", statistics.median), ("at p95", p95)]
            ]
            yield Row(f"First token through the proxy, {callers * CALLS} calls, {callers} at once", "; ".join(figures))


def serve_model(listener: socket.socket) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                await asyncio.sleep(FIRST_TOKEN_SECONDS)
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
                )
                for event in [TOKEN] * TOKENS + [b"data: [DONE]\n\n"]:
                    writer.write(b"%x\r\n%b\r\n" % (len(event), event))
                    await asyncio.sleep(TOKEN_SECONDS)
                writer.write(b"0\r\n\r\n")

    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(serve())


def first_token_times(urls: list[str]) -> list[float]:
    """In milliseconds. All callers start together, and each call opens a connection, as a new command does."""

    async def call(url: str) -> float:
        address, start = urlsplit(url), time.perf_counter()
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        with closing(writer):
            head = f"POST {address.path}/chat/completions HTTP/1.1\r\nHost: a\r\nContent-Length: {len(REQUEST)}\r\n\r\n"
            writer.write(head.encode() + REQUEST)
            await reader.readuntil(TOKEN)
            elapsed = time.perf_counter() - start
            await reader.readuntil(b"\r\n0\r\n\r\n")
        return elapsed * 1000

    async def caller(url: str) -> list[float]:
        return [await call(url) for _ in range(CALLS)]

    async def everyone() -> list[float]:
        return [each for times in await asyncio.gather(*map(caller, urls)) for each in times]

    return asyncio.run(everyone())
