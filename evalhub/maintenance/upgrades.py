"""What comes before a migration: a check of the store's release, and a copy to go back to."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from evalhub.maintenance.private_files import written_whole
from evalhub.maintenance.schema import applied_migrations, known_migrations

COPIES_KEPT = 3


def prepare_upgrade() -> None:
    applied = applied_migrations()
    if applied and applied != known_migrations() and connection.vendor == "sqlite":
        # Named for its state, so that an upgrade that fails halfway, however often, leaves the first copy alone.
        _copy_store(Path(settings.HOME) / f"before-upgrade-{len(applied):04}.sqlite3")
        for copy in upgrade_copies()[:-COPIES_KEPT]:
            copy.unlink()


def upgrade_copies() -> list[Path]:
    """Oldest first."""
    return sorted(Path(settings.HOME).glob("before-upgrade-*.sqlite3"))


def _copy_store(target: Path) -> None:
    with written_whole(target) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.connection.backup(copy)
