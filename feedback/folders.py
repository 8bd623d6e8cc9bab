"""Watched folders. EvalHub only reads them: it never moves or deletes a file there."""

import os
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evalhub.core.limits import MAX_UPLOAD_BYTES, MB
from evalhub.core.messages import UserError
from evalhub.core.tables.file_kinds import LINE_SUFFIXES, REFUSED_SUFFIXES, TABLE_SUFFIXES
from evalhub.core.tables.rows import Upload
from evalhub.models import Project, User
from feedback.models import FeedbackImport, Source, WatchedFile
from feedback.uploads import start_import

LOOK_EVERY = timedelta(seconds=10)
SETTLED = timedelta(seconds=30)
SETTLED_MID_LINE = timedelta(minutes=10)  # its writer may only have paused
MOST_FILES = 10_000


def inbox_of(project: Project) -> Path:
    return (Path(settings.HOME) / "inbox").resolve() / project.slug


def watch(source: Source, folder: str, admin: User) -> None:
    """What is in a folder ends up on the project's pages, so only the server's owner may point outside its inbox."""
    chosen = str(_allowed(source.project, folder, admin)) if folder else ""
    if chosen != source.folder:
        source.files.all().delete()
        source.folder, source.folder_problem = chosen, None
        source.save(update_fields=["folder", "folder_problem"])


def look_in_folders() -> None:
    due = Source.objects.exclude(folder="").filter(looked_at__lte=timezone.now() - LOOK_EVERY)
    for source in due.select_related("project"):
        if due.filter(pk=source.pk).update(looked_at=timezone.now()):
            problem = None
            try:
                _look(source)
            except UserError as error:
                problem = error.message
            Source.objects.filter(pk=source.pk).update(folder_problem=problem)


def _allowed(project: Project, folder: str, admin: User) -> Path:
    inbox, home = inbox_of(project), Path(settings.HOME).resolve()
    try:
        path = (inbox / folder).resolve()
        if path.is_relative_to(inbox):
            path.mkdir(parents=True, exist_ok=True)
        elif not admin.is_superuser:
            raise UserError("feedback.folder_outside", inbox=str(inbox))
        elif path.is_relative_to(home) or home.is_relative_to(path):
            raise UserError("feedback.folder_private")
        next(path.iterdir(), None)
    except (OSError, RuntimeError):
        raise UserError("feedback.folder_unreadable", folder=folder) from None
    return path


def _look(source: Source) -> None:
    """One file at a time, oldest first, so that a later row corrects an earlier one."""
    waiting = _note_files(source)
    if source.imports.filter(status=FeedbackImport.Status.RUNNING).exists():
        return
    error = None
    for file in waiting:
        try:
            if _take(source, file):
                break
        except UserError as problem:
            error = problem.at(file.name)
    if error:
        raise error


def _note_files(source: Source) -> list[WatchedFile]:
    folder = Path(source.folder)
    try:
        if folder.resolve() != folder:  # it has been swapped for a link
            raise UserError("feedback.folder_unreadable", folder=source.folder)
        entries = list(islice(_entries(folder), MOST_FILES + 1))
        stats = {os.path.relpath(e.path, folder): e.stat() for e in entries if _is_table(e)}
    except OSError:
        raise UserError("feedback.folder_unreadable", folder=source.folder) from None
    if len(entries) > MOST_FILES:
        raise UserError("feedback.folder_crowded", limit=MOST_FILES)

    known = {file.name: file for file in source.files.all()}
    current = {name: file for name, file in known.items() if name in stats and file.stamp == _stamp(stats[name])}
    if gone := [file.pk for name, file in known.items() if name not in current]:
        source.files.filter(pk__in=gone).delete()
    new = [
        WatchedFile(source=source, name=name, stamp=_stamp(stats[name]), unchanged_since=timezone.now())
        for name in stats.keys() - current.keys()
    ]
    WatchedFile.objects.bulk_create(new, ignore_conflicts=True)
    settled = [f for f in current.values() if not f.taken and f.unchanged_since <= timezone.now() - SETTLED]
    return sorted(settled, key=lambda file: (stats[file.name].st_mtime, file.name))


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith((".", "~")):
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    yield from _entries(Path(entry.path))


def _is_table(entry: os.DirEntry[str]) -> bool:
    return (
        entry.name.lower().endswith(TABLE_SUFFIXES + REFUSED_SUFFIXES)
        and entry.path.isprintable()
        and entry.is_file(follow_symlinks=False)
    )


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns}"


def _take(source: Source, file: WatchedFile) -> bool:
    path = Path(source.folder, file.name)
    try:
        if path.stat().st_size > MAX_UPLOAD_BYTES:
            raise UserError("file.too_large", limit=MAX_UPLOAD_BYTES // MB)
        data = path.read_bytes()
        if _stamp(path.lstat()) != file.stamp:
            return False
    except OSError:
        raise UserError("feedback.file_unreadable") from None
    mid_line = file.name.lower().endswith(LINE_SUFFIXES) and not data.endswith((b"\n", b"\r", b"\n\x00", b"}"))
    if not data or (mid_line and file.unchanged_since > timezone.now() - SETTLED_MID_LINE):
        return False
    with transaction.atomic():
        if source.files.filter(pk=file.pk, taken=False).update(taken=True):
            start_import(source, Upload(file.name, data), origin=FeedbackImport.Origin.FOLDER)
    return True
