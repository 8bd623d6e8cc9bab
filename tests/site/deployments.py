"""EvalHub as real processes on loopback: the one of embedded mode, or those that docker-compose.yml names."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import httpx2
import psycopg
import yaml

from tests.command import EVALHUB, Command
from tests.fork_server import Fork
from tests.migrated_store import copy_migrated_store
from tests.servers import PATIENCE, PostgreSQL, Redis, free_port, until

ROOT = Path(__file__).resolve().parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
KEY = "sk-a-key-for-the-test-judge"


def limit_files(process, size):
    """From now on, its writes beyond that place in any file fail."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class Deployment:
    """``scorer`` names the process that scores, and ``front`` the one that answers requests.

    A ``quick`` one starts its processes from the fork server, with a faster clock. Benchmarks need the real ones.
    """

    def __init__(self, folder, judge, program=EVALHUB, *, quick=False):
        self.quick = quick
        self.judge, self.port, self.processes, self.log = judge, free_port(), {}, []
        self.url = f"http://127.0.0.1:{self.port}"
        env = {"EVALHUB_HOME": str(folder / "home"), "OPENAI_BASE_URL": judge.url, "OPENAI_API_KEY": KEY}
        self.evalhub = Command(folder, env | {"EVALHUB_LOG_LEVEL": "INFO"}, program, cold=not quick)

    def __enter__(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # or a background job's children ignore it
        with ExitStack() as self.stack:
            self._prepare()
            self.stack.callback(lambda: self.kill(*self.processes))
            self.api = self.stack.enter_context(httpx2.Client(base_url=f"{self.url}/api/v1/", timeout=120))
            self.mend()
            self.api.headers["Authorization"] = f"Bearer {self.evalhub.json('key', 'create', 'faults')['key']}"
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def mend(self):
        """Start whatever is not running, as a restart policy would."""
        for name in self.commands:
            if name not in self.processes or self.processes[name].poll() is not None:
                self.start(name)
        until(lambda: self.is_ready() or self._has_lost_a_process())
        assert not self._has_lost_a_process(), "".join(self.log)

    def start(self, name, command=None):
        launch = partial(Fork, main="tests.site.quick_clock:main") if self.quick else subprocess.Popen
        options = {"cwd": self.evalhub.folder, "env": os.environ | self.evalhub.env}
        arguments = [self.evalhub.program, *map(str, command or self.commands[name])]
        reading, writing = os.pipe()
        with os.fdopen(writing, "wb") as log:
            self.processes[name] = launch(arguments, **options, stdout=log, stderr=log)
        threading.Thread(target=self._keep_log, args=[os.fdopen(reading, encoding="utf-8")], daemon=True).start()

    def kill(self, *names):
        for name in names:
            self.processes[name].kill()
            self.processes[name].wait()

    def is_ready(self):
        with suppress(httpx2.TransportError):
            return self.api.get(f"{self.url}/readyz").is_success

    def let_leases_lapse(self):
        """In place of waiting for it. Only for when nobody who holds one is at work."""
        for table in ("evalhub_run", "feedback_feedbackimport"):
            self.sql(f"UPDATE {table} SET lease_until = created_at WHERE status = 'running'")

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def export(self, kind, **filters):
        lines = self.api.get(f"exports/{kind}", params=filters).raise_for_status().text.splitlines()
        return [json.loads(line) for line in lines]

    def ended(self, path, patience=PATIENCE):
        return until(lambda: (state := self.get(path))["status"] != "running" and state, patience)

    def _has_lost_a_process(self):
        return any(self.processes[name].poll() is not None for name in self.commands)

    def _keep_log(self, stream):
        with stream:
            for line in stream:
                self.log.append(line)


class Embedded(Deployment):
    scorer = front = "serve"

    def _prepare(self):
        if self.quick:
            copy_migrated_store(self.evalhub.folder / "home/evalhub.sqlite3")
        self.commands = {"serve": ["serve", "--port", self.port]}

    def sql(self, statement):
        with closing(sqlite3.connect(self.evalhub.folder / "home/evalhub.sqlite3", timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def fill_disk(self):
        limit_files(self.processes[self.front], 0)

    def free_disk(self):
        limit_files(self.processes[self.front], resource.RLIM_INFINITY)


class Team(Deployment):
    scorer, front = "worker", "web"

    def _prepare(self):
        self.redis, self.postgresql = self.stack.enter_context(Redis()), self.stack.enter_context(PostgreSQL())
        self.evalhub.env |= {"DATABASE_URL": self.postgresql.url, "REDIS_URL": self.redis.url}
        self.commands = {name: SERVICES[name]["command"][1:] for name in ("web", "worker", "beat")}
        self.commands["web"] += ["--host", "127.0.0.1", "--port", self.port]  # the last of each counts

    def sql(self, statement):
        with psycopg.connect(self.postgresql.url) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def fill_disk(self):
        """PostgreSQL's answer when a table cannot grow. Rows can still be changed in the room that their page has."""
        limit_files(self.processes[self.front], 0)
        self.sql("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
        for table in ("evalhub_trace", "evalhub_judgecall"):
            self.sql(f"CREATE TRIGGER no_room BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION no_room()")

    def free_disk(self):
        limit_files(self.processes[self.front], resource.RLIM_INFINITY)
        self.sql("DROP FUNCTION no_room CASCADE")
