"""Runs the command in a fork of a process that has already imported the libraries, which takes seconds each time.

None of EvalHub is imported ahead, so each fork reads its own environment, sets Django up and opens its own store.
"""

import atexit
import gc
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe

LIBRARIES = """
    anyio babel.dates celery.app.base celery.worker django.contrib.auth.hashers django.core.management.commands.migrate
    django.db.migrations.executor django.forms django.test filelock httpx2 jsonschema markdown_it numpy openai
    openai.resources.chat openpyxl pandas phonenumbers psycopg redis regex rich.progress rich.table scipy.stats typer
    waitress yaml
"""


class Fork:
    """A running command, with the part of ``subprocess.Popen`` that the tests use."""

    def __init__(self, args, cwd, env, stdout, stderr, main="evalhub.cli:main"):
        self.args, self.returncode = [str(arg) for arg in args], None
        self._watcher, theirs = Pipe()
        with theirs:
            socket.send_fds(_server(), [b"."], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
        self._watcher.send((self.args, cwd, env, main))
        self.pid = self._watcher.recv()

    def poll(self, timeout=0):
        if self.returncode is None and self._watcher.poll(timeout):
            with self._watcher:
                self.returncode = self._watcher.recv()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(args, cwd, env, encoding, timeout):
    """Like ``subprocess.run`` with the output captured."""
    with tempfile.TemporaryFile("w+", encoding=encoding) as out, tempfile.TemporaryFile("w+", encoding=encoding) as err:
        process = Fork(args, cwd, env, out, err)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(args, process.returncode, out.read(), err.read())


@cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.DEVNULL)
    atexit.register(lambda: (ours.close(), server.wait()))
    return ours


def _serve():
    gc.disable()
    for name in LIBRARIES.split():
        import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a watcher that has ended is not left as a zombie
    with socket.fromfd(0, socket.AF_UNIX, socket.SOCK_STREAM) as requests:
        while (descriptors := socket.recv_fds(requests, 1, 3)[1]) and os.fork():
            for descriptor in descriptors:
                os.close(descriptor)
    if descriptors:
        _watch(Connection(descriptors[0]), *descriptors[1:])


def _watch(test, stdout, stderr):
    """Only a parent learns how a process ended, so each command has one that tells the test."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    job = test.recv()
    if not (child := os.fork()):
        test.close()
        _become_the_command(*job, stdout, stderr)
    try:
        test.send(child)
        test.send(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def _become_the_command(args, cwd, env, main, stdout, stderr):
    for standard, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), stdout, stderr]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    # The server's streams remember whether they could seek.
    sys.stdout, sys.stderr = (os.fdopen(standard, "w", buffering=1, closefd=False) for standard in (1, 2))
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = args
    sys.exit(pkgutil.resolve_name(main)())


if __name__ == "__main__":
    _serve()
