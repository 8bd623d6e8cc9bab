"""Temporary errors. The job is left unchanged: its lease expires, and the tick queues it again."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

from evalhub.core.messages import Message, message

DISK_FULL = "53100"
# PostgreSQL's classes for a lost connection, a deadlock, a lack of resources, a lock and a shutdown.
TRANSIENT_STATES = ("08", "40", "53", "55", "57")


def is_outage(error: BaseException | None) -> bool:
    """Whether the database is unreachable or busy, or a disk is full."""
    if isinstance(error, InterfaceError) or is_disk_full(error):
        return True
    if not isinstance(error, OperationalError):
        return False
    if isinstance(error.__cause__, sqlite3.Error):
        return error.__cause__.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_CANTOPEN"))
    state = getattr(error.__cause__, "sqlstate", None)
    return state is None or state.startswith(TRANSIENT_STATES)  # with none, the server never answered


def explain_outage(outage: BaseException | None) -> Message:
    return message("store.disk_full") if is_disk_full(outage) else message("store.away")


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
    cause = error.__cause__ if isinstance(error, OperationalError) else None
    if isinstance(cause, sqlite3.Error):  # a quota shows as a failed write
        return cause.sqlite_errorname in {"SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"}
    return getattr(cause, "sqlstate", None) == DISK_FULL
