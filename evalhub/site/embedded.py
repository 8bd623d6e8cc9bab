"""A real Celery worker, and its clock, as threads of this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evalhub.services.queue import wake
from evalhub.services.worker import shutting_down
from evalhub.site.celery import TICK_SECONDS, app

WORKER_THREADS = 8


@contextmanager
def embedded_worker(*, ticking: bool) -> Iterator[None]:
    """Without the tick it does only what this process asks for."""
    app.loader.import_default_modules()
    # WorkController, unlike Worker, leaves signals and the terminal alone.
    worker = app.WorkController(
        pool="threads", concurrency=WORKER_THREADS, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    if ticking:
        threading.Thread(target=_tick, name="clock", daemon=True).start()
    try:
        yield
    finally:
        shutting_down.set()  # or the pool would drain its whole backlog first


def _tick() -> None:
    wake("tick")
    while not shutting_down.wait(TICK_SECONDS):
        wake("tick")
