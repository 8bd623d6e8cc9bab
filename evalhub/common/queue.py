"""The database is the queue. A Celery message only wakes a worker, so losing one costs a few seconds.

A worker has a few slots for each class of long job, so that a job waits only behind jobs of its own kind and size.
It then holds a lease on the job's row: see ``evalhub.models.leases``.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)
shutting_down = threading.Event()
serving = threading.Event()  # set in a server or a worker. A command does only the jobs that it has sent itself

SLOTS = 4  # for each job class
SMALL_RUN, MEDIUM_RUN = 100, 1000  # results still to be scored


def enqueue(task: str, *ids: int) -> None:
    """Send a task of ``evalhub.tasks`` by name, once the work that it will look for is committed."""
    transaction.on_commit(partial(_send, f"evalhub.tasks.{task}", ids))


def _send(name: str, ids: tuple[int, ...]) -> None:
    try:
        current_app.send_task(name, ids, retry=False, ignore_result=True)
    except OperationalError:
        logger.warning("The broker is unreachable. The next tick will start %s.", name)


class JobClass(Enum):
    SMALL_RUNS = auto()
    MEDIUM_RUNS = auto()
    LARGE_RUNS = auto()
    PAIRS = auto()
    AGENTS = auto()
    IMPORTS = auto()


class NoFreeSlot(Exception):
    pass


_slots = {job_class: threading.Semaphore(SLOTS) for job_class in JobClass}


def job_class_for_run(pending: int) -> JobClass:
    if pending <= SMALL_RUN:
        return JobClass.SMALL_RUNS
    return JobClass.MEDIUM_RUNS if pending <= MEDIUM_RUN else JobClass.LARGE_RUNS


@contextmanager
def slot_for(job_class: JobClass) -> Iterator[None]:
    """Never waits for a slot, because a waiting thread could not run other jobs or the tick."""
    if not _slots[job_class].acquire(blocking=False):
        raise NoFreeSlot
    try:
        yield
    finally:
        _slots[job_class].release()
