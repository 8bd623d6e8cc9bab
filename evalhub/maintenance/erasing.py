"""Taking the words out of stored rows, and out of every row that quotes them. Rows, levels and scores stay.

Each batch is one transaction, so none keeps a rating waiting for long, and an interrupted call can be repeated.
"""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django.db import OperationalError, connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.cases.cases import set_status
from evalhub.common.bulk import insert_many, update_many
from evalhub.common.conflicts import project_transaction
from evalhub.common.priority import short_batches
from evalhub.core.privacy.erased_records import ERASED, erase_case, erase_message, erase_scores, erase_text, erase_trace
from evalhub.core.values import digest, folded
from evalhub.maintenance.personal_data import sources_among
from evalhub.maintenance.schema import upgrade_copies
from evalhub.models import Case, CaseSource, CaseVersion, JudgeCall, Project, Result, Run, Trace
from evalhub.models.alerts import Alert
from evalhub.models.results import StoredCall
from evalhub.models.schedules import Answer, ScheduledRun
from evalhub.models.spans import LiveTrace
from feedback.models import Draft, Embedding, FeedbackEvent, Grouping, RejectedRow
from feedback.naming import forget_names
from feedback.parsing.record import erase_feedback
from reviews.items import stop_waiting
from reviews.models import AnswerPair, Assignment, PairCall, Preference, Rating, ReviewItem, Ruling
from reviews.side_by_side.preferences import stop_asking

BATCH = 200

PATIENCE = 30  # seconds, for readers of the log such as a backup
ATTEMPT_MS = 1000  # writers wait this long behind each attempt


def erase_traces(project: Project, pks: Iterable[int], *, anonymous: bool = False) -> None:
    """A pseudonym takes the place of the user's id, unless the traces are to be `anonymous`."""
    rename = _renaming(project, anonymous)
    for batch in short_batches(pks, BATCH, rest=True):
        with project_transaction(project.pk):
            results = Result.objects.filter(trace__in=batch)
            # A worker saves under this lock. Either its judges' replies are already here to erase, or it sees the flag.
            scoring = Run.objects.filter(pk__in=results.filter(pending=True).values("run"))
            list(scoring.select_for_update(no_key=True).order_by("pk").values_list("pk"))
            Run.objects.filter(pk__in=results.values("run")).update(erased_at=timezone.now())  # see saved_figures

            if not anonymous:
                insert_many(list(sources_among(project, batch)))
            _rewrite(Trace.objects.filter(pk__in=batch), partial(_trace, rename))
            _rewrite(results, _result)
            _rewrite(JudgeCall.objects.filter(result__trace__in=batch), _judge_call)
            _rewrite(LiveTrace.objects.filter(result__trace__in=batch), _live_trace)

            items = ReviewItem.objects.filter(trace__in=batch)
            stop_waiting(project, items)
            for notes in (Rating.objects, Ruling.objects, Assignment.objects):
                notes.filter(item__in=items).exclude(note="").update(note=ERASED)

            pairs = AnswerPair.objects.of_traces(batch)
            stop_asking(pairs)
            Preference.objects.filter(pair__in=pairs).exclude(note="").update(note=ERASED)
            _rewrite(PairCall.objects.filter(verdict__pair__in=pairs), _judge_call)


def erase_versions(project: Project, pks: Iterable[int]) -> None:
    """Every answer to a version goes with it, since an answer repeats its question. Its case leaves use."""
    for batch in short_batches(pks, BATCH, rest=True):
        erase_traces(project, answers_to(batch))
        with project_transaction(project.pk):
            versions = CaseVersion.objects.filter(pk__in=batch)
            questions = list(versions.values_list("input", flat=True))
            _rewrite(versions, _version)
            erase_traces(project, answers_to(batch))  # those that came meanwhile
            erase_answers(Answer.objects.filter(version__in=batch))
            CaseSource.objects.filter(version__in=batch).delete()
            cases = Case.objects.filter(current__in=batch)
            set_status(cases.filter(status=Case.Status.ACTIVE), Case.Status.RETIRED)
            set_status(cases.filter(status=Case.Status.DRAFT), Case.Status.REJECTED)
            Embedding.objects.filter(draft__case__versions__in=batch).delete()
            if Draft.objects.filter(case__versions__in=batch).update(grouped=False, topic=None):
                forget_names(project, questions)
                Grouping.objects.filter(project=project).update(problem=None, naming_problem=None)  # they may quote


def erase_events(project: Project, pks: Iterable[int], *, anonymous: bool = False) -> None:
    rename = _renaming(project, anonymous)
    for batch in short_batches(pks, BATCH, rest=True):
        with project_transaction(project.pk):
            events = FeedbackEvent.objects.filter(pk__in=batch)
            if anonymous:  # a topic's name can outlive the draft that it was made from
                records = events.values_list("record", flat=True).iterator(20)
                forget_names(project, [text for record in records for text in (record.query, record.comment)])
            _rewrite(events, partial(_event, rename))


