"""People come before batches: a rating waits for one short batch of a large job at most.

Neither lock that they share is fair. SQLite lets a waiting writer try again only now and then, and by that time the
job has begun its next batch. Python gives a busy thread 5 ms each time that another returns from a query.

So a reviewer's request announces itself, in the modification time of one file that every process can see. While the
request is handled, that time is in the future, and jobs wait before their next transaction. Afterwards it says when
someone last rated. It is only a hint: if the file cannot be used, ratings are slower, and nothing else changes.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.http import HttpRequest, HttpResponseBase

T = TypeVar("T")

# All in seconds.
ANNOUNCED_FOR = 2  # so that the request of a killed process is soon forgotten
STILL_RATING = 300  # after a reviewer's last request
LONGEST_WAIT, OWN_TURN = 0.1, 0.02  # so that a job goes on, however many people rate
LONGEST_HOLD, REST = 1, 0.1  # SQLite's waiting writers try again after 0.1 s at most
QUICK_SWITCH = 0.00005  # between Python's threads

SHORTER_BY = 10  # times, while people rate


class _Thread(threading.local):
    goes_first = False
    turn_ends_at = 0.0


_this_thread = _Thread()
_first: list[int] = []  # the threads that go first
_changing = threading.Lock()
_usual_switch = sys.getswitchinterval()


def goes_first(view: T) -> T:
    """For a view that is quick, and that a reviewer waits for."""
    vars(view)["goes_first"] = True
    return view


class PriorityMiddleware:
    """Ahead of the middleware that queries, since each query can wait for a busy thread."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        with ExitStack() as request.until_answered:
            return self.get_response(request)

    def process_view(self, request: Any, view: Callable[..., Any], *_: Any) -> None:
        if getattr(view, "goes_first", False) and request.session.session_key:
            request.until_answered.enter_context(going_first())


@contextmanager
def going_first() -> Iterator[None]:
    with _changing:
        sys.setswitchinterval(QUICK_SWITCH)
        _first.append(threading.get_ident())
    _this_thread.goes_first = True
    _announce(time.time() + ANNOUNCED_FOR)
    try:
        yield
    finally:
        _this_thread.goes_first = False
        with _changing:
            _first.remove(threading.get_ident())
            if not _first:
                _announce(time.time())
                sys.setswitchinterval(_usual_switch)


def short_batches(items: Iterable[T], size: int = 1000, *, rest: bool = False) -> Iterator[list[T]]:
    """For a job that writes each batch in a transaction. Large batches cost less, so they are used while nobody rates.

    A job that does nothing between its transactions should ``rest``, or SQLite's other writers would get no turn.
    """
    remaining, rested_at = iter(items), time.monotonic()
    while batch := list(islice(remaining, batch_size(size))):
        if not connection.in_atomic_block:  # or it would hold the lock while it waits
            if rest and connection.vendor == "sqlite" and time.monotonic() > rested_at + LONGEST_HOLD:
                time.sleep(REST)
                rested_at = time.monotonic()
            give_way()
        yield batch


def batch_size(usual: int) -> int:
    is_anyone_rating = -STILL_RATING < _announced_for() <= ANNOUNCED_FOR
    return max(1, usual // SHORTER_BY) if is_anyone_rating and not connection.in_atomic_block else usual


def give_way() -> None:
    """Waits for the reviewers' requests that are being handled. Call it with no lock held."""
    began = time.monotonic()
    if _this_thread.goes_first or began < _this_thread.turn_ends_at:
        return
    while 0 < _announced_for() <= ANNOUNCED_FOR:
        if time.monotonic() > began + LONGEST_WAIT:
            _this_thread.turn_ends_at = time.monotonic() + OWN_TURN
            return
        time.sleep(0.003)


def give_way_at_each_transaction(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """For ``connection_created``. PostgreSQL needs none of it: its writers get a row's lock in turn."""
    if connection.vendor == "sqlite" and _give_way_to_begin not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _give_way_to_begin)  # a temporary wrapper is removed from the end


def _give_way_to_begin(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
    if sql == "BEGIN IMMEDIATE":
        give_way()
    return execute(sql, *arguments)


def _file() -> Path:
    return Path(settings.LAST_RATING_FILE)


def _announce(until: float) -> None:
    with suppress(OSError):
        try:
            os.utime(_file(), (until, until))
        except FileNotFoundError:
            _file().touch()
            os.utime(_file(), (until, until))


def _announced_for() -> float:
    """Seconds from now. Negative once the last request has been answered."""
    try:
        return _file().stat().st_mtime - time.time()
    except OSError:
        return -STILL_RATING
