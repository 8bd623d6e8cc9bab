"""A real Celery worker, and its clock, as threads of this process."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.signals import before_task_publish, task_postrun

from evalhub.services.queue import wake
from evalhub.services.worker import shutting_down
from evalhub.site.celery import TICK_SECONDS, app

WORKER_THREADS = 8

_under_way: set[str] = set()


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Until the clock is started, it does only what this process asks for."""
    app.loader.import_default_modules()
    before_task_publish.connect(_sent)
    task_postrun.connect(_ended)
    # WorkController, unlike Worker, leaves signals and the terminal alone.
    worker = app.WorkController(
        pool="threads", concurrency=WORKER_THREADS, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    try:
        yield
    finally:
        shutting_down.set()  # or the pool would drain its whole backlog first


def wait_until_idle() -> None:
    """Until every task that this process sent has ended, and every task that those sent."""
    while _under_way:
        time.sleep(0.01)


def start_clock() -> None:
    threading.Thread(target=_tick, name="clock", daemon=True).start()


def _tick() -> None:
    wake("tick")
    while not shutting_down.wait(TICK_SECONDS):
        wake("tick")


def _sent(headers: dict[str, Any], **_: Any) -> None:
    _under_way.add(headers["id"])


def _ended(task_id: str, **_: Any) -> None:
    _under_way.discard(task_id)
