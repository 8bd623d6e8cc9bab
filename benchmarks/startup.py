"""Whole commands, from start to exit or to the first page."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median_low

import httpx2
import tomli_w

from benchmarks import traffic
from benchmarks.harness import Row, peak_mb, run_command, scratch
from tests.command import Command
from tests.servers import free_port

SETTLING = 1  # seconds, in which the first tick loads what it needs


def rows() -> Iterator[Row]:
    with scratch() as folder:
        (folder / "evalhub.toml").write_text(tomli_w.dumps({"rules": traffic.RULES}))
        yield _row("`evalhub --help`", lambda: run_command(folder, "--help"), 0.3)
        yield _row("A rules-only run of 50 cases that creates the store", lambda: _first_run(folder))
        yield _row("A rules-only run of 50 cases", lambda: _run(folder, 50), 2)
        yield _row("A rules-only run of 500 cases", lambda: _run(folder, 500))
        yield _row("Restart to the first page", lambda: _serve(folder, "serve"), 2, most_mb=150)
        yield _row("`evalhub demo` to its first page", lambda: _serve(folder, "demo"), 30, tries=1)


def _row(
    work: str, measure: Callable[[], tuple[float, float]], most: float = 0, most_mb: float = 0, tries: int = 3
) -> Row:
    seconds, peak = median_low(measure() for _ in range(tries))
    target = ", ".join(f"{limit} {unit}" for limit, unit in [(most, "s"), (most_mb, "MB")] if limit)
    return Row(work, f"{seconds:.2f} s", target, seconds <= (most or seconds) and peak <= (most_mb or peak), peak)


def _first_run(folder: Path) -> tuple[float, float]:
    shutil.rmtree(folder / "home", ignore_errors=True)
    return _run(folder, 50)


def _run(folder: Path, cases: int) -> tuple[float, float]:
    (folder / "traces.jsonl").write_bytes(traffic.json_lines(traffic.traces(cases)))
    return run_command(folder, "run", "--traces", "traces.jsonl")


def _serve(folder: Path, command: str) -> tuple[float, float]:
    port = free_port()
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as http:
        start = time.perf_counter()
        with Command(folder, {"TMPDIR": str(folder)}, cold=True).started(command, "--port", port) as server:
            while not _shows_a_page(http, port):
                assert server.poll() is None, server.stdout.read()
                time.sleep(0.02)
            seconds = time.perf_counter() - start
            time.sleep(SETTLING)
            return seconds, peak_mb(server.pid)


def _shows_a_page(http: httpx2.Client, port: int) -> bool:
    with suppress(httpx2.ConnectError):
        return http.get(f"http://127.0.0.1:{port}/").is_success
    return False
