"""An import goes over its rows twice: once to check the file whole, then to store it a batch at a time."""

import dataclasses
import logging
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from operator import attrgetter
from tempfile import TemporaryFile
from typing import IO

from django.db import transaction
from django.db.models import F

from evalhub.common import audit_log
from evalhub.common.bulk import in_batches
from evalhub.common.outages import is_outage
from evalhub.common.priority import short_batches
from evalhub.common.queue import enqueue, shutting_down
from evalhub.core.messages import Message, UserError, message
from evalhub.core.privacy.masking import Privacy
from evalhub.core.tables.rows import Row, Upload
from evalhub.models.leases import take_lease, unleased
from feedback import events
from feedback.models import FeedbackImport, RejectedRow
from feedback.parsing.columns import ColumnMap, MappedRow
from feedback.parsing.reading import FeedbackReader, masked_message
from feedback.parsing.revisions import Importer
from feedback.parsing.survey import survey
from feedback.sources import recall_conventions

logger = logging.getLogger(__name__)
Status = FeedbackImport.Status

LEASE = timedelta(seconds=60)
MOST_ATTEMPTS = 5  # without progress, so that a file that crashes its worker is not retried for ever

_SPOOLED_AT_ONCE = 100
_ROW_FIELDS = attrgetter(*(field.name for field in dataclasses.fields(Row)))  # a tuple is much quicker to pickle


def stored_upload(job: FeedbackImport) -> Upload:
    try:
        return Upload(job.file_name, job.path.read_bytes(), job.encoding, job.config.region)
    except FileNotFoundError:
        raise UserError("feedback.upload_gone") from None


def requeue_unleased() -> None:
    for import_id in unleased(FeedbackImport.objects.filter(status__in=FeedbackImport.BUSY)).values_list(
        "pk", flat=True
    ):
        enqueue("import_feedback", import_id)


@transaction.atomic
def undo_import(job: FeedbackImport) -> None:
    """A worker does it. Asking again changes nothing."""
    if job.status in (Status.PREVIEW, Status.RUNNING):
        raise UserError("feedback.undo_running")
    if not job.has_revisions:
        raise UserError("feedback.undo_too_old")
    ended = FeedbackImport.objects.filter(pk=job.pk, status__in=[Status.FINISHED, Status.FAILED])
    if ended.update(status=Status.UNDOING):
        audit_log.record(job.project_id, message("change.import_undone", file=job.file_name))
        enqueue("import_feedback", job.pk)
    job.refresh_from_db()


def process_import(import_id: int) -> None:
    """Safe to call twice, or after a crash: a batch is saved together with the count of rows done."""
    if undone := take_lease(FeedbackImport.objects.filter(status=Status.UNDOING), import_id, LEASE):
        _undo(undone)
    running = FeedbackImport.objects.filter(status=Status.RUNNING).select_related("source__project")
    if not (job := take_lease(running, import_id, LEASE, attempts=F("attempts") + 1)):
        return
    try:
        if job.attempts > MOST_ATTEMPTS:
            raise UserError("feedback.import_broke")
        with TemporaryFile() as spool:
            _load(job, spool)
    except UserError as user_error:
        _end(job, masked_message(user_error.message, job.project.masker_with(Privacy())))
    except Exception as error:
        if is_outage(error):  # the lease expires, and the tick queues the import again
            raise
        logger.exception("Feedback import %s broke.", job.pk)
        _end(job, message("feedback.import_broke"))


def _undo(job: FeedbackImport) -> None:
    for batch in short_batches(events.touched_by(job), rest=True):
        with transaction.atomic():
            if not job.renew_lease(LEASE):
                return
            events.undo_events(job, batch)
    for batch in short_batches(list(job.rejected_rows.values_list("pk", flat=True)), 10_000):
        RejectedRow.objects.filter(pk__in=batch).delete()
    job.end_lease(status=Status.UNDONE, problem=None, notes=[])


def _predates_revisions(job: FeedbackImport) -> bool:
    """Events from before 0.2.0 do not know which rows made them. Only the file's fingerprint shows that it is old."""
    taken = job.project.feedback_imports.filter(fingerprint=job.fingerprint, status=Status.FINISHED)
    if not (latest := taken.filter(has_revisions=False).order_by("pk").last()):
        return False
    return (latest.config.feedback, latest.config.zone) == (job.config.feedback, job.config.zone)


