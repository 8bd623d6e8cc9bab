"""The installed command, run as a user runs it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.fork_server import run_forked
from tests.migrated_store import copy_migrated_store

EVALHUB = Path(sys.executable).with_name("evalhub")
READ_AT_START_UP = ("PYTHON", "LANG", "LC_", "TZ")


@dataclass
class Command:
    folder: Path
    env: dict = field(default_factory=dict)
    program: Path = EVALHUB
    cold: bool = False  # a new interpreter and no store, for a test of the first start itself

    def __call__(self, *args, expect=0):
        if self.cold or self.program != EVALHUB or any(name.startswith(READ_AT_START_UP) for name in self.env):
            done = subprocess.run(**self._options(args), capture_output=True, timeout=180)
        else:
            done = run_forked(**self._options(args), timeout=180)
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *args, expect=0):
        return json.loads(self(*args, "--json", expect=expect).stdout)

    @contextmanager
    def started(self, *args):
        with subprocess.Popen(**self._options(args), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            try:
                yield process
            finally:
                process.kill()

    def _options(self, args):
        env = os.environ | {"EVALHUB_HOME": str(self.folder / "home")} | self.env
        home, store_is_elsewhere = Path(env["EVALHUB_HOME"]), env.keys() & {"EVALHUB_URL", "DATABASE_URL"}
        if home.is_absolute() and not (self.cold or store_is_elsewhere or home.exists()):
            copy_migrated_store(home / "evalhub.sqlite3")
        return {"args": [self.program, *map(str, args)], "cwd": self.folder, "env": env, "encoding": "utf-8"}
