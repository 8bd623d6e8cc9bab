"""SQLite keeps what was overwritten, in the gaps of its pages and in its log, until the file is rebuilt."""

import time

from django.db import OperationalError, connection
from django.db.backends.utils import CursorWrapper

from evalhub.maintenance.schema import upgrade_copies

PATIENCE = 30  # seconds, for readers of the log such as a backup
ATTEMPT_MS = 1000  # writers wait this long behind each attempt


def vacuum() -> bool:
    """False if old bytes may be left. PostgreSQL is left to its autovacuum."""
    for copy in upgrade_copies():
        copy.unlink(missing_ok=True)
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        [usual_patience] = cursor.execute("PRAGMA busy_timeout").fetchone()
        try:
            cursor.execute("PRAGMA temp_store = FILE")  # or its copy of the whole store is held in memory
            cursor.execute("VACUUM")
            cursor.execute(f"PRAGMA busy_timeout = {ATTEMPT_MS}")
            return _empty_log(cursor)
        except OperationalError:
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_patience}")


def _empty_log(cursor: CursorWrapper) -> bool:
    """SQLite gives up at once, whatever its timeout, while a server on the same store is in a checkpoint of its own."""
    deadline = time.monotonic() + PATIENCE
    while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True
