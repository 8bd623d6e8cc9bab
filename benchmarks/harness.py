"""What every benchmark needs: a throwaway store, a process of its own, a clock and a row of the table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

OUTSIDE = ("EVALHUB_", "OPENAI_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    target: str = ""
    met: bool = True
    peak_mb: float | None = None

    def __str__(self) -> str:
        target = self.target if self.met else f"{self.target}: **missed**"
        return f"| {self.work} | {self.figure} | {target} | {f'{self.peak_mb:.0f} MB' if self.peak_mb else ''} |"


HEAD = "| Work | Figure | Target | Peak memory |\n|---|---|---|---|"


def forget_the_outside() -> None:
    """So that no benchmark can reach the store, server or judge of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
        del os.environ[name]


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="evalhub-bench-") as folder:
        yield Path(folder)


def open_store_in(folder: Path) -> None:
    """Set Django up as a server would. It works once in a process, so call it within ``apart``."""
    os.environ["EVALHUB_HOME"] = str(folder)
    from evalhub.site.store import open_store

    open_store()
    import evalhub.site.wsgi  # noqa: F401


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """Call a module-level function in a new process, whose Django and peak memory are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def seconds_for(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def run_command(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and peak memory of ``evalhub`` in that folder, with its store in ``home`` there."""
    command, env = [Path(sys.executable).with_name("evalhub"), *arguments], {"EVALHUB_HOME": str(folder / "home")}
    start, peak = time.perf_counter(), 0.0
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(command, cwd=folder, env=os.environ | env, stdout=output, stderr=output) as process,
    ):
        while process.poll() is None:  # the system's own account of a child starts at its parent's size
            with suppress(KeyError, OSError):  # it has just ended
                peak = peak_mb(process.pid)
            time.sleep(0.005)
        output.seek(0)
        assert process.returncode == 0, output.read().decode()
    return time.perf_counter() - start, peak


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def peak_mb(pid: int | str = "self") -> float:
    """The most memory that a running process has held."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
