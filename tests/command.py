"""The installed command, run as a user runs it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

EVALHUB = Path(sys.executable).with_name("evalhub")


@dataclass
class Command:
    folder: Path
    env: dict = field(default_factory=dict)
    program: Path = EVALHUB

    def __call__(self, *args, expect=0):
        done = subprocess.run(**self._options(args), capture_output=True, timeout=180)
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
        return {"args": [self.program, *map(str, args)], "cwd": self.folder, "env": env, "encoding": "utf-8"}
