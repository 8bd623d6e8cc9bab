"""A thread that keeps this process, and its latest errors, on the operations page."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection

from evalhub.common.processes import report
from evalhub.common.queue import serving
from evalhub.models.operations import LoggedError, Process
from evalhub.site.logs import latest_errors

EVERY = 10  # seconds
LAST_WORD = 1  # seconds that a stopping process waits to record that it stopped

_stopping = threading.Event()


@contextmanager
def heartbeat(role: Process.Role) -> Iterator[None]:
    thread = threading.Thread(target=_beat, args=[role], name="heartbeat", daemon=True)
    thread.start()
    serving.set()
    try:
        yield
    finally:
        serving.clear()
        _stopping.set()
        thread.join(LAST_WORD)


def _beat(role: Process.Role) -> None:
    _report(role)
    while not _stopping.wait(EVERY):
        _report(role)
    _report(role, stopped=True)


def _report(role: Process.Role, *, stopped: bool = False) -> None:
    with suppress(Error):  # a missing heartbeat already shows the problem
        report(role, [LoggedError(*error) for error in latest_errors.copy()], stopped=stopped)
    connection.close()  # so that the next beat outlives a restart of the database