def _load(job: FeedbackImport, spool: IO[bytes]) -> None:
    assert job.source is not None
    settings, upload = job.config.feedback, stored_upload(job)
    columns = ColumnMap(settings)
    surveyed = survey(_keeping_lease(job, map(columns.apply, spooling(columns.rows(upload), spool))))
    job.notes = list(upload.notes)
    del upload  # the rows are on disk now
    recall_conventions(job.source, surveyed)
    surveyed.check(job.file_name, settings)
    job.notes += surveyed.notes(settings) if surveyed.rows else [message("feedback.no_rows")]
    conventions = None if surveyed.is_export else surveyed.conventions
    job.held().update(total=surveyed.rows, header_digest=surveyed.header_digest, conventions=conventions)

    reader = FeedbackReader(settings, job.config.zone, surveyed, job.project.masker_with(job.config.privacy))
    job.notes = [masked_message(note, reader.mask) for note in job.notes]
    may_revert = job.origin == FeedbackImport.Origin.ROWS and surveyed.rows == 1
    importer = Importer(job.pk, settings, reader.comparer, may_revert, not may_revert and _predates_revisions(job))
    intake, rows = events.Intake(job.source, reader, importer), map(columns.apply, spooled(spool))
    for mapped in _keeping_lease(job, islice(rows, job.done)):  # after a crash: the reader numbers equal rows
        with suppress(UserError):
            reader.read(mapped)
    for batch in short_batches(rows):
        if shutting_down.is_set():
            job.end_lease()
            return
        if not _save_batch(job, batch, intake):
            return
    if job.ignored and not job.rows:
        job.notes.append(message("feedback.all_ignored"))
    if job.outdated:
        job.notes.append(message("feedback.outdated_rows", count=job.outdated))
    _end(job, message("feedback.all_rejected") if job.rejected and job.rejected == job.rows else None)


def _keeping_lease(job: FeedbackImport, rows: Iterator[MappedRow]) -> Iterator[MappedRow]:
    for count, row in enumerate(rows, 1):
        if count % 20_000 == 0:
            job.renew_lease(LEASE)
        yield row


def _save_batch(job: FeedbackImport, batch: Sequence[MappedRow], intake: events.Intake) -> bool:
    reader, records, refused = intake.reader, {}, {}
    for place, mapped in enumerate(batch):
        try:
            if record := reader.read(mapped):
                records[place] = record
        except UserError as error:
            if error.message.code == "masking.too_slow":  # not caused by this row, and every row would wait as long
                raise
            refused[place] = error.message
    ignored = len(batch) - len(records) - len(refused)

    with transaction.atomic():
        if not job.renew_lease(LEASE, attempts=0):
            return False
        stored = intake.store(list(records.values()))
        places = list(records)
        refused |= {places[index]: reason for index, reason in stored.refused.items()}
        RejectedRow.objects.bulk_create(
            _set_aside(job, batch[place], refused[place], reader) for place in sorted(refused)
        )
        counts = {**stored.counts, "done": len(batch), "rejected": len(refused), "ignored": ignored}
        totals = {name: getattr(job, name) + count for name, count in counts.items()}
        job.held().update(**totals)
    for name, total in totals.items():
        setattr(job, name, total)
    return True


def _set_aside(job: FeedbackImport, mapped: MappedRow, reason: Message, reader: FeedbackReader) -> RejectedRow:
    return RejectedRow(
        feedback_import=job,
        file=reader.mask(mapped.row.file),
        line=mapped.row.line,
        reason=masked_message(reason, reader.mask),
        values=reader.masked_cells(mapped),
    )


def _end(job: FeedbackImport, problem: Message | None = None) -> None:
    if job.end_lease(status=Status.FAILED if problem else Status.FINISHED, problem=problem, notes=job.notes):
        job.path.unlink(missing_ok=True)


def spooling(rows: Iterator[Row], file: IO[bytes]) -> Iterator[Row]:
    """Keeps rows on disk between two passes. Parsing a file again costs more, and for a workbook far more."""
    for batch in in_batches(rows, _SPOOLED_AT_ONCE):
        pickle.dump(list(map(_ROW_FIELDS, batch)), file)
        yield from batch


def spooled(file: IO[bytes]) -> Iterator[Row]:
    """Only for a temporary file that `spooling` wrote."""
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield from (Row(*fields) for fields in pickle.load(file))
