"""Exporting finished traces. The agent only puts them on a queue, and background threads write and send them."""

import atexit
import json
import os
import queue
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from evalhub.sdk import scope
from evalhub.sdk.errors import log_exceptions, warn
from evalhub.sdk.outbox import Outbox
from evalhub.sdk.trace import Trace

MAX_WAITING = 10_000
EXIT_SECONDS = 2


@dataclass(frozen=True)
class Route:
    file: Path | None
    url: str
    api_key: str
    outbox: Path | None


class Exporter:
    def __init__(self, route: Route) -> None:
        self.file = route.file
        self.waiting: queue.Queue[bytes | threading.Event] = queue.Queue(MAX_WAITING)
        with scope.entered(None):  # these threads belong to no task
            self.outbox = Outbox(route.url, route.api_key, route.outbox) if route.url else None
            threading.Thread(target=self._write_forever, name="evalhub-writer", daemon=True).start()

    def _write_forever(self) -> None:
        while True:
            item = self.waiting.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            if self.outbox:
                with log_exceptions():
                    self.outbox.put(item)
            if self.file:
                with log_exceptions():
                    _append(self.file, item)

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        written = threading.Event()
        try:
            self.waiting.put(written, timeout=timeout)
        except queue.Full:
            return False
        if not written.wait(deadline - time.monotonic()):
            return False
        return self.outbox is None or self.outbox.flush(deadline - time.monotonic())


def _append(path: Path, line: bytes) -> None:
    """One write in append mode, so that several processes can share the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        written = file.write(line + b"\n")
        if written <= len(line):  # the disk filled up, and half a line would corrupt the next one too
            file.truncate(file.tell() - written)
            warn("The disk is full, so a trace was not written to %s.", path)


_lock = threading.Lock()
_route: Route | None = None
_exporters: dict[Route, Exporter] = {}


def configure(
    *,
    file: str | Path | None = None,
    url: str = "",
    api_key: str = "",
    outbox: str | Path | None = None,
    follow_threads: bool | None = None,
) -> None:
    """Choose where traces go, overriding the environment variables. With no arguments, nothing is exported.

    `follow_threads` alone leaves the destination as it is.
    """
    global _route
    if follow_threads is not None:
        scope.follows_threads = follow_threads
    if follow_threads is None or file or url or api_key or outbox:
        _route = _resolve(file, url, api_key, outbox)


def _resolve(file: str | Path | None, url: str, api_key: str, outbox: str | Path | None) -> Route:
    return Route(
        file=Path(file).expanduser().absolute() if file else None,
        url=url.strip().rstrip("/"),
        api_key=(api_key or os.environ.get("EVALHUB_API_KEY", "")).strip(),
        outbox=Path(outbox).expanduser().absolute() if outbox else None,
    )


def _exporter() -> Exporter | None:
    chosen = _route or _resolve(os.environ.get("EVALHUB_TRACE_FILE"), os.environ.get("EVALHUB_URL", ""), "", None)
    if not (chosen.file or chosen.url):
        return None
    with _lock:
        if chosen not in _exporters:
            _exporters[chosen] = Exporter(chosen)
        return _exporters[chosen]


def deliver(trace: Trace) -> None:
    if exporter := _exporter():
        try:
            exporter.waiting.put_nowait(json.dumps(trace.row(), ensure_ascii=False).encode())
        except queue.Full:
            warn("Traces are arriving faster than they can be saved, and some were dropped.")


def flush(timeout: float = 10) -> bool:
    """Wait until all traces are exported, including any left by an earlier process. False if some are not."""
    with log_exceptions():
        exporter = _exporter()
        return exporter is None or exporter.flush(timeout)
    return False


@atexit.register
def _flush_at_exit() -> None:
    for exporter in list(_exporters.values()):
        exporter.flush(EXIT_SECONDS)


def _forget_threads() -> None:
    """A forked worker inherits the exporters but not their threads."""
    global _lock
    _lock = threading.Lock()
    _exporters.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
