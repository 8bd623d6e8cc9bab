"""Finding a person's data: rows with their user_id, rows linked to those, and cases made from either."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Func, Min, TextField
from django.db.models.functions import Cast

from evalhub.common.bulk import in_batches
from evalhub.core.json_text import as_text
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.privacy.masking import Privacy
from evalhub.models import Case, CaseSource, CaseVersion, Project, Result
from feedback.models import FeedbackEvent, RejectedRow
from feedback.parsing.record import FeedbackRecord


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
class PersonalData:
    """Primary keys. Linked rows do not have the person's user_id, and are found only through the rows that do."""

    names: set[str] = field(default_factory=set)  # the searched ids that were found
    own_trace_ids: set[str] = field(default_factory=set)  # as the agent named them
    trace_ids: set[str] = field(default_factory=set)  # with those that their feedback is about
    traces: set[int] = field(default_factory=set)
    linked_traces: set[int] = field(default_factory=set)
    events: set[int] = field(default_factory=set)
    linked_events: set[int] = field(default_factory=set)
    versions: dict[int, str] = field(default_factory=dict)  # with the case_id of each
    sources: set[int] = field(default_factory=set)
    inherited: list[CaseSource] = field(default_factory=list)  # new sources, for cases that others also said
    rejected_rows: set[int] = field(default_factory=set)


def stored_forms(project: Project, user_id: str) -> set[str]:
    """An e-mail address or a phone number is stored as its token, and any id as a pseudonym once its text expires."""
    mask, plain = project.masker, project.masker_with(Privacy())  # the project may not always have had patterns
    tokens = {mask(user_id), plain(user_id), plain(user_id, "phone")}  # nor always the same region
    forms = {user_id, user_id[:MAX_ID_LENGTH], *(token[:MAX_ID_LENGTH] for token in tokens), *tokens}
    return forms | {mask.pseudonym(form) for form in forms}


def users_in_spans(project: Project, names: set[str]) -> dict[str, str]:
    """The user of each trace that is still in spans."""
    spans = project.spans.annotate(user=Stated("record", "user_id")).filter(user__in=names)
    return dict(spans.values_list("trace_id", "user"))


def personal_data_of(project: Project, names: set[str]) -> PersonalData:
    spanned = users_in_spans(project, names)
    found = PersonalData(names=set(spanned.values()), own_trace_ids=set(spanned))
    events = project.feedback_events.annotate(user=Stated("record", "user_id"), about=Stated("record", "trace_id"))
    for pk, name, trace_id in project.traces.filter(user_id__in=names).values_list("pk", "user_id", "external_id"):
        found.traces.add(pk)
        found.names.add(name)
        found.own_trace_ids.add(trace_id)
    for pk, name, trace_id in events.filter(user__in=names).values_list("pk", "user", "about"):
        found.events.add(pk)
        found.names.add(name)
        found.trace_ids.add(trace_id or "")
    found.events.update(_once_theirs(project, names))
    found.own_trace_ids -= {""}
    found.trace_ids = (found.trace_ids | found.own_trace_ids) - {""}

    if found.trace_ids:
        about = events.filter(erased=False).values_list("pk", "about").iterator()
        found.linked_events = {pk for pk, trace_id in about if trace_id in found.trace_ids} - found.events
    for batch in in_batches(found.trace_ids):
        nameless = project.traces.filter(external_id__in=batch, user_id="", erased=False)
        found.linked_traces.update(nameless.values_list("pk", flat=True))
    _find_cases(project, names, found)
    _find_rejected_rows(project, names, found)
    return found


def _once_theirs(project: Project, names: set[str]) -> Iterator[int]:
    """Feedback that a correction gave to another user still holds the earlier row, for an undo."""
    events = project.feedback_events.alias(rows=Cast("revisions", TextField())).filter(rows__contains='"user_id"')
    for pk, revisions in events.values_list("pk", "revisions").iterator():
        if any(revision.record and revision.record.user_id in names for revision in revisions or ()):
            yield pk


