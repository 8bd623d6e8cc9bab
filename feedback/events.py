"""Storing feedback, and taking an import back. An event is stored once, however often and from wherever it comes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from evalhub.common.bulk import insert_many, update_many
from evalhub.common.conflicts import lock_project
from evalhub.common.priority import short_batches
from evalhub.core.config.feedback import FeedbackSettings
from evalhub.core.messages import Message, UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.privacy.masking import Masker
from evalhub.models import Project
from feedback import drafts
from feedback.models import Draft, FeedbackEvent, FeedbackImport, Source
from feedback.parsing.identity import FeedbackRow, Matcher, content_key
from feedback.parsing.reading import FeedbackReader
from feedback.parsing.record import Signals, signals_of
from feedback.parsing.revisions import History, Importer
from feedback.sources import config_for
from feedback.traced import filled_from, has_arrived, traces_named

LARGE_GROUP = 20  # events under one content key. So many are read once for an import, and not for each batch
_CHANGING = [
    *("source", "content_key", "record", "revisions", "case", "awaited_trace", "occurred_at", "flagged"),
    *Signals._fields,
]


class Stored(NamedTuple):
    counts: Counter[str]  # new, duplicates, outdated, flagged and cases_created
    refused: dict[int, Message]  # by place in the batch


class Update(NamedTuple):
    """What an event is to become."""

    history: History
    source_id: int
    settings: FeedbackSettings


class Intake:
    """Finds the event of each row of one import, and adds the row to it."""

    def __init__(self, source: Source, reader: FeedbackReader, importer: Importer) -> None:
        self.source, self.reader, self.importer = source, reader, importer
        self.matchers: dict[str, Matcher] = {}  # by content key
        self.stored: dict[str, FeedbackEvent] = {}  # these two by id, for one batch
        self.histories: dict[str, History] = {}

    def store(self, rows: Sequence[FeedbackRow]) -> Stored:
        """One batch, inside the caller's transaction."""
        project, counts, refused = self.source.project, Counter[str](), {}
        lock_project(project.pk)
        self._load(rows)
        cases = drafts.cases_named(project, {row.record.case_id for row in rows if not row.record.query})
        for place, row in enumerate(rows):
            try:
                counts.update(self._add(self._with_event_id(row), names_a_case=row.record.case_id in cases))
            except UserError as error:
                refused[place] = error.message
        sources = {event_id: event.source_id for event_id, event in self.stored.items()}
        updates = {
            event_id: Update(history, sources.get(event_id, self.source.pk), self.importer.settings)
            for event_id, history in self.histories.items()
        }
        counts.update(_save(project, updates, self.stored, self.reader.mask))
        return Stored(counts, refused)

    def _load(self, rows: Sequence[FeedbackRow]) -> None:
        events = self.source.project.feedback_events
        ids = {row.record.id for row in rows} | {row.content_id for row in rows if row.content_id}
        self.stored, self.histories = {event.external_id: event for event in events.filter(external_id__in=ids)}, {}
        self.matchers = {key: matcher for key, matcher in self.matchers.items() if len(matcher) >= LARGE_GROUP}
        named = [self._named_by(row) for row in rows]
        keys = {key for row, event_id in zip(rows, named, strict=True) if not event_id for key in row.keys}
        for event in events.filter(content_key__in=keys - self.matchers.keys()).iterator():
            matcher, history = self._matcher(event.content_key), event.history
            if history.was_in(self.importer.id):
                matcher.take(event.external_id, event.record)
            else:
                records = [record for record, _ in history.versions]
                matcher.offer(event.external_id, event.source_id, records, erased=event.erased)
            if len(matcher) < LARGE_GROUP:
                self.stored.setdefault(event.external_id, event)
        for event in (self.stored[event_id] for event_id in named if event_id):  # before any is matched by content
            if event.content_key in self.matchers:
                self.matchers[event.content_key].take(event.external_id, event.record)

    def _matcher(self, key: str) -> Matcher:
        if key not in self.matchers:
            self.matchers[key] = Matcher(self.importer.compare, self.source.pk)
        return self.matchers[key]

    def _named_by(self, row: FeedbackRow) -> str | None:
        """A row number names an event only if the rest of the row agrees."""
        record = row.record
        known = self.histories.get(record.id) or self.stored.get(record.id)
        if known and known.record:
            is_row_number = row.content_id not in ("", record.id) and not record.actions
            if not (is_row_number and self.importer.compare.is_another(known.record, record, by_row_number=True)):
                return record.id
        return row.content_id if row.content_id in self.histories or row.content_id in self.stored else None

    def _with_event_id(self, row: FeedbackRow) -> FeedbackRow:
        if row.record.actions:
            return row
        if event_id := self._named_by(row):
            return row.with_id(event_id)
        for matcher in filter(None, map(self.matchers.get, row.keys)):
            if (event_id := matcher.find(row)) and self._exists(event_id):
                matcher.take(event_id, row.record)
                return row.with_id(event_id)
        is_taken = row.record.id in self.histories or row.record.id in self.stored
        row = row.with_id(row.content_id) if is_taken else row
        if row.content_id and row.record.user_id:
            self._matcher(row.keys[0]).take(row.record.id, row.record)
        return row

    def _exists(self, event_id: str) -> bool:
        if event_id not in self.stored and event_id not in self.histories:
            found = self.source.project.feedback_events.filter(external_id=event_id)
            self.stored |= {event.external_id: event for event in found}
        return event_id in self.stored or event_id in self.histories

    def _add(self, row: FeedbackRow, *, names_a_case: bool) -> list[str]:
        """Returns the counts that the row adds to. Whatever EvalHub exported is taken back, even with no question."""
        record, stored = row.record, self.stored.get(row.record.id)
        if stored and stored.erased:  # no file restores erased text
            return ["duplicates"]
        history = self.histories.get(record.id) or (stored.history if stored else History())
        is_linked = record.trace_id or record.actions or history.record or names_a_case
        if not (record.query or is_linked or self.reader.survey.is_export):
            raise UserError("feedback.no_query")
        outcome = history.add(row, self.importer)
        self.histories[record.id] = history
        return {"new": ["new"], "duplicate": ["duplicates"], "outdated": ["duplicates", "outdated"]}[outcome]


