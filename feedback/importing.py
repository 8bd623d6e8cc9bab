"""An import goes over its rows twice: once to check the file whole, then to store it a batch at a time."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from django.db import transaction
from django.db.models import F

from evalhub.formats.feedback.columns import ColumnMap, MappedRow
from evalhub.formats.feedback.reading import FeedbackReader, masked_message
from evalhub.formats.feedback.spool import spooled, spooling
from evalhub.formats.feedback.survey import survey
from evalhub.formats.jsontext import decode_if_json
from evalhub.formats.masking import Masker, Privacy
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.tables import Row, Upload
from evalhub.models.leases import take_lease, unheld
from evalhub.services.batches import in_batches
from evalhub.services.masking import masker_for
from evalhub.services.outages import is_outage
from evalhub.services.queue import shutting_down, wake
from feedback import events
from feedback.models import FeedbackImport, RejectedRow

logger = logging.getLogger(__name__)
Status = FeedbackImport.Status

LEASE = timedelta(seconds=60)
MOST_ATTEMPTS = 5  # without progress: a file that kills its worker must not do so for ever


def stored_upload(job: FeedbackImport) -> Upload:
    try:
        return Upload(job.file_name, job.path.read_bytes())
    except FileNotFoundError:
        raise Refusal("feedback.upload_gone") from None


def wake_unheld() -> None:
    for import_id in unheld(FeedbackImport.objects.filter(status=Status.RUNNING)).values_list("pk", flat=True):
        wake("import_feedback", import_id)


def process_import(import_id: int) -> None:
    """Safe to call twice, or after a crash: a batch is saved together with the count of rows done."""
    running = FeedbackImport.objects.filter(status=Status.RUNNING).select_related("source__project")
    if not (job := take_lease(running, import_id, LEASE, attempts=F("attempts") + 1)):
        return
    try:
        if job.attempts > MOST_ATTEMPTS:
            raise Refusal("feedback.import_broke")
        with TemporaryFile() as spool:
            _load(job, spool)
    except Refusal as refusal:
        _end(job, masked_message(refusal.message, masker_for(job.project, Privacy())))
    except Exception as error:
        if is_outage(error):  # the lease lapses, and the tick offers it again
            raise
        logger.exception("Feedback import %s broke.", job.pk)
        _end(job, say("feedback.import_broke"))


def _is_resent(job: FeedbackImport) -> bool:
    """A file that was taken whole before has nothing new to say. A lone row may be someone changing their mind back."""
    taken = job.project.feedback_imports.filter(
        fingerprint=job.fingerprint, status=Status.FINISHED, rejected=0, total__gt=1
    )
    latest = taken.order_by("pk").last()
    return latest is not None and (latest.config.feedback, latest.config.zone) == (job.config.feedback, job.config.zone)


def _load(job: FeedbackImport, spool: IO[bytes]) -> None:
    settings = job.config.feedback
    columns = ColumnMap(settings)
    rows = spooling(columns.rows(stored_upload(job)), spool)
    surveyed = survey(_keeping_lease(job, map(columns.apply, rows)))
    surveyed.check(job.file_name, settings)
    job.notes = surveyed.notes(settings) if surveyed.rows else [say("feedback.no_rows")]
    job.held().update(total=surveyed.rows)

    reader = FeedbackReader(settings, job.config.zone, surveyed, masker_for(job.project, job.config.privacy))
    resent = _is_resent(job)
    for batch in in_batches(map(columns.apply, islice(spooled(spool), job.done, None))):
        if shutting_down.is_set():
            job.end_lease()
            return
        if not _save_batch(job, batch, reader, resent=resent):
            return
    if job.ignored and not job.rows:
        job.notes.append(say("feedback.all_ignored"))
    _end(job)


def _keeping_lease(job: FeedbackImport, rows: Iterator[MappedRow]) -> Iterator[MappedRow]:
    for count, row in enumerate(rows, 1):
        if count % 20_000 == 0:
            job.renew_lease(LEASE)
        yield row


def _save_batch(job: FeedbackImport, batch: Sequence[MappedRow], reader: FeedbackReader, *, resent: bool) -> bool:
    assert job.source is not None
    records, refused = {}, {}
    for place, mapped in enumerate(batch):
        try:
            if record := reader.read(mapped):
                records[place] = record
        except Refusal as refusal:
            if refusal.message.code == "masking.too_slow":  # no fault of the row's, and every row would wait as long
                raise
            refused[place] = refusal.message
    ignored = len(batch) - len(records) - len(refused)

    with transaction.atomic():
        if not job.renew_lease(LEASE, attempts=0):
            return False
        stored = events.store(job.source, list(records.values()), reader, resent=resent)
        places = list(records)
        refused |= {places[index]: reason for index, reason in stored.refused.items()}
        RejectedRow.objects.bulk_create(
            _set_aside(job, batch[place].row, refused[place], reader.mask) for place in sorted(refused)
        )
        counts = {**stored.counts, "done": len(batch), "rejected": len(refused), "ignored": ignored}
        totals = {name: getattr(job, name) + count for name, count in counts.items()}
        job.held().update(**totals)
    for name, total in totals.items():
        setattr(job, name, total)
    return True


def _set_aside(job: FeedbackImport, row: Row, reason: Message, mask: Masker) -> RejectedRow:
    values = {name: decode_if_json(value) for name, value in row.values.items()}
    return RejectedRow(
        feedback_import=job,
        file=mask(row.file),
        line=row.line,
        reason=masked_message(reason, mask),
        values=mask(values),
    )


def _end(job: FeedbackImport, problem: Message | None = None) -> None:
    if job.end_lease(status=Status.FAILED if problem else Status.FINISHED, problem=problem, notes=job.notes):
        job.path.unlink(missing_ok=True)
