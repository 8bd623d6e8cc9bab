"""Taking spans in, and counting those that are turned away. Spans wait in their table for ``assembly``."""

from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from evalhub.common.bulk import encoder_of, insert_rows
from evalhub.common.conflicts import lock_project, project_transaction
from evalhub.common.priority import short_batches
from evalhub.core.adapters.otlp.messages import KnownMessages
from evalhub.core.adapters.otlp.reading import read_span
from evalhub.core.adapters.otlp.spans import SentSpan, SpanRecord
from evalhub.core.adapters.otlp.wire import SpanBatch
from evalhub.core.messages import Message, UserError, message
from evalhub.core.privacy.masked_records import masked_span
from evalhub.core.privacy.masking import Masker
from evalhub.models import Project
from evalhub.models.spans import ErasedTrace, Rejection, Span
from evalhub.sdk.spans import MAX_SPANS, is_test_id

SHOWN_FOR = timedelta(days=7)


class _Row(NamedTuple):
    trace_id: str
    span_id: str
    is_root: bool
    waiting: bool
    record: str


def receive_spans(project: Project, export: SpanBatch) -> None:
    """Safe to call twice: the first copy of a span is kept."""
    for batch in short_batches(_rows(export.spans, project.masker)):
        _store(project, batch)
    if export.rejected:
        count_rejection(project, message("otlp.bad_id"), export.rejected)


def spans_of_test(project: Project, trace_id: str) -> list[SpanRecord] | None:
    """What an agent under test has sent so far. None if the project has no key with which it could send any."""
    if not (is_test_id(trace_id) and project.keys.exists()):
        return None
    return list(project.spans.filter(trace_id=trace_id).values_list("record", flat=True)[: MAX_SPANS + 1])


def erase_spans(project: Project, trace_ids: Iterable[str]) -> None:
    """Delete the spans of these traces, and take no trace with one of these ids again."""
    for batch in short_batches(trace_ids):
        with project_transaction(project.pk):
            erased = [ErasedTrace(project=project, trace_id=trace_id) for trace_id in batch]
            ErasedTrace.objects.bulk_create(erased, ignore_conflicts=True)
            project.spans.filter(trace_id__in=batch).delete()


def erased_among(project: Project, trace_ids: Collection[str]) -> set[str]:
    return set(project.erased_traces.filter(trace_id__in=trace_ids).values_list("trace_id", flat=True))


def _rows(spans: list[SentSpan], mask: Masker) -> Iterator[_Row]:
    # In one order, so that two deliveries of the same spans cannot deadlock.
    for trace_id, of_trace in groupby(sorted(spans, key=attrgetter("trace_id", "span_id")), attrgetter("trace_id")):
        waiting = not is_test_id(trace_id)  # a test's spans never become live traffic
        known = KnownMessages()
        for span in of_trace:
            with known.in_use():
                record = _safe_record(span, mask)
            yield _Row(trace_id, span.span_id, not span.parent_id, waiting, encoder_of(Span, "record")(record))


@transaction.atomic
def _store(project: Project, rows: list[_Row]) -> None:
    lock_project(project.pk)  # or an erasure could pass between the question and the insert
    erased = erased_among(project, {row.trace_id for row in rows})
    kept = [row for row in rows if row.trace_id not in erased]
    insert_rows(Span(project=project), _Row._fields, kept, skip_repeats=True)
    if erased:
        count_rejection(project, message("otlp.erased"), len(rows) - len(kept))


def _safe_record(span: SentSpan, mask: Masker) -> SpanRecord:
    record = read_span(span)
    try:
        return masked_span(record, mask)
    except UserError:  # a project's pattern ran out of time, and what cannot be masked is not kept
        shell = record.model_dump(include={"span_id", "parent_id", "kind", "start", "end"})
        return SpanRecord(**shell, error=record.error and "failed", damaged=True)


def count_rejection(project: Project, reason: Message, count: int, unit: str = Rejection.Unit.SPANS) -> None:
    """The reason must quote nothing that was sent, since that is not masked."""
    today = timezone.localdate(timezone=project.config.zone)
    row, _ = project.rejections.get_or_create(day=today, code=reason.code, defaults={"reason": reason, "unit": unit})
    project.rejections.filter(pk=row.pk).update(count=F("count") + count)


def recent_rejections(project: Project) -> QuerySet[Rejection]:
    today = timezone.localdate(timezone=project.config.zone)
    return project.rejections.filter(day__gt=today - SHOWN_FOR).order_by("-day", "code")
