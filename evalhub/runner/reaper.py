"""Ends an agent's commands if the runner is killed. It is a process of its own, which sees the runner's pipe close."""

import subprocess
import sys
from contextlib import suppress

from evalhub.sdk.worker import kill_with_children


class Reaper:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)

    def watch(self, pids: list[int]) -> None:
        """These replace the ones before."""
        assert self.process.stdin
        with suppress(BrokenPipeError, ValueError):  # it has been closed
            self.process.stdin.write(f"{' '.join(map(str, pids))}\n".encode())

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


if __name__ == "__main__":
    latest = ""
    while (line := sys.stdin.readline()).endswith("\n"):
        latest = line
    for pid in latest.split():
        kill_with_children(int(pid))
