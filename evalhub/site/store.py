import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from evalhub.maintenance.schema import prepare_upgrade

MIGRATION_LOCK = int.from_bytes(b"evalhub")


def open_store(settings_module: str = "evalhub.site.settings", *, migrate: bool = True) -> None:
    """Set Django up and bring the database to this release."""
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module  # the user's own may name their agent's project
    django.setup()
    if not migrate:
        return
    with _migration_lock():
        prepare_upgrade()
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "migration.lock"):
            yield
        return
    with connection.cursor() as cursor:  # other hosts may be starting too
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()  # which lets go of the lock
