"""Erasing people from a project."""

from collections.abc import Collection

from evalhub.common import audit_log
from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.common.priority import short_batches
from evalhub.common.progress import Progress
from evalhub.core.messages import UserError, message
from evalhub.core.values import Value, storable
from evalhub.live.spans import erase_spans
from evalhub.maintenance import erasing
from evalhub.maintenance.erasing import vacuum
from evalhub.maintenance.personal_data import PersonalData, Stated, personal_data_of, stored_forms, users_in_spans
from evalhub.models import CaseSource, Project
from evalhub.models.schedules import Answer
from feedback.models import FeedbackImport
from feedback.uploads import discard_previews


class Erasure(Value):
    traces: int
    feedback: int
    rejected_rows: int
    cases: list[str]
    not_found: list[str]  # the ids that nothing in the project has
    scrubbed: bool | None = None  # False if the database's file may still hold the old bytes; None for a preview


def preview_erasure(project: Project, user_ids: Collection[str]) -> Erasure:
    people = _people(project, user_ids)
    return _counted(personal_data_of(project, set().union(*people.values())), people)


def erase(project: Project, user_ids: Collection[str]) -> Erasure:
    """Rows that have the id are erased last, so that an interrupted erasure can find the rest again."""
    people = _people(project, user_ids)
    names = set().union(*people.values())
    discard_previews(project.feedback_imports.all())  # raw uploads, which may hold anyone's words
    if project.feedback_imports.filter(status=FeedbackImport.Status.RUNNING).exists():
        raise UserError("erase.importing")
    _hold_back_spans(project, users_in_spans(project, names))
    found = personal_data_of(project, names)
    erasure = _counted(found, people)

    searched = found.versions, found.rejected_rows, found.linked_traces, found.linked_events, found.traces, found.events
    with Progress(project.pk, sum(map(len, searched))) as progress:
        erasing.erase_versions(project, progress.counting(found.versions))
        erasing.erase_rejected_rows(progress.counting(found.rejected_rows))
        erasing.erase_failures(project)
        answers = Answer.objects.filter(scheduled_run__schedule__suite__project=project)
        erasing.erase_answers(answers.alias(user=Stated("row", "user_id")).filter(user__in=names))
        erasing.erase_traces(project, progress.counting(found.linked_traces))
        erasing.erase_events(project, progress.counting(found.linked_events))
        erase_spans(project, found.trace_ids)
        _replace_sources(found)
        erasing.erase_traces(project, progress.counting(found.traces), anonymous=True)
        erasing.erase_events(project, progress.counting(found.events), anonymous=True)

        if len(erasure.not_found) < len(people):
            counts = {"traces": erasure.traces, "feedback": erasure.feedback, "cases": len(erasure.cases)}
            audit_log.record(project.pk, message("change.erased", **counts))  # not the id, which is itself personal
        return erasure.model_copy(update={"scrubbed": vacuum()})


def _people(project: Project, user_ids: Collection[str]) -> dict[str, set[str]]:
    """Each id, with the forms in which it may be stored."""
    typed = {storable(user_id).strip() for user_id in user_ids}
    if not typed or "" in typed:  # which would match everything that has no user_id
        raise UserError("erase.no_id")
    return {user_id: stored_forms(project, user_id) for user_id in sorted(typed)}


def _replace_sources(found: PersonalData) -> None:
    """The new ones first, so that an interruption leaves no case without its source."""
    for inherited in short_batches(found.inherited):
        CaseSource.objects.bulk_create(inherited)
    for batch in short_batches(found.sources):
        CaseSource.objects.filter(pk__in=batch).delete()


def _hold_back_spans(project: Project, trace_ids: Collection[str]) -> None:
    """Otherwise the spans could become a new trace after the search."""
    for batch in short_batches(trace_ids):
        with project_transaction(project.pk):
            project.spans.filter(trace_id__in=batch).update(waiting=False)


def _counted(found: PersonalData, people: dict[str, set[str]]) -> Erasure:
    answers = (pk for batch in in_batches(found.versions) for pk in erasing.answers_to(batch))
    return Erasure(
        traces=len(found.traces.union(found.linked_traces, answers)),
        feedback=len(found.events | found.linked_events),
        rejected_rows=len(found.rejected_rows),
        cases=sorted(set(found.versions.values())),
        not_found=[user_id for user_id, forms in people.items() if forms.isdisjoint(found.names)],
    )
