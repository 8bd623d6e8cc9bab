"""An agent in any language: a command that is started for each turn, with its model calls led through the proxy."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from evalhub.core.config.settings import AgentSettings
from evalhub.core.http import is_web_address
from evalhub.core.json_text import encode
from evalhub.core.messages import UserError, message
from evalhub.core.records.trace_rows import has_outcome
from evalhub.core.values import one_line
from evalhub.runner.programs import find_program
from evalhub.runner.proxy import RecordingProxy
from evalhub.runner.reaper import Reaper
from evalhub.runner.remote import GRACE_SECONDS, request_body
from evalhub.sdk.calls import MAX_REPLY_BYTES, MAX_REPLY_MB, TICK_SECONDS, BadReply, call_agent
from evalhub.sdk.errors import describe
from evalhub.sdk.replies import Json
from evalhub.sdk.spans import new_test_id, traceparent
from evalhub.sdk.trace import Trace
from evalhub.sdk.worker import kill_with_children

# What each vendor's clients use when the variable is not set.
DEFAULT_ENDPOINTS = {"OPENAI_BASE_URL": "https://api.openai.com/v1", "ANTHROPIC_BASE_URL": "https://api.anthropic.com"}
SHOWN_BYTES = 64_000  # of the end of a command's standard error
QUOTED_CHARACTERS = 1000  # of those, in a result's error
SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


class CommandAgent:
    def __init__(
        self, command: str, settings: AgentSettings, folder: Path | None, env: Mapping[str, str] | None
    ) -> None:
        self.folder, self.env = folder or Path.cwd(), dict(os.environ if env is None else env)
        self.words = _words(command, self.folder, self.env)
        # A company's proxy could not reach this machine's loopback.
        direct = ",".join(filter(None, [self.env.get("no_proxy") or self.env.get("NO_PROXY"), "127.0.0.1"]))
        self.env |= dict.fromkeys(["NO_PROXY", "no_proxy"], "*" if direct.startswith("*,") else direct)
        self.proxy = RecordingProxy(_endpoints(self.env, self.folder), settings.timeout + GRACE_SECONDS)
        self.reaper = Reaper()
        self.lock = threading.Lock()
        self.running: dict[subprocess.Popen, Trace] = {}
        self.is_closed = False

    def __call__(self, request: Json) -> Json:
        outcome = call_agent(self._run, request)
        self._end_stopped()  # before the next case starts, and before the run can end
        return outcome

    def close(self) -> None:
        self.is_closed = True
        self._end_stopped()
        self.reaper.close()
        self.proxy.close()

    def _end_stopped(self) -> None:
        with self.lock:
            for process, trace in self.running.items():
                if trace.stopped or self.is_closed:
                    kill_with_children(process.pid)

    def _run(self, request: Json, trace: Trace) -> Any:
        trace.trace_id = new_test_id()
        # Files, because a pipe stays open for as long as any child of the command has it.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as logged:
            given.write(f"{encode(request_body(request))}\n".encode())
            given.seek(0)
            with self._started(trace, stdin=given, stdout=printed, stderr=logged) as process:
                while process.poll() is None and _size(printed) <= MAX_REPLY_BYTES:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(TICK_SECONDS)
            log = trace.redacted(_read(logged, SHOWN_BYTES))
            sys.stderr.write(log)
            if _size(printed) > MAX_REPLY_BYTES:
                raise BadReply(message("agent.too_large", limit=MAX_REPLY_MB))
            if process.returncode:
                detail = one_line(log)[-QUOTED_CHARACTERS:]
                raise BadReply(message("agent.exit_code", code=process.returncode, detail=detail))
            return _reply(_read(printed, MAX_REPLY_BYTES).strip())

    @contextmanager
    def _started(self, trace: Trace, **streams: Any) -> Iterator[subprocess.Popen]:
        with self.proxy.recording(trace) as addresses:
            env = self.env | addresses | {"TRACEPARENT": traceparent(trace.trace_id)}
            with self.lock:
                if trace.stopped or self.is_closed:
                    raise BadReply(trace.stopped)
                try:  # in a new session, so that one signal ends its children too
                    process = subprocess.Popen(self.words, cwd=self.folder, env=env, start_new_session=True, **streams)
                except OSError as error:
                    raise BadReply(
                        message("agent.cannot_start", program=self.words[0], cause=describe(error))
                    ) from None
                self.running[process] = trace
                self.reaper.watch([each.pid for each in self.running])
            try:
                yield process
            finally:
                with self.lock:
                    kill_with_children(process.pid)
                    del self.running[process]
                    self.reaper.watch([each.pid for each in self.running])
                process.wait()


def _words(command: str, folder: Path, env: Mapping[str, str]) -> list[str]:
    try:
        program, *arguments = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError:  # an open quote, or no word at all
        raise UserError("agent.bad_spec", spec=f"command:{command}") from None
    if SHELL_OPERATORS & set(arguments) or re.match(r"\w+=", program):
        raise UserError("agent.needs_shell")
    return [find_program(program, folder, env), *arguments]


def _endpoints(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    endpoints = {}
    for variable, default in DEFAULT_ENDPOINTS.items():
        stated = env.get(variable, "").strip()
        if stated and not is_web_address(stated):
            raise UserError("channel.bad_address", variable=variable)
        # The proxy's address would win over the file's, and the file's key would then go to the default endpoint.
        if not stated and (file := _env_file_that_sets(variable, folder)):
            raise UserError("agent.endpoint_in_file", variable=variable, file=file.name)
        endpoints[variable] = stated or default
    return endpoints


def _env_file_that_sets(variable: str, folder: Path) -> Path | None:
    setting = re.compile(rf"^\ufeff?[ \t]*(export )?{variable}[ \t]*=[ \t\"']*[^\s\"']", re.MULTILINE)
    files = (file for name in (".env", ".env.local") if (file := folder / name).is_file())
    return next((file for file in files if setting.search(file.read_text("utf-8", "replace"))), None)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], last_bytes: int) -> str:
    file.seek(max(0, _size(file) - last_bytes))
    return file.read(last_bytes).decode("utf-8-sig", errors="replace")


def _reply(printed: str) -> Any:
    """A trace may follow lines that a library printed."""
    if not printed:
        raise BadReply(message("agent.printed_nothing"))
    for text in (printed, printed.rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            if isinstance(data := json.loads(text), dict) and has_outcome(data):
                return data
    return printed