def erase_rejected_rows(pks: Iterable[int]) -> None:
    for batch in short_batches(pks, BATCH, rest=True):
        with transaction.atomic():
            _rewrite(RejectedRow.objects.filter(pk__in=batch), _rejected_row)


def erase_answers(answers: QuerySet[Answer]) -> None:
    """They still count as given, so that the agent is not asked again."""
    for batch in short_batches(list(answers.values_list("pk", flat=True)), BATCH, rest=True):
        _rewrite(Answer.objects.filter(pk__in=batch), _answer)


@transaction.atomic
def erase_failures(project: Project, **when: Any) -> None:
    """A failed import quotes a cell, and a failed schedule the agent's error. Neither says whose words they were."""
    imports = project.feedback_imports.filter(problem__isnull=False, **when)
    _rewrite(imports, lambda job: {"problem": erase_message(job.problem)})
    scheduled_runs = ScheduledRun.objects.filter(schedule__suite__project=project, failure__isnull=False, **when)
    _rewrite(scheduled_runs, lambda scheduled: {"failure": erase_message(scheduled.failure)})
    alerts = project.alerts.filter(kind=Alert.Kind.SCHEDULE, subject__startswith="schedule ", **when)
    _rewrite(alerts, lambda alert: {"evidence": [erase_message(line) for line in alert.evidence]})


def answers_to(version_pks: list[int]) -> list[int]:
    traces = Trace.objects.filter(results__version__in=version_pks, erased=False)
    return list(traces.values_list("pk", flat=True).distinct())


def _rewrite(rows: QuerySet[Any], changes_to: Callable[[Any], dict[str, Any]]) -> None:
    changed, fields = [], set[str]()
    for row in rows.order_by().iterator(20):  # few at a time: each may be large until it is erased
        changes = changes_to(row)
        if any(getattr(row, name) != value for name, value in changes.items()):
            for name, value in changes.items():
                setattr(row, name, value)
            changed.append(row)
            fields.update(changes)
    update_many(changed, sorted(fields))


def _renaming(project: Project, anonymous: bool) -> Callable[[str], str]:
    return (lambda _: "") if anonymous else project.masker.pseudonym


def _trace(rename: Callable[[str], str], trace: Trace) -> dict[str, Any]:
    return {"record": erase_trace(trace.record), "user_id": rename(trace.user_id), "erased": True}


def _result(result: Result) -> dict[str, Any]:
    return {
        "checks": [check.model_copy(update={"reason": erase_message(check.reason)}) for check in result.checks],
        "reasons": [erase_message(reason) for reason in result.reasons],
        "scores": erase_scores(result.scores),
        "scorer_outputs": erase_scores(result.scorer_outputs),
        "behaviour_digest": None,
    }


def _judge_call(call: StoredCall) -> dict[str, Any]:
    attempt = call.attempt
    blanks = {
        "raw": erase_text(attempt.raw),
        "marks": [mark.model_copy(update={"reason": erase_text(mark.reason)}) for mark in attempt.marks],
        "error": attempt.error and erase_message(attempt.error),
    }
    return {"attempt": attempt.model_copy(update=blanks), "cache_key": ""}  # with no key, it is never reused


def _live_trace(trace: LiveTrace) -> dict[str, Any]:
    return {"excerpt": ERASED, "session_id": "", "search_text": folded(trace.external_id)}


def _version(version: CaseVersion) -> dict[str, Any]:
    # With its old digest, a file that brings the case again would be taken for this version.
    name = digest([ERASED, version.pk])
    return {"record": erase_case(version.record), "input": ERASED, "digest": name, "question_key": name}


def _event(rename: Callable[[str], str], event: FeedbackEvent) -> dict[str, Any]:
    record = erase_feedback(event.record)
    if user_id := rename(event.record.user_id):
        record = record.model_copy(update={"user_id": user_id})
    return {"record": record, "revisions": None, "awaited_trace": "", "erased": True}


def _answer(answer: Answer) -> dict[str, Any]:
    return {"row": {"case_id": answer.row["case_id"], "trial": answer.trial, "input": ERASED}}


def _rejected_row(row: RejectedRow) -> dict[str, Any]:
    return {"values": {ERASED: ERASED}, "reason": erase_message(row.reason)}


def vacuum() -> bool:
    """SQLite keeps what was overwritten, in the gaps of its pages and in its log, until the file is rebuilt.

    False if old bytes may be left. PostgreSQL is left to its autovacuum.
    """
    for copy in upgrade_copies():
        copy.unlink(missing_ok=True)
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        [usual_patience] = cursor.execute("PRAGMA busy_timeout").fetchone()
        try:
            cursor.execute("PRAGMA temp_store = FILE")  # or its copy of the whole store is held in memory
            cursor.execute("VACUUM")
            cursor.execute(f"PRAGMA busy_timeout = {ATTEMPT_MS}")
            return _empty_log(cursor)
        except OperationalError:
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_patience}")


def _empty_log(cursor: CursorWrapper) -> bool:
    """SQLite gives up at once, whatever its timeout, while a server on the same store is in a checkpoint of its own."""
    deadline = time.monotonic() + PATIENCE
    while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True
