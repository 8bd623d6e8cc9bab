"""Storing feedback. An event is unique on its id, whatever day it arrives."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from evalhub.formats.blanks import BLANK
from evalhub.formats.feedback.actions import absorb
from evalhub.formats.feedback.reading import FeedbackReader
from evalhub.formats.feedback.record import FeedbackRecord, Signals, signals_of
from evalhub.formats.feedback_settings import FeedbackSettings
from evalhub.formats.messages import Message, Refusal
from evalhub.models import Project, Trace
from evalhub.services.bulk import insert_many, update_many
from evalhub.services.masking import masker_for
from evalhub.services.projects import lock_project
from feedback import drafts
from feedback.models import Draft, FeedbackEvent, Source
from feedback.traced import filled_from, traces_named

_CHANGING = ["record", "case", "awaited_trace", "occurred_at", "flagged", *Signals._fields]


class Stored(NamedTuple):
    counts: Counter[str]  # new, duplicates, flagged and cases_created
    refused: dict[int, Message]  # by place in the batch


def store(source: Source, rows: Sequence[FeedbackRecord], reader: FeedbackReader, *, resent: bool) -> Stored:
    """One batch, inside the caller's transaction. Whatever EvalHub exported is taken back, with or without a query."""
    settings, mask = reader.settings, reader.mask
    project, counts, refused = source.project, Counter[str](), {}
    lock_project(project.pk)
    before = {event.outside_id: event for event in project.feedback_events.filter(outside_id__in={r.id for r in rows})}
    records = {outside_id: event.record for outside_id, event in before.items() if not event.blanked}
    cases = drafts.cases_named(project, {row.case_id for row in rows if not row.query})
    for place, row in enumerate(rows):
        # An old file must neither undo a correction nor bring erased words back.
        if row.id in before and (resent or before[row.id].blanked):
            counts["duplicates"] += 1
            continue
        try:
            is_linked = row.trace_id or row.actions or row.id in records or row.case_id in cases
            if not (row.query or is_linked or reader.survey.is_export):
                raise Refusal("feedback.no_query")
            records[row.id], is_new = absorb(records.get(row.id), row, settings)
            counts["new" if is_new else "duplicates"] += 1
        except Refusal as refusal:
            refused[place] = refusal.message

    traces = traces_named(project, {r.trace_id for r in records.values() if r.trace_id and not (r.query and r.answer)})
    now, events = timezone.now(), []
    for record in records.values():
        trace = traces.get(record.trace_id)
        event = _event(source, filled_from(trace, record, mask) if trace else record, settings, now)
        event.awaited_trace = "" if trace or record.query else record.trace_id
        events.append(event)
    counts.update(_save(project, events, before))
    return Stored(counts, refused)


def link_late_traces() -> None:
    """Feedback often arrives before the trace that holds its question."""
    arrived = Trace.objects.filter(project=OuterRef("project"), outside_id=OuterRef("awaited_trace"), blanked=False)
    ready = FeedbackEvent.objects.exclude(awaited_trace="").filter(Exists(arrived), blanked=False)
    for project in Project.objects.filter(pk__in=set(ready.values_list("project", flat=True))):
        with suppress(Refusal), transaction.atomic():  # one project's slow pattern must not hold up the others
            lock_project(project.pk)
            events, mask = list(ready.filter(project=project)[:1000]), masker_for(project)
            traces = traces_named(project, {event.awaited_trace for event in events})
            for event in events:
                event.record, event.awaited_trace = filled_from(traces[event.awaited_trace], event.record, mask), ""
            drafts.attach(project, events)
            update_many(events, ["record", "awaited_trace", "case"])
            drafts.recount({event.case_id for event in events if event.case_id and event.flagged})


def _event(source: Source, record: FeedbackRecord, settings: FeedbackSettings, now: datetime) -> FeedbackEvent:
    signals = signals_of(record, settings)
    return FeedbackEvent(
        project_id=source.project_id,
        source_id=source.pk,
        outside_id=record.id,
        record=record,
        occurred_at=record.timestamp or now,
        flagged=any(signals),
        blanked=record.comment == BLANK,  # it has come back from an export
        **signals._asdict(),
    )


def _save(project: Project, events: list[FeedbackEvent], before: dict[str, FeedbackEvent]) -> dict[str, int]:
    """A resent event is left alone, so it neither renews its draft nor brings back one that has left the queue."""
    changed, unplaced, recounted, flagged = [], [], set(), 0
    for event in events:
        old = before.get(event.outside_id)
        if old and (old.record, old.signals) == (event.record, event.signals):
            continue
        changed.append(event)
        flagged += event.flagged and not (old and old.flagged)
        if old:
            event.case_id, event.occurred_at = old.case_id, event.record.timestamp or old.occurred_at
        if old is None or _placed_by(old) != _placed_by(event):
            unplaced.append(event)
            recounted |= {old.case_id} if old and old.flagged and old.case_id else set()

    drafted = drafts.attach(project, unplaced)
    insert_many(changed, unique=["project", "outside_id"], update=_CHANGING)
    drafts.recount(recounted | {event.case_id for event in unplaced if event.flagged and event.case_id})
    if recounted:  # a correction may have taken a draft's only complaint away
        drafts.untouched(Draft.objects.filter(pk__in=recounted, complaints=0)).delete()
    return {"flagged": flagged, "cases_created": drafted}


def _placed_by(event: FeedbackEvent) -> tuple[bool, str, str]:
    return event.flagged, event.record.case_id, event.record.question_key
