"""The same calls by other tools, in their environment: python -m benchmarks.peers TOOL URL CALLS AT_ONCE

Reads one request from its input. Prints the seconds, CPU seconds and peak memory. A first round keeps imports out.
"""

import asyncio
import json
import sys
import time
from typing import Any

from benchmarks.harness import peak_mb, scratch


def bare_loop(url: str, request: dict[str, Any], calls: int, at_once: int) -> None:
    """It reads no reply and stores nothing."""
    import openai

    async def ask_all() -> None:
        numbers = iter(range(calls))
        async with openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as client:

            async def ask() -> None:
                for _ in numbers:
                    await client.chat.completions.create(**request)

            await asyncio.gather(*(ask() for _ in range(at_once)))

    asyncio.run(ask_all())


def inspect_ai(url: str, request: dict[str, Any], calls: int, at_once: int) -> None:
    """One call for each sample, a scorer that only compares text, and Inspect's own log."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser
    from inspect_ai.scorer import includes

    system, document = (message["content"] for message in request["messages"])
    samples = [
        Sample([ChatMessageSystem(content=system), ChatMessageUser(content=f"{document} {n}")], target="score")
        for n in range(calls)
    ]
    with scratch() as logs:
        [log] = inspect_ai.eval(
            inspect_ai.Task(samples, scorer=includes()),
            model="openai-api/loopback/judge",
            model_base_url=url,
            model_args={"api_key": "none"},
            max_connections=at_once,
            display="none",
            log_dir=str(logs),
        )
    assert log.results.completed_samples == calls


def keep_to_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"A benchmark may not reach {arguments[0]}.")


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    tool, url, calls, at_once = sys.argv[1:]
    work, request = {"bare_loop": bare_loop, "inspect_ai": inspect_ai}[tool], json.load(sys.stdin)
    work(url, request, 4, 4)
    start, cpu = time.perf_counter(), time.process_time()
    work(url, request, int(calls), int(at_once))
    print(json.dumps([time.perf_counter() - start, time.process_time() - cpu, peak_mb()]))
