"""A Python agent runs in a process of its own, with its own Django, logging and time zone. See sdk/worker.py."""

import itertools
import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from evalhub.core.messages import Message, UserError, message
from evalhub.sdk import launch
from evalhub.sdk.replies import Json
from evalhub.sdk.worker import kill_with_children

GRACE_SECONDS = 2  # past the time-out, for a process that sends no heartbeat
EXIT_SECONDS = 10  # for the agent's exit handlers
POLL_SECONDS = 0.05


class AgentDied(Exception):
    """The agent ended its own process. The argument is the exit code."""


class AgentProcess:
    """All cases share one process. After a time-out it finishes the calls in progress, and is then replaced."""

    def __init__(self, spec: str, folder: Path | None, env: Mapping[str, str] | None, python: str = "") -> None:
        self.command, self.folder, self.env = [python or sys.executable, launch.__file__, spec], folder, env
        self.lock, self.sending = threading.Lock(), threading.Lock()
        self.ids = itertools.count(1)
        self.pending: dict[int, queue.SimpleQueue[Json]] = {}
        self.states: set[str] = set()  # of the trials whose fixtures are open in it
        self.is_blocked = self.is_closed = False

    def start(self) -> None:
        self.is_blocked = False
        self.pending[0] = queue.SimpleQueue()
        pipe = subprocess.PIPE  # and a new session, so that one signal ends the agent's children too
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, env=self.env, stdin=pipe, stdout=pipe, start_new_session=True
        )
        self.heard_at = time.monotonic()
        threading.Thread(target=self._read, args=[self.process.stdout], daemon=True).start()
        if error := self._outcome(0, timeout=float("inf")).get("error"):
            raise UserError.of(Message.model_validate(error))

    def __call__(self, request: Json) -> Json:
        with nullcontext() if "state" in request else self._unblocked(), self.sending:
            self.pending[number := next(self.ids)] = queue.SimpleQueue()
            self._write(json.dumps({"id": number, "request": request}))
        return self._outcome(number, request["timeout"])

    @contextmanager
    def holding(self, state: str) -> Iterator[None]:
        """The process is not replaced while a trial has its state in it."""
        with self._unblocked():
            self.states.add(state)
        try:
            yield
        finally:
            self.states.discard(state)

    @contextmanager
    def _unblocked(self) -> Iterator[None]:
        with self.lock:
            while self.is_blocked and (self.pending or self.states):
                time.sleep(POLL_SECONDS)
            if self.is_blocked and not self.is_closed:
                self._kill()
                self.start()
            yield

    def close(self) -> None:
        self.is_closed = True
        try:
            if not (self.is_blocked or self.pending):
                self._write("")
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(EXIT_SECONDS)
        finally:
            self._kill()

    def _write(self, line: str) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError, ValueError):  # it has ended, which _outcome reports
            self.process.stdin.write(f"{line}\n".encode())
            self.process.stdin.flush()

    def _read(self, lines: IO[bytes]) -> None:
        with lines:
            for line in lines:
                self.heard_at = time.monotonic()
                # Not a heartbeat, not cut short, and not what the interpreter printed as it started.
                if line.startswith(b'{"id": ') and line.endswith((b"}\n", b"}\r\n")):
                    received = json.loads(line)
                    with suppress(KeyError):  # no longer awaited
                        self.pending[received["id"]].put(received["outcome"])

    def _outcome(self, number: int, timeout: float) -> Json:
        try:
            while True:
                exit_code = self.process.poll()
                with suppress(queue.Empty):
                    outcome = self.pending[number].get(timeout=POLL_SECONDS if exit_code is None else 0.5)
                    self.is_blocked |= outcome.get("timed_out", False)
                    return outcome
                if time.monotonic() - self.heard_at > timeout + GRACE_SECONDS:  # native code holds the GIL
                    self.is_blocked = True
                    self._kill()
                    return {"recorded": {}, "error": str(message("agent.timeout", seconds=f"{timeout:g}"))}
                if exit_code is not None:
                    raise AgentDied(exit_code)
        finally:
            del self.pending[number]

    def _kill(self) -> None:
        kill_with_children(self.process.pid)
        self.process.wait()
        with suppress(BrokenPipeError):
            assert self.process.stdin
            self.process.stdin.close()
