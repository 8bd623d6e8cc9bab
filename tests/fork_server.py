"""Runs the command in a fork of a process that has already imported the libraries, which takes seconds each time.

None of EvalHub is imported ahead, so each fork reads its own environment, sets Django up and opens its own store.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

LIBRARIES = """
    celery.app.base django.contrib.auth.hashers django.core.management.commands.migrate django.db.migrations.executor
    django.forms django.test httpx2 jsonschema numpy openai openai.resources.chat openpyxl pandas phonenumbers
    rich.progress rich.table scipy.stats typer
"""
_idle = []


def run_forked(args, cwd, env, encoding, timeout):
    """Like ``subprocess.run`` with the output captured."""
    server = _idle.pop() if _idle else _start()
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        job = {"args": args, "cwd": cwd, "env": env, "outputs": outputs, "timeout": timeout}
        print(json.dumps(job, default=str), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        _idle.append(server)
        return subprocess.CompletedProcess(args, code, *(path.read_text(encoding) for path in outputs))


def _start():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.communicate)
    return server


def _serve():
    gc.disable()
    for name in LIBRARIES.split():
        import_module(name)
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become_the_command(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_the_command(args, cwd, env, outputs, timeout):
    for descriptor, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = args
    signal.alarm(timeout)
    sys.exit(import_module("evalhub.cli").main())


if __name__ == "__main__":
    _serve()
