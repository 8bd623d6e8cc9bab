"""Writing a backup and restoring it. Each table travels as lines of JSON that mean the same in either database."""

import json
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, connections, transaction
from django.db.models import ExpressionWrapper, F, Field, Model, TextField
from django.utils import timezone
from pydantic import BaseModel
from pydantic_core import to_json

from evalhub.common.bulk import in_batches
from evalhub.core.messages import UserError
from evalhub.core.private_files import atomic_write
from evalhub.maintenance.schema import (
    MigrationKey,
    applied_migrations,
    known_migrations,
    migrate_to_latest,
    models_after,
    rebuild_tables,
)
from evalhub.models import Case, Change, Project, Run, User
from evalhub.models.fields import ValueField
from feedback.models import FeedbackImport

MANIFEST = "evalhub-backup.json"

# What zipfile, json, pydantic and the fields raise for a file that is not what its manifest says.
DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, KeyError, TypeError, ValueError, ValidationError)

TRANSIENT = {"sessions", "axes", "evalhub.Process", "evalhub.Submission"}  # apps and models
ROWS_AT_ONCE = 100  # a trace may have megabytes

Table = type[Model]


class SavedTable(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    taken_at: datetime
    migrations: list[MigrationKey]
    tables: dict[str, SavedTable]
    uploads: list[str]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def back_up(target: Path, *, replace: bool = False) -> Manifest:
    """The store as it is at one moment. Nothing in it is changed or migrated, and no writer has to wait."""
    target = target.resolve()
    _check_target(target, replace=replace)
    with atomic_write(target) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive, _snapshot():
        taken_at, keys = timezone.now(), applied_migrations()
        if not keys:
            raise UserError("backup.no_store")
        uploads = _save_uploads(archive)
        tables = {table._meta.db_table: _save_table(archive, table) for table in persistent_tables(models_after(keys))}
        manifest = Manifest(taken_at=taken_at, migrations=sorted(keys), tables=tables, uploads=uploads)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


def _check_target(target: Path, *, replace: bool) -> None:
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise UserError("backup.not_a_file").at(str(target))
    if target.exists() and target.stat().st_size and not replace:
        raise UserError("backup.exists").at(str(target))


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # atomic() would take the write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield


def _save_table(archive: ZipFile, table: Table) -> SavedTable:
    rows = 0
    with archive.open(f"tables/{table._meta.db_table}.jsonl", "w", force_zip64=True) as member:
        for line in dump_rows(table):
            member.write(line)
            rows += 1
    return SavedTable(columns=column_names(table), rows=rows)


def _save_uploads(archive: ZipFile) -> list[str]:
    """All are opened before any is copied, because an import deletes its upload when it ends."""
    unfinished = [FeedbackImport.Status.PREVIEW, FeedbackImport.Status.RUNNING]
    with ExitStack() as stack:
        files: dict[str, IO[bytes]] = {}
        for job in FeedbackImport.objects.filter(status__in=unfinished).only("stored_as"):
            with suppress(FileNotFoundError):
                files[job.path.relative_to(settings.MEDIA_ROOT).as_posix()] = stack.enter_context(job.path.open("rb"))
        for name, file in files.items():
            with archive.open(f"uploads/{name}", "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member)
    return list(files)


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
        tables = persistent_tables(models_after(manifest.migrations))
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
        migrate_to_latest()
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


def persistent_tables(apps: Apps) -> list[Table]:
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if TRANSIENT.isdisjoint([model._meta.app_label, model._meta.label])]


def dump_rows(table: Table) -> Iterator[bytes]:
    # A typed value travels as its stored text: reading it would tie a backup to one release's shapes.
    columns = [
        ExpressionWrapper(F(field.attname), TextField()) if isinstance(field, ValueField) else field.attname
        for field in _fields(table)
    ]
    for row in table._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_AT_ONCE):
        yield to_json(row, inf_nan_mode="constants") + b"\n"


def column_names(table: Table) -> list[str]:
    return [str(field.column) for field in _fields(table)]


def load_rows(table: Table, columns: list[str], lines: Iterable[bytes]) -> None:
    """In place of what a new store has, such as permissions. In SQL, because saving a model would stamp it anew."""
    database = connections["default"]  # the proxy is slow to go through for every cell
    by_column = {field.column: field for field in _fields(table)}
    fields = [by_column[column] for column in columns]

    def stored(field: Field, value: Any) -> Any:
        return value if isinstance(field, ValueField) else field.get_db_prep_save(field.to_python(value), database)

    rows = ([stored(*cell) for cell in zip(fields, json.loads(line), strict=True)] for line in lines)
    names, places = ", ".join(map(connection.ops.quote_name, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {quoted_name(table)}")
        for batch in in_batches(rows, ROWS_AT_ONCE):
            cursor.executemany(f"INSERT INTO {quoted_name(table)} ({names}) VALUES ({places})", batch)


def quoted_name(table: Table) -> str:
    return connection.ops.quote_name(table._meta.db_table)


def _fields(table: Table) -> list[Field]:
    return list(table._meta.local_concrete_fields)
