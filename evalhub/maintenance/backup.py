"""A backup is a zip file: a manifest, one file of JSON lines a table, and the uploads that wait to be imported."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from pydantic import BaseModel

from evalhub.core.messages import UserError
from evalhub.maintenance.private_files import written_whole
from evalhub.maintenance.schema import MigrationKey, applied_migrations, models_after
from evalhub.maintenance.tables import Table, column_names, dump_rows, lasting_tables
from feedback.models import FeedbackImport

MANIFEST = "evalhub-backup.json"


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
    with written_whole(target) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive, _snapshot():
        taken_at, keys = timezone.now(), applied_migrations()
        if not keys:
            raise UserError("backup.no_store")
        uploads = _save_uploads(archive)
        tables = {table._meta.db_table: _save_table(archive, table) for table in lasting_tables(models_after(keys))}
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
