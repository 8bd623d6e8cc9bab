"""Taking a file in, and previewing what its import would do.

The file waits on disk, unmasked, until its import ends or its preview is dropped.
"""

import hashlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.common import audit_log
from evalhub.common.conflicts import lock_project, version_of
from evalhub.common.queue import enqueue
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.privacy.masking import Masker
from evalhub.core.private_files import atomic_write
from evalhub.core.tables.rows import Upload
from evalhub.core.values import storable
from evalhub.models import Project
from feedback.importing import process_import
from feedback.models import REASONS, FeedbackImport, Source, upload_folder
from feedback.parsing.columns import ColumnMap
from feedback.parsing.proposal import Proposal, propose
from feedback.parsing.reading import FeedbackReader, masked_message
from feedback.parsing.record import FeedbackRecord, signals_of
from feedback.parsing.revisions import History, Importer
from feedback.parsing.survey import survey
from feedback.sources import config_for, open_source, recall_conventions, stated_encoding

Status, Origin = FeedbackImport.Status, FeedbackImport.Origin

PREVIEW_KEPT = timedelta(hours=1)

PROPOSED_FROM = 1000
MOST_ROWS = 20_000
SHOWN = 8


def start_import(
    source: Source, upload: Upload, overlay: Mapping[str, Any] | None = None, origin: str = Origin.UPLOAD
) -> FeedbackImport:
    """The same file again, while its import is unfinished, takes that import up where it stopped."""
    config = config_for(source, overlay)
    same = source.imports.filter(status=Status.RUNNING, fingerprint=_fingerprint(upload), config=config)
    same.update(lease_until=timezone.now(), attempts=0)
    job = same.first() or _receive(source.project, source, upload, config, Status.RUNNING, origin)
    enqueue("import_feedback", job.pk)
    return job


def import_now(project: Project, upload: Upload, source: str = "") -> FeedbackImport:
    """In this thread, with no worker."""
    opened = open_source(project, source)
    job = _receive(project, opened, upload, config_for(opened), Status.RUNNING)
    process_import(job.pk)
    job.refresh_from_db()
    return job


def hold_for_preview(project: Project, upload: Upload, source: Source | None) -> FeedbackImport:
    return _receive(project, source, upload, config_for(source) if source else project.config, Status.PREVIEW)


def mapping_versions(project: Project) -> str:
    """For a preview to carry. It may be saved as any source."""
    return ".".join(version_of([source.pk, source.mapping]) for source in project.feedback_sources.all())


@transaction.atomic
def confirm_preview(job: FeedbackImport, source_name: str, mapping: dict[str, Any], shown: str | None = None) -> None:
    """`shown` is what `mapping_versions` gave when the preview was opened."""
    lock_project(job.project_id)
    previewed = FeedbackImport.objects.filter(pk=job.pk, status=Status.PREVIEW)
    if not previewed.exists():
        return
    source = open_source(job.project, source_name)
    is_stale = shown is not None and version_of([source.pk, source.mapping]) not in shown.split(".")
    if is_stale and source.mapping and source.mapping != mapping:
        raise UserError("feedback.source_changed", source=source.name)
    if source.mapping and source.mapping != mapping:
        summary = message("change.mapping", source=source.name)
        audit_log.record(job.project_id, summary, {"feedback": source.mapping}, {"feedback": mapping})
    source.mapping = mapping
    source.save(update_fields=["mapping"])
    previewed.update(status=Status.RUNNING, source=source, config=config_for(source), created_at=timezone.now())
    enqueue("import_feedback", job.pk)


def discard_previews(jobs: QuerySet[FeedbackImport]) -> None:
    for job in jobs.filter(status=Status.PREVIEW):
        if FeedbackImport.objects.filter(pk=job.pk, status=Status.PREVIEW).delete()[0]:
            job.path.unlink(missing_ok=True)


def delete_stray_uploads() -> None:
    """A crash can fall between a file and its row."""
    needed = set(
        FeedbackImport.objects.filter(status__in=[Status.PREVIEW, Status.RUNNING]).values_list("stored_as", flat=True)
    )
    for path in upload_folder().glob("*"):
        with suppress(FileNotFoundError):
            if path.name not in needed and path.stat().st_mtime < (timezone.now() - PREVIEW_KEPT).timestamp():
                path.unlink()


def _receive(
    project: Project, source: Source | None, upload: Upload, config: Config, status: str, origin: str = Origin.UPLOAD
) -> FeedbackImport:
    job = FeedbackImport(project=project, source=source, config=config, status=status, stored_as=uuid.uuid4().hex)
    job.file_name, job.fingerprint = project.masker(storable(upload.name)), _fingerprint(upload)
    job.origin, job.encoding = origin, upload.encoding or (stated_encoding(source) if source else "")
    job.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with atomic_write(job.path) as draft:
            draft.write_bytes(upload.data)
        job.save()
    except BaseException:
        job.path.unlink(missing_ok=True)  # it is not masked, and no import would ever delete it
        raise
    return job


def _fingerprint(upload: Upload) -> str:
    return hashlib.sha256(upload.data).hexdigest()


@dataclass
class Preview:
    rows: int
    is_whole: bool
    notes: list[Message]
    events: int = 0
    flagged: int = 0
    rejected: int = 0
    ignored: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    sample: list[tuple[FeedbackRecord, list[str]]] = field(default_factory=list)
    rejections: list[tuple[int, Message]] = field(default_factory=list)

    @property
    def reason_counts(self) -> list[tuple[str, int]]:
        return self.reasons.most_common()


def proposal_for(upload: Upload, config: Config) -> Proposal:
    columns = ColumnMap(config.feedback, with_raw_fields=True)
    return propose(list(islice(columns.read(upload), PROPOSED_FROM)), config.feedback)


def preview_of(upload: Upload, config: Config, mask: Masker, source: Source | None) -> Preview:
    settings = config.feedback
    rows = list(islice(ColumnMap(settings).read(upload), MOST_ROWS + 1))
    surveyed = survey(rows[:MOST_ROWS])
    recall_conventions(source, surveyed)
    surveyed.check(upload.name, settings)
    preview = Preview(surveyed.rows, is_whole=len(rows) <= MOST_ROWS, notes=[*upload.notes, *surveyed.notes(settings)])
    reader, histories = FeedbackReader(settings, config.zone, surveyed, mask), defaultdict[str, History](History)
    importer = Importer(-1, settings, reader.comparer)
    for mapped in rows[:MOST_ROWS]:
        try:
            if row := reader.read(mapped):
                histories[row.record.id if row.record.actions else row.content_id or row.record.id].add(row, importer)
            preview.ignored += row is None
        except UserError as error:
            if error.message.code == "masking.too_slow":
                raise
            preview.rejected += 1
            if len(preview.rejections) < SHOWN:
                preview.rejections.append((mapped.row.line, masked_message(error.message, mask)))

    if not (surveyed.is_export or surveyed.fields & {"id", "timestamp"}):
        preview.notes.append(message("feedback.no_id"))
    records = [history.record for history in histories.values() if history.record]
    usable = [r for r in records if r.query or r.trace_id or r.case_id or r.actions]
    if unasked := len(records) - len(usable):
        preview.notes.append(message("feedback.rows_without_query", count=unasked))
    for record in usable:
        reasons = [str(REASONS[reason]) for reason in signals_of(record, settings).reasons]
        preview.events += 1
        preview.flagged += bool(reasons)
        preview.reasons.update(reasons)
        if len(preview.sample) < SHOWN:
            preview.sample.append((record, reasons))
    return preview
