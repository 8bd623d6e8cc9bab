"""Where a person's words are: in what bears their user_id, in what is linked to that, and in cases made from either."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Func, Min, TextField

from evalhub.formats.blanks import BLANK
from evalhub.formats.jsontext import as_text
from evalhub.formats.limits import MAX_ID_LENGTH
from evalhub.formats.masking import Masker, Privacy
from evalhub.models import Case, CaseVersion, Project, Result, Trace
from evalhub.services.batches import in_batches
from evalhub.services.masking import masker_for
from feedback.models import FeedbackEvent, RejectedRow
from feedback.traced import question_of


class Stated(Func):
    """A text in a stored record, read by the database, so that a search need not load every record."""

    output_field = TextField()

    def __init__(self, column: str, path: str) -> None:
        super().__init__(column, dotted=path, listed=path.replace(".", ","))

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="CAST(JSON_EXTRACT(%(expressions)s, '$.%(dotted)s') AS TEXT)")

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="(%(expressions)s::json #>> '{%(listed)s}')")


@dataclass
class Footprint:
    """Primary keys. What is linked bears no user_id of theirs, and can be found only through what does."""

    trace_ids: set[str] = field(default_factory=set)  # as the agent named them
    traces: set[int] = field(default_factory=set)
    linked_traces: set[int] = field(default_factory=set)
    events: set[int] = field(default_factory=set)
    linked_events: set[int] = field(default_factory=set)
    versions: dict[int, str] = field(default_factory=dict)  # with the case_id of each
    rejected_rows: set[int] = field(default_factory=set)


def stored_forms(project: Project, user_ids: Collection[str]) -> set[str]:
    """Live traces and feedback keep an e-mail address or a phone number only as its token."""
    forms = {*user_ids, *(mask(user_id) for mask in _masks(project) for user_id in user_ids)}
    return forms | {form[:MAX_ID_LENGTH] for form in forms}


def spanned_by(project: Project, names: set[str]) -> set[str]:
    spans = project.spans.alias(user=Stated("record", "user_id")).filter(user__in=names)
    return set(spans.values_list("trace_id", flat=True))


def footprint_of(project: Project, names: set[str]) -> Footprint:
    found = Footprint(trace_ids=spanned_by(project, names))
    events = project.feedback_events.filter(blanked=False)
    events = events.annotate(user=Stated("record", "user_id"), about=Stated("record", "trace_id"))
    traces = dict(project.traces.filter(user_id__in=names).values_list("pk", "outside_id"))
    own_events = dict(events.filter(user__in=names).values_list("pk", "about"))
    found.traces, found.events = set(traces), set(own_events)
    found.trace_ids |= {trace_id for trace_id in [*traces.values(), *own_events.values()] if trace_id}

    if found.trace_ids:
        about = events.values_list("pk", "about").iterator()
        found.linked_events = {pk for pk, trace_id in about if trace_id in found.trace_ids} - found.events
    for batch in in_batches(found.trace_ids):
        nameless = project.traces.filter(outside_id__in=batch, user_id="", blanked=False)
        found.linked_traces.update(nameless.values_list("pk", flat=True))
    found.versions = _versions(project, names, found)
    found.rejected_rows = set(_rejected_rows(project, names, found.trace_ids))
    return found


def _versions(project: Project, names: set[str], found: Footprint) -> dict[int, str]:
    traces, events = found.traces | found.linked_traces, found.events | found.linked_events
    readable = CaseVersion.objects.filter(case__project=project).exclude(input=BLANK)
    labelled = readable.alias(user=Stated("record", "metadata.user_id")).filter(user__in=names)
    sources = [*labelled.select_related("case"), *_brought_by(traces)]
    questions = {*_questions(project, traces, events), *(version.question_key for version in sources)}
    for batch in in_batches(questions):
        drafted = readable.filter(question_key__in=batch, author=None).exclude(case__origin=Case.Origin.WRITTEN)
        sources += [version for version in drafted.select_related("case") if not _is_shared(version, events)]

    versions: dict[int, str] = {}
    for source in sources:
        # A draft that a person reworded may still hold the words. Any other case id may be reused for a new question.
        edits = readable.filter(case=source.case_id)
        edits = edits.filter(input=source.input) if source.case.origin == Case.Origin.WRITTEN else edits
        versions |= dict.fromkeys(edits.values_list("pk", flat=True), source.case.case_id)
    return versions


def _brought_by(traces: set[int]) -> Iterator[CaseVersion]:
    """Cases that first came in with one of these traces, and ask what it asks."""
    for batch in in_batches(traces, 200):
        results = Result.objects.filter(trace__in=batch, version__isnull=False)
        same_case = Result.objects.filter(version__case__in=results.values("version__case"), trace__isnull=False)
        firsts = same_case.values("version__case", "version__question_key").annotate(first=Min("pk")).values("first")
        for result in results.filter(pk__in=firsts).select_related("trace", "version__case").iterator(20):
            if result.version and result.trace_record.question == result.version.input != BLANK:
                yield result.version


def _questions(project: Project, traces: set[int], events: set[int]) -> Iterator[str]:
    masks = _masks(project)
    for batch in in_batches(traces):
        for record in Trace.objects.filter(pk__in=batch).values_list("record", flat=True).iterator(20):
            yield from (question_of(record, mask).question_key for mask in masks)
    for batch in in_batches(events):
        for feedback in FeedbackEvent.objects.filter(pk__in=batch).values_list("record", flat=True):
            yield feedback.question_key


def _is_shared(draft: CaseVersion, own_events: set[int]) -> bool:
    """Someone else said all that it holds, word for word."""
    case = draft.record
    held = case.input, case.history, case.context, case.expected_keywords
    events = FeedbackEvent.objects.filter(case=draft.case_id, blanked=False).values_list("pk", "record").iterator()
    return any(pk not in own_events and (e.query, e.history, e.context, e.keywords) == held for pk, e in events)


def _rejected_rows(project: Project, names: set[str], trace_ids: set[str]) -> Iterator[int]:
    """These could not be read, so an id in any cell counts."""
    named = re.compile(rf"(?<![0-9A-Za-z])(?:{'|'.join(map(re.escape, names))})(?![0-9A-Za-z])")
    for pk, values in (
        RejectedRow.objects.filter(feedback_import__project=project).values_list("pk", "values").iterator()
    ):
        if any(named.search(cell) or cell in trace_ids for cell in map(as_text, values.values())):
            yield pk


def _masks(project: Project) -> list[Masker]:
    """The second is for what was stored before the project had patterns of its own."""
    return [masker_for(project), masker_for(project, Privacy())]