def sources_among(project: Project, trace_pks: Collection[int]) -> Iterator[CaseSource]:
    """For each case that first came in with one of these traces, and asks what it asks. They are not saved."""
    mask = project.masker
    for batch in in_batches(trace_pks, 200):
        results = Result.objects.filter(trace__in=batch, trace__erased=False, version__isnull=False)
        same_case = Result.objects.filter(version__case__in=results.values("version__case"), trace__isnull=False)
        firsts = same_case.values("version__case", "version__question_key").annotate(first=Min("pk")).values("first")
        brought = results.filter(pk__in=firsts, version__case__origin=Case.Origin.WRITTEN, version__sources=None)
        for result in brought.select_related("trace", "version__case").iterator(20):
            if result.version and result.trace_record.question == result.version.input != ERASED:
                yield CaseSource.of(result.version, result.trace_record, mask)


def _find_cases(project: Project, names: set[str], found: PersonalData) -> None:
    readable = CaseVersion.objects.filter(case__project=project).exclude(input=ERASED)
    labelled = readable.annotate(user=Stated("record", "metadata.user_id")).filter(user__in=names)
    found.names.update(labelled.values_list("user", flat=True))
    made: list[CaseVersion] = [*labelled.select_related("case")]
    made += [source.version for source in sources_among(project, found.traces | found.linked_traces)]
    for source in _recorded_sources(project, names, found):
        found.sources.add(source.pk)
        found.names.add(source.user)
        if other := _said_by_another(source.version, found.events | found.linked_events):
            found.inherited.append(CaseSource.of(source.version, other, project.masker))
        else:
            made.append(source.version)

    for version in made:
        # A draft that a person reworded may still hold the words. Any other case id may be reused for a new question.
        edits = readable.filter(case=version.case_id)
        edits = edits.filter(input=version.input) if version.case.origin == Case.Origin.WRITTEN else edits
        found.versions |= dict.fromkeys(edits.values_list("pk", flat=True), version.case.case_id)


def _recorded_sources(project: Project, names: set[str], found: PersonalData) -> Iterator[CaseSource]:
    sources = CaseSource.objects.filter(version__case__project=project)
    theirs = [
        pk
        for pk, user, trace_id in sources.values_list("pk", "user", "trace_id").iterator()
        if user in names or trace_id in (found.own_trace_ids if user else found.trace_ids)
    ]
    for batch in in_batches(theirs):
        yield from sources.filter(pk__in=batch).select_related("version__case")


def _said_by_another(draft: CaseVersion, own_events: set[int]) -> FeedbackRecord | None:
    """Someone else's feedback that has all that the draft holds, word for word."""
    if draft.case.origin == Case.Origin.WRITTEN:
        return None
    case = draft.record
    if case.tool_replies or case.user_scenario:  # feedback holds neither, so they are this person's alone
        return None
    held = case.input, case.history, case.context, case.expected_keywords
    events = FeedbackEvent.objects.filter(case=draft.case_id, erased=False).values_list("pk", "record").iterator()
    return next(
        (e for pk, e in events if pk not in own_events and (e.query, e.history, e.context, e.keywords) == held), None
    )


def _find_rejected_rows(project: Project, names: set[str], found: PersonalData) -> None:
    """These could not be read, so an id in any cell counts."""
    named = re.compile(rf"(?<![0-9A-Za-z])(?:{'|'.join(map(re.escape, names))})(?![0-9A-Za-z])")
    for pk, values in (
        RejectedRow.objects.filter(feedback_import__project=project).values_list("pk", "values").iterator()
    ):
        cells = [as_text(cell) for cell in values.values()]
        mentioned = {name for cell in cells for name in named.findall(cell)}
        if mentioned or not found.trace_ids.isdisjoint(cells):
            found.rejected_rows.add(pk)
            found.names |= mentioned
