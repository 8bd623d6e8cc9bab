"""A worker has a few seats for each kind of long task, so that work waits only behind work of its own kind and size."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

SLOTS = 4  # in each lane
SMALL_RUN, MEDIUM_RUN = 100, 1000  # results still to be scored


class JobClass(Enum):
    SMALL_RUNS = auto()
    MEDIUM_RUNS = auto()
    LARGE_RUNS = auto()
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
    """Never waits: a thread that did would be lost to the other lanes and to the tick."""
    if not _slots[job_class].acquire(blocking=False):
        raise NoFreeSlot
    try:
        yield
    finally:
        _slots[job_class].release()
