"""Feedback finds its case, or makes a draft. Repeats of one question share it."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from evalhub.cases.cases import save_cases
from evalhub.common.bulk import in_batches, insert_many
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.trace import TraceRecord
from evalhub.models import Case, CaseSource, CaseVersion, Project
from feedback.models import Draft, FeedbackEvent
from feedback.parsing.record import FeedbackRecord
from feedback.traced import replies_of, traces_named

PATIENCE = timedelta(days=14)
_PREFERRED: list[str] = [Case.Status.ACTIVE, Case.Status.DRAFT, Case.Status.RETIRED, Case.Status.REJECTED]


def queue(project: Project) -> QuerySet[Draft]:
    return Draft.objects.filter(case__project=project, case__status=Case.Status.DRAFT)


def with_text(pks: Collection[int]) -> set[int]:
    """Those of these drafts that have been neither erased nor deleted."""
    unerased = Draft.objects.exclude(case__current__input=ERASED).values_list("pk", flat=True)
    return {pk for batch in in_batches(pks) for pk in unerased.filter(pk__in=batch)}


def cases_named(project: Project, case_ids: Collection[str]) -> dict[str, int]:
    cases = project.cases.filter(case_id__in=case_ids, current__isnull=False).exclude(current__input=ERASED)
    return {name: merged or pk for name, pk, merged in cases.values_list("case_id", "pk", "draft__merged_into")}


def cases_with_question(project: Project, question_keys: Collection[str]) -> dict[str, int]:
    """A draft that was reworded or merged still answers to the question that it came from."""
    # The project is checked here, not in SQL, where SQLite would start from it and read all of its cases.
    versions = CaseVersion.objects.filter(question_key__in=question_keys).filter(
        Q(case__current=F("pk")) | ~Q(case__origin=Case.Origin.WRITTEN)
    )
    found = versions.values_list("case__status", "case", "case__draft__merged_into", "question_key", "case__project")
    ranked = sorted(found, key=lambda row: (_PREFERRED.index(row[0]), row[1]), reverse=True)
    return {key: merged or pk for _, pk, merged, key, owner in ranked if owner == project.pk}


def attach(project: Project, events: Sequence[FeedbackEvent]) -> int:
    """Point each event at its case, drafting one for a flagged question that has none. Returns how many it drafted."""
    named = cases_named(project, {event.record.case_id for event in events} - {""})
    keys = [event.record.question_key for event in events]
    asking = cases_with_question(project, set(keys) - {""})
    wanted: dict[str, tuple[CaseRecord, FeedbackRecord]] = {}
    for event, key in zip(events, keys, strict=True):
        record = event.record
        if event.flagged and key and key not in asking and key not in wanted and record.case_id not in named:
            case = CaseRecord(
                case_id=f"fb-{key[:12]}",
                input=record.query,
                history=record.history,
                context=record.context,
                expected_keywords=record.keywords,
            )
            wanted[key] = case, record
    drafted = add_drafts(project, _with_tool_replies(project, wanted.values()), Case.Origin.FEEDBACK)
    asking |= {key: drafted[case.case_id] for key, (case, _) in wanted.items()}
    for event, key in zip(events, keys, strict=True):
        event.case_id = named.get(event.record.case_id) or asking.get(key)
    return len(wanted)


def _with_tool_replies(
    project: Project, wanted: Collection[tuple[CaseRecord, FeedbackRecord]]
) -> list[tuple[CaseRecord, FeedbackRecord]]:
    """Where the feedback's trace is known, running the case must not run tools on that user's data."""
    traces, mask = traces_named(project, {record.trace_id for _, record in wanted} - {""}), project.masker
    replies = {trace_id: replies_of(trace, mask) for trace_id, trace in traces.items()}
    return [(case.model_copy(update={"tool_replies": replies.get(each.trace_id)}), each) for case, each in wanted]


def add_drafts(
    project: Project, wanted: Sequence[tuple[CaseRecord, FeedbackRecord | TraceRecord]], origin: Case.Origin
) -> dict[str, int]:
    """Each case comes with its source. An id is made from its question, so a taken id is that question's case."""
    sources, mask = {case.case_id: source for case, source in wanted}, project.masker
    taken = cases_named(project, sources)
    as_draft = {"status": "draft", "known_failure": True}
    new = [case.model_copy(update=as_draft) for case, _ in wanted if case.case_id not in taken]
    versions = save_cases(project, new, origin=origin)
    insert_many([CaseSource.of(version, sources[version.case.case_id], mask) for version in versions])
    drafted = {version.case.case_id: version.case_id for version in versions}
    insert_many([Draft(case_id=pk) for pk in drafted.values()], unique=["case"], update=["grouped", "merged_into"])
    return taken | drafted


def recount(case_pks: Collection[int]) -> None:
    complaints = FeedbackEvent.objects.filter(case=OuterRef("pk"), flagged=True).values("case").annotate(n=Count("*"))
    Draft.objects.filter(pk__in=case_pks).update(
        complaints=Coalesce(Subquery(complaints.values("n")), 0), last_heard_at=timezone.now()
    )


def untouched(drafts: QuerySet[Draft]) -> QuerySet[Case]:
    """Made by an import, and since then not edited, merged into, put in a suite or run."""
    cases = Case.objects.filter(pk__in=drafts.values("pk"), status=Case.Status.DRAFT, origin=Case.Origin.FEEDBACK)
    return cases.filter(
        current__number=1, current__results=None, merged_drafts=None, suites=None, draft__accepted_at=None
    )


def stale_drafts() -> QuerySet[Case]:
    return untouched(Draft.objects.filter(last_heard_at__lt=timezone.now() - PATIENCE))
