"""Throwaway PostgreSQL and Redis servers, each on a loopback port of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import redis

PATIENCE = 90  # seconds; only a failing test waits this long


def until(condition, patience=PATIENCE):
    """Returns the condition's first true value."""
    gives_up_at = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < gives_up_at, "waited in vain"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    """Without it the test is skipped, except in CI."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *debian]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH")
    return found


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.folder.cleanup()

    def _launch(self, *command, **options):
        self.process = subprocess.Popen(
            command, cwd=self.folder.name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
        )
        until(lambda: self.process.poll() is not None or self._answers())
        assert self.process.poll() is None, f"{command[0]} did not start"


class PostgreSQL(Server):
    def __init__(self):
        initdb = program("initdb")
        self.folder, self.port = tempfile.TemporaryDirectory(prefix="evalhub-postgresql-"), free_port()
        self.url = f"postgresql://evalhub@127.0.0.1:{self.port}/postgres"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses root
        if self.user:
            shutil.chown(self.folder.name, self.user)
        options = ["--username=evalhub", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [initdb, *options, "data"], cwd=self.folder.name, user=self.user, check=True, capture_output=True
        )

    def start(self):
        options = [f"--port={self.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        self._launch(program("postgres"), "-D", "data", *options, user=self.user)

    def stop(self):
        """As in a crash: no connection is told, and the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True


class Redis(Server):
    def __init__(self):
        self.program = program("redis-server")
        self.folder, self.port = tempfile.TemporaryDirectory(prefix="evalhub-redis-"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self._launch(self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
