"""Loading a backup. Its release's tables are built, filled and then migrated, all in one transaction."""

import shutil
import zlib
from io import BufferedReader
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction

from evalhub.core.messages import UserError
from evalhub.maintenance.backup import MANIFEST, Manifest
from evalhub.maintenance.schema import applied_migrations, catch_up, known_migrations, models_after, rebuild_tables
from evalhub.maintenance.tables import lasting_tables, load_rows, quoted_name
from evalhub.models import Case, Change, Project, Run, User
from feedback.models import FeedbackImport

# What zipfile, json, pydantic and the fields raise for a file that is not what its manifest says.
DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, KeyError, TypeError, ValueError, ValidationError)


def restore(source: Path) -> Manifest:
    try:
        file = source.open("rb")
    except OSError as error:
        raise UserError("cli.unreadable", cause=error.strerror).at(str(source)) from None
    try:
        with file, ZipFile(file) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            if set(manifest.migrations) - known_migrations():
                raise UserError("restore.newer").at(str(source))
            if archive.testzip():  # so that damage is found in seconds, not at the end of a long load
                raise BadZipFile
            _load(archive, manifest)
    except DAMAGE:
        raise UserError("restore.unreadable").at(str(source)) from None
    except (DataError, IntegrityError) as error:
        raise UserError("restore.refused", cause=str(error)).at(str(source)) from None
    return manifest


def _load(archive: ZipFile, manifest: Manifest) -> None:
    # SQLite changes tables in a transaction only if foreign keys were off before it began. They are checked below.
    with connection.constraint_checks_disabled(), transaction.atomic():
        _claim_empty_store()
        if applied_migrations() != set(manifest.migrations):
            rebuild_tables(manifest.migrations)
        tables = lasting_tables(models_after(manifest.migrations))
        for table in tables:
            saved = manifest.tables[table._meta.db_table]
            with archive.open(f"tables/{table._meta.db_table}.jsonl") as member:
                load_rows(table, saved.columns, BufferedReader(member))  # type: ignore[type-var]
            if table._base_manager.count() != saved.rows:
                raise BadZipFile
        connection.check_constraints()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), tables):
                cursor.execute(statement)
        catch_up()
        _unpack_uploads(archive, manifest.uploads)


def _claim_empty_store() -> None:
    """Any command makes its project, so a bare one is not yet data. Nobody can add any until the transaction ends."""
    present = connection.introspection.table_names()
    for table in (Project, User, Change, Case, Run, FeedbackImport):
        if table._meta.db_table in present:
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute(f"LOCK TABLE {quoted_name(table)} IN EXCLUSIVE MODE")
            if table is not Project and table._base_manager.exists():
                raise UserError("restore.not_empty")


def _unpack_uploads(archive: ZipFile, names: list[str]) -> None:
    folder, unpacked = Path(settings.MEDIA_ROOT).resolve(), []
    try:
        for name in names:
            path = (folder / name).resolve()
            if not path.is_relative_to(folder):
                raise BadZipFile
            if not path.exists():  # it does when a store moves to PostgreSQL and keeps its folder
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                unpacked.append(path)
                with archive.open(f"uploads/{name}") as member, path.open("wb") as file:
                    shutil.copyfileobj(member, file)
    except BaseException:
        for path in unpacked:
            path.unlink(missing_ok=True)
        raise
