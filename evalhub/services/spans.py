"""Taking spans in. They wait in their table for ``assembly``."""

from django.utils import timezone

from evalhub.formats.masked_records import masked_span
from evalhub.formats.masking import Masker
from evalhub.formats.messages import Refusal, say
from evalhub.formats.otlp.dialects import read_span
from evalhub.formats.otlp.spans import SentSpan, SpanRecord
from evalhub.formats.otlp.wire import SpanBatch
from evalhub.models import Project
from evalhub.models.spans import Span
from evalhub.services.batches import in_batches
from evalhub.services.bulk import insert_many
from evalhub.services.masking import masker_for
from evalhub.services.rejections import count_rejection


def receive_spans(project: Project, export: SpanBatch) -> None:
    """Safe to deliver twice: the first copy of a span stands."""
    mask = masker_for(project)
    # In one order, so that two deliveries of the same spans cannot deadlock.
    for batch in in_batches(sorted(export.spans, key=lambda span: (span.trace_id, span.span_id))):
        now = timezone.now()
        rows = [
            Span(
                project_id=project.pk,
                trace_id=span.trace_id,
                span_id=span.span_id,
                is_root=not span.parent_id,
                received_at=now,
                record=_safe_record(span, mask),
            )
            for span in batch
        ]
        insert_many(rows, unique=["project", "trace_id", "span_id"])
    if export.rejected:
        count_rejection(project, say("otlp.bad_id"), export.rejected)


def _safe_record(span: SentSpan, mask: Masker) -> SpanRecord:
    record = read_span(span)
    try:
        return masked_span(record, mask)
    except Refusal:  # a project's pattern ran out of time, and what cannot be masked is not kept
        shell = record.model_dump(include={"span_id", "parent_id", "kind", "start", "end"})
        return SpanRecord(**shell, error=record.error and "failed", damaged=True)
