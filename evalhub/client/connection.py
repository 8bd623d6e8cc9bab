"""Reaching the store from the user's own process.

Without a server, a child process opens the store. The user's process may have its own Django, time zone, logging
and event loop, and a judge's key must not replace the agent's.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from evalhub.cli import config_file
from evalhub.cli.client import Client, open_client
from evalhub.cli.config_file import ConfigFile
from evalhub.cli.terminal import Unfinished
from evalhub.core.messages import Message, UserError, message

Settings = Mapping[str, Any] | str | os.PathLike[str] | None


def read_settings(config: Settings) -> ConfigFile:
    if isinstance(config, Mapping):
        return config_file.from_table(config)
    return config_file.load(None if config is None else Path(config))


@contextmanager
def connect(file: ConfigFile) -> Iterator[Client]:
    with open_client(file, _through_a_child, announce=False) as client:
        yield client


@contextmanager
def _through_a_child(file: ConfigFile) -> Iterator[httpx2.Client]:
    pipe, lock = subprocess.PIPE, threading.Lock()
    # In its own session, so that Ctrl-C reaches only the caller, whose closed pipe then ends the child.
    command = [sys.executable, "-P", "-m", "evalhub.client.store_process"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child:

        def ask(question: Any) -> Any:
            assert child.stdin
            assert child.stdout
            with lock, suppress(BrokenPipeError, EOFError):
                pickle.dump(question, child.stdin)
                child.stdin.flush()
                answer = pickle.load(child.stdout)
                if isinstance(answer, dict):
                    raise UserError.of(Message(**answer))
                return answer
            raise Unfinished(message("client.store_ended"))

        def relay(request: httpx2.Request) -> httpx2.Response:
            status, headers, content = ask((request.method, str(request.url), request.headers.raw, request.read()))
            return httpx2.Response(status, headers=headers, content=content)

        try:
            ask(file)
            with httpx2.Client(transport=httpx2.MockTransport(relay), base_url="http://localhost/api/v1/") as http:
                yield http
        except BaseException:
            child.kill()  # or it would finish the run first
            raise
