"""A worker has a few seats for each kind of long task, so that work waits only behind work of its own kind and size."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

SEATS = 4  # in each lane
SMALL_RUN, MEDIUM_RUN = 100, 1000  # results still to be scored


class Lane(Enum):
    SMALL_RUNS = auto()
    MEDIUM_RUNS = auto()
    LARGE_RUNS = auto()
    AGENTS = auto()
    IMPORTS = auto()


class NoSeat(Exception):
    pass


_seats = {lane: threading.Semaphore(SEATS) for lane in Lane}


def lane_for_run(pending: int) -> Lane:
    if pending <= SMALL_RUN:
        return Lane.SMALL_RUNS
    return Lane.MEDIUM_RUNS if pending <= MEDIUM_RUN else Lane.LARGE_RUNS


@contextmanager
def seat_in(lane: Lane) -> Iterator[None]:
    """Never waits: a thread that did would be lost to the other lanes and to the tick."""
    if not _seats[lane].acquire(blocking=False):
        raise NoSeat
    try:
        yield
    finally:
        _seats[lane].release()