def touched_by(job: FeedbackImport) -> list[int]:
    """The keys of the events that may hold one of its rows. Erased ones stay, or the file could bring them back."""
    events = job.project.feedback_events.alias(text=Cast("revisions", TextField()))
    named = events.filter(erased=False, text__regex=rf'"imports":\[(\d+,)*{job.pk}[,\]]')
    return list(named.values_list("pk", flat=True))


def undo_events(job: FeedbackImport, event_pks: Iterable[int]) -> None:
    """One batch, inside the caller's transaction. Each event becomes what the other imports alone would have made."""
    project = job.project
    lock_project(project.pk)
    stored = {event.external_id: event for event in FeedbackEvent.objects.filter(pk__in=event_pks, erased=False)}

    @cache
    def reading(import_id: int, source_id: int) -> tuple[int, FeedbackSettings]:
        if other := project.feedback_imports.filter(pk=import_id).first():
            return other.source_id or source_id, other.config.feedback
        return source_id, config_for(project.feedback_sources.get(pk=source_id)).feedback

    updates, gone = {}, []
    for event_id, event in stored.items():
        history = event.history
        history.remove(job.pk)
        if not history.versions:
            gone.append(event)
            continue
        imports = [pk for _, pks in history.versions for pk in pks]
        (source_id, _), (_, settings) = reading(min(imports), event.source_id), reading(max(imports), event.source_id)
        history.rebuild(settings)
        updates[event_id] = Update(history, source_id, settings)
    FeedbackEvent.objects.filter(pk__in=[event.pk for event in gone]).delete()
    _save(project, updates, stored, project.masker)
    _recount_losers({event.case_id for event in gone if event.flagged and event.case_id})


def link_late_traces() -> None:
    """Feedback often arrives before the trace that holds its question."""
    ready = FeedbackEvent.objects.exclude(awaited_trace="").filter(has_arrived(), erased=False)
    for project in Project.objects.filter(pk__in=set(ready.values_list("project", flat=True))):
        with suppress(UserError):  # one project's slow pattern must not delay the others
            for batch in short_batches(list(ready.filter(project=project).values_list("pk", flat=True)[:1000])):
                _link(project, ready.filter(pk__in=batch))


@transaction.atomic
def _link(project: Project, ready: QuerySet[FeedbackEvent]) -> None:
    lock_project(project.pk)
    events, mask = list(ready), project.masker
    traces = traces_named(project, {event.awaited_trace for event in events})
    for event in events:
        history = event.history
        event.record, event.awaited_trace = filled_from(traces[event.awaited_trace], event.record, mask), ""
        event.revisions = history.revisions(event.record)
    drafts.attach(project, events)
    update_many(events, ["record", "revisions", "awaited_trace", "case"])
    drafts.recount({event.case_id for event in events if event.case_id and event.flagged})


def _events(project: Project, updates: dict[str, Update], mask: Masker) -> Iterable[FeedbackEvent]:
    records = {event_id: update.history.record for event_id, update in updates.items() if update.history.record}
    traces = traces_named(project, {r.trace_id for r in records.values() if r.trace_id and not (r.query and r.answer)})
    now = timezone.now()
    for event_id, said in records.items():
        (history, source_id, settings), trace = updates[event_id], traces.get(said.trace_id)
        record = filled_from(trace, said, mask) if trace else said
        signals = signals_of(record, settings)
        yield FeedbackEvent(
            project_id=project.pk,
            source_id=source_id,
            external_id=event_id,
            content_key=content_key(record.timestamp, record.trace_id, record.query),
            record=record,
            revisions=history.revisions(record),
            awaited_trace="" if trace or record.query else record.trace_id,
            occurred_at=record.timestamp or now,
            flagged=any(signals),
            erased=record.comment == ERASED,  # it has come back from an export
            **signals._asdict(),
        )


def _save(
    project: Project, updates: dict[str, Update], before: dict[str, FeedbackEvent], mask: Masker
) -> dict[str, int]:
    """A resent event keeps its place, so it neither renews its draft nor brings back one that has left the queue."""
    events, unplaced, losers, flagged = list(_events(project, updates, mask)), [], set(), 0
    for event in events:
        old = before.get(event.external_id)
        flagged += event.flagged and not (old and old.flagged)
        if old:
            event.case_id, event.occurred_at = old.case_id, event.record.timestamp or old.occurred_at
        if old is None or _placed_by(old) != _placed_by(event):
            unplaced.append(event)
            losers |= {old.case_id} if old and old.flagged and old.case_id else set()

    drafted = drafts.attach(project, unplaced)
    insert_many(events, unique=["project", "external_id"], update=_CHANGING)
    drafts.recount({event.case_id for event in unplaced if event.flagged and event.case_id})
    _recount_losers(losers)
    return {"flagged": flagged, "cases_created": drafted}


def _recount_losers(case_pks: set[int]) -> None:
    """A correction or an undo may have taken a draft's only complaint away."""
    if case_pks:
        drafts.recount(case_pks)
        drafts.untouched(Draft.objects.filter(pk__in=case_pks, complaints=0)).delete()


def _placed_by(event: FeedbackEvent) -> tuple[bool, str, str]:
    return event.flagged, event.record.case_id, event.record.question_key
