"""SQLite keeps what was overwritten, in the gaps of its pages and in its log, until the file is rebuilt."""

from django.db import OperationalError, connection

from evalhub.upkeep.upgrades import upgrade_copies

PATIENCE_MS = 5000  # for readers of the log, such as a backup. Writers wait behind it.


def scrub() -> bool:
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
            cursor.execute(f"PRAGMA busy_timeout = {PATIENCE_MS}")
            blocked, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except OperationalError:
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_patience}")
    return not blocked
