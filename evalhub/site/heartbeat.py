"""A thread that keeps this process, and its latest errors, on the operations page."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection
from django.utils import timezone

from evalhub.models.operations import LoggedError, Process
from evalhub.services.processes import report

EVERY = 10  # seconds
LAST_WORD = 1  # seconds that a process waits, as it stops, to say so
MOST_ERRORS = 20


class _Errors(logging.Handler):
    """Kept in memory first, because the database may be what failed."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.latest: deque[LoggedError] = deque(maxlen=MOST_ERRORS)

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self.latest.append(LoggedError(timezone.now(), record.name, type(error).__name__ if error else ""))


_errors, _stopping = _Errors(), threading.Event()


@contextmanager
def heartbeat(role: Process.Role) -> Iterator[None]:
    logging.getLogger().addHandler(_errors)
    thread = threading.Thread(target=_beat, args=[role], name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        _stopping.set()
        thread.join(LAST_WORD)


def _beat(role: Process.Role) -> None:
    _report(role)
    while not _stopping.wait(EVERY):
        _report(role)
    _report(role, stopped=True)


def _report(role: Process.Role, *, stopped: bool = False) -> None:
    with suppress(Error):  # the silence says it
        report(role, list(_errors.latest), stopped=stopped)
    connection.close()  # so that the next beat outlives a restart of the database
