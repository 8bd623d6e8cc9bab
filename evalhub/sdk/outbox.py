"""Traces waiting to be sent to a server: one file each, removed once the server has it.

The server ignores a trace that it already has, so processes share the folder with no lock.
"""

import hashlib
import json
import os
import queue
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evalhub.sdk.errors import describe, warn

MAX_BYTES = 500_000_000
BATCH_TRACES = 100
BATCH_BYTES = 1_000_000
GATHER_SECONDS = 1
MAX_PAUSE_SECONDS = 60
NEVER_ACCEPTED = {400, 413, 422}  # any other failure may be temporary: an outage, a rate limit, a proxy
UNSENT = "Traces could not be sent, and are saved in %s to be sent later: %s"
REJECTED = "The server rejected a trace, which is saved in %s: %s"


def _data_folder() -> Path:
    """The same as EvalHub's default home folder."""
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or "~/AppData/Local", "evalhub", "evalhub")
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return Path(os.environ.get("XDG_DATA_HOME", "").strip() or usual, "evalhub")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *details: object) -> None:
        """urllib would send the key to the new address, and leave the traces out."""


class Outbox:
    def __init__(self, url: str, api_key: str, folder: Path | None) -> None:
        self.url, self.api_key = url, api_key
        # One folder for each key, so that a project's traces are never sent with another project's key.
        name = hashlib.sha256(json.dumps([url, api_key]).encode()).hexdigest()[:32]
        self.folder = (
            folder or Path(os.environ.get("EVALHUB_HOME") or _data_folder()).expanduser().absolute() / "outbox" / name
        )
        self.size = 0
        self.unsaved: queue.Queue[bytes] = queue.Queue(BATCH_TRACES * 10)
        self.flushes: queue.SimpleQueue[Future[bool]] = queue.SimpleQueue()
        threading.Thread(target=self._send_forever, name="evalhub-sender", daemon=True).start()

    def put(self, trace: bytes) -> None:
        if self.size + len(trace) > MAX_BYTES:
            warn("%s is full of unsent traces, so new ones are dropped.", self.folder)
            return
        draft = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(trace)
            draft.rename(draft.with_suffix(".json"))
            self.size += len(trace)
        except OSError:  # a full or read-only disk: the server may still be reachable
            with suppress(OSError):
                draft.unlink()
            self.unsaved.put_nowait(trace)

    def flush(self, timeout: float) -> bool:
        emptied: Future[bool] = Future()
        self.flushes.put(emptied)
        try:
            return emptied.result(timeout)
        except futures.TimeoutError:
            return False

    def _send_forever(self) -> None:
        pause = GATHER_SECONDS
        while True:
            try:
                flush = self.flushes.get(timeout=pause)
            except queue.Empty:
                flush = Future()
            emptied = self._send_all()
            flush.set_result(emptied)
            pause = GATHER_SECONDS if emptied else min(pause * 2, MAX_PAUSE_SECONDS)

    def _send_all(self) -> bool:
        try:
            while not self.unsaved.empty():
                self._post([self.unsaved.queue[0]])
                self.unsaved.get()
            for batch in self._batches():
                self._send(batch)
        except Exception as error:
            cause = describe(error).replace(self.api_key, "[key]") if self.api_key else describe(error)
            warn(UNSENT, self.folder, cause.splitlines()[0])
            return False
        return True

    def _batches(self) -> Iterator[dict[Path, bytes]]:
        sizes = {}
        for path in sorted(self.folder.glob("*")):
            with suppress(FileNotFoundError):  # another process has sent it
                sizes[path] = path.stat().st_size
        self.size = sum(sizes.values())
        batch: dict[Path, bytes] = {}
        for path in (path for path in sizes if path.suffix == ".json"):
            with suppress(FileNotFoundError):
                batch[path] = path.read_bytes()
            if len(batch) == BATCH_TRACES or sum(map(len, batch.values())) > BATCH_BYTES:
                yield batch
                batch = {}
        if batch:
            yield batch

    def _send(self, batch: dict[Path, bytes]) -> None:
        rejected = self._post(list(batch.values()))
        if rejected is None and len(batch) > 1:  # find the one that the server will not take
            for path, trace in batch.items():
                self._send({path: trace})
            return
        for index, path in enumerate(batch):
            with suppress(FileNotFoundError):
                if rejected is None or index in rejected:
                    path.replace(path.with_suffix(".rejected"))
                else:
                    path.unlink()

    def _post(self, traces: list[bytes]) -> set[int] | None:
        """The indexes of the traces that were rejected, or None if the whole request was."""
        headers = {"Content-Type": "application/json", "User-Agent": "evalhub-sdk"}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        request = urllib.request.Request(f"{self.url}/api/v1/traces", b'{"traces":[%s]}' % b",".join(traces), headers)
        try:
            with self._opener.open(request, timeout=30) as response:
                rejected = json.load(response)["rejected"]
        except urllib.error.HTTPError as refusal:
            refusal.close()
            if refusal.code not in NEVER_ACCEPTED:
                raise
            warn(REJECTED, self.folder, f"HTTP {refusal.code}")
            return None
        for entry in rejected:
            warn(REJECTED, self.folder, entry["reason"])
        return {entry["index"] for entry in rejected}

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        return urllib.request.build_opener(_NoRedirects)
