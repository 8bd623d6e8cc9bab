"""The store's tables as its migrations describe them, and the copy that is made before an upgrade."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from django.apps.registry import Apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from evalhub.core.messages import UserError
from evalhub.core.private_files import atomic_write

MigrationKey = tuple[str, str]  # a migration's app and name

COPIES_KEPT = 3


def applied_migrations() -> set[MigrationKey]:
    """Raises an error for a store that a newer release has migrated."""
    keys = set(MigrationRecorder(connection).applied_migrations())
    if keys - known_migrations():
        raise UserError("store.newer")
    return keys


def known_migrations() -> set[MigrationKey]:
    migrations = MigrationLoader(None).disk_migrations
    return {*migrations, *(key for migration in migrations.values() for key in migration.replaces)}


def models_after(keys: Collection[MigrationKey]) -> Apps:
    state = ProjectState()
    for migration in _in_order(keys):
        migration.mutate_state(state, preserve=False)
    return state.apps


def rebuild_tables(keys: Collection[MigrationKey]) -> None:
    """Drop every table, and make those that these migrations make."""
    if applied := applied_migrations():
        with connection.schema_editor() as editor:
            for model in models_after(applied).get_models():
                editor.delete_model(model)
        MigrationRecorder(connection).flush()
    _apply(keys)


def migrate_to_latest() -> None:
    _apply(known_migrations() - applied_migrations())
    call_command("migrate", verbosity=0)  # for what Django adds afterwards, such as a new model's permissions


def _apply(keys: Collection[MigrationKey]) -> None:
    def settle(action: str, *_: object) -> None:
        # Sharing one transaction, a migration would otherwise leave PostgreSQL's keys pending, or no longer deferred.
        if action == "apply_success":
            connection.check_constraints()

    MigrationExecutor(connection, settle).migrate([], plan=[(migration, False) for migration in _in_order(keys)])


def _in_order(keys: Collection[MigrationKey]) -> list[Migration]:
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    return [migration for migration, _ in plan if (migration.app_label, migration.name) in keys]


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
    with atomic_write(target) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.connection.backup(copy)
