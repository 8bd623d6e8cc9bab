"""The program that runs in the agent's process. launch.py starts it.

It reads `{id, request}` and writes `{id, outcome}`, one JSON object a line. The outcome with id 0 says whether the
agent was imported. An empty line from the runner means "exit". An empty line to the runner is a heartbeat.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from evalhub.sdk import scope
from evalhub.sdk.clients import record_every_client
from evalhub.sdk.errors import LoadError
from evalhub.sdk.host import Host
from evalhub.sdk.loading import import_function, taking_requests
from evalhub.sdk.replies import Json
from evalhub.sdk.scorers import call_named_scorer
from evalhub.sdk.spans import record_every_span
from evalhub.sdk.trace import Stopped

HEARTBEAT_SECONDS = 0.5


class Worker:
    def __init__(self) -> None:
        self.requests, self.outcomes = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the agent must not read or write the runner's pipes
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.sending = threading.Lock()
        self.host = Host(self._call, _interrupt_the_loop)

    def serve(self, spec: str) -> None:
        threading.Thread(target=self._read_requests, daemon=True).start()
        record_every_client()
        record_every_span()
        try:
            if spec:  # without one, this process only runs scorers
                self.agent = taking_requests(import_function(spec), spec)
        except LoadError as error:
            self._send(json.dumps({"id": 0, "outcome": {"error": {"code": error.code, "params": error.params}}}))
            return
        if sys.platform != "win32":
            signal.signal(signal.SIGURG, _raise_if_stopped)
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        self._send(json.dumps({"id": 0, "outcome": {}}))
        self.host.run()

    def _read_requests(self) -> None:
        for line in self.requests:
            if line == "\n":
                self.host.stop()
            else:
                threading.Thread(target=self._answer, args=[line], daemon=True).start()
        kill_with_children(os.getpid())  # the runner was killed, so nothing else can stop the agent

    def _answer(self, line: str) -> None:
        received = json.loads(line)
        outcome = self.host.answer(received["request"])
        self._send(json.dumps({"id": received["id"], "outcome": outcome}))

    def _send(self, line: str) -> None:
        with self.sending, suppress(BrokenPipeError):
            print(line, file=self.outcomes, flush=True)

    def _send_heartbeats(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            self._send("")

    def _call(self, request: Json) -> Any:
        return call_named_scorer(request) if "scorer" in request else self.agent(request)


def _interrupt_the_loop() -> None:
    if sys.platform != "win32":
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)


def _raise_if_stopped(*_: object) -> None:
    if (here := scope.current()) and here.trace.stopped:
        raise Stopped(str(here.trace.stopped))


def kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group that has exited
            os.killpg(pid, signal.SIGKILL)
