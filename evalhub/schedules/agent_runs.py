"""Calls the agent for a scheduled run. Each answer is saved, so another worker can take over after a crash."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import F

from evalhub.cases.cases import active_cases
from evalhub.common.files import rows_as_upload
from evalhub.common.outages import is_outage
from evalhub.common.queue import enqueue, shutting_down
from evalhub.core.messages import Message, UserError, message
from evalhub.core.values import storable
from evalhub.judges.endpoints import saved_channel
from evalhub.judges.simulated_user import simulated_user
from evalhub.models import Case
from evalhub.models.leases import take_lease, unleased
from evalhub.models.schedules import ScheduledRun
from evalhub.projects.projects import suite_settings
from evalhub.runner.trials import run_agent
from evalhub.runs.runs import start_from_files
from evalhub.schedules.agents import caller_of
from evalhub.schedules.schedules import end_failure_alert, raise_failure_alert

GRACE = timedelta(seconds=60)  # beyond the longest wait for one answer
MOST_STALLED_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def requeue_unleased() -> None:
    for scheduled_id in unleased(ScheduledRun.objects.filter(is_running=True)).values_list("pk", flat=True):
        enqueue("ask_agent", scheduled_id)


def ask_agent(scheduled_id: int) -> None:
    """Safe to deliver twice: only the holder of the lease asks."""
    scheduled = None if shutting_down.is_set() else _take(scheduled_id)
    if scheduled is None:
        return
    try:
        if scheduled.stalled_attempts > MOST_STALLED_ATTEMPTS:
            raise UserError("schedule.keeps_stopping")
        if _collect_answers(scheduled):
            _start_run(scheduled)
    except UserError as user_error:
        _fail(scheduled, user_error.message)
    except Exception as error:
        if is_outage(error):  # the lease expires, and the tick queues the job again
            raise
        logger.exception("Calling the agent for scheduled run %s failed.", scheduled_id)
        _fail(scheduled, message("schedule.crashed", error=type(error).__name__))


def _collect_answers(scheduled: ScheduledRun) -> bool:
    """Until every case has its answers, those edited or added meanwhile included. False if the lease was let go."""
    suite, trials = scheduled.schedule.suite, scheduled.schedule.trials
    while True:
        cases = list(active_cases(suite))
        if not cases:
            raise UserError("schedule.no_cases", suite=suite.name)
        stored = set(scheduled.answers.values_list("version", "trial"))
        answered = {(c.case_id, n) for c in cases for n in range(1, trials + 1) if (c.current_id, n) in stored}
        if len(answered) == len(cases) * trials:
            return True
        if not _ask(scheduled, {case.case_id: case for case in cases}, answered):
            return False


def _ask(scheduled: ScheduledRun, cases: dict[str, Case], answered: set[tuple[str, int]]) -> bool:
    schedule, project = scheduled.schedule, scheduled.schedule.suite.project
    config = suite_settings(project, project.config, schedule.suite.name)
    caller = caller_of(schedule.agent, config.agent, config.models, _run_name(scheduled))
    records = [case.record for case in cases.values()]
    options: dict[str, Any] = {"trials": schedule.trials, "concurrency": config.evaluation.concurrency}
    with (
        simulated_user(
            records, config, scheduled.answers.values_list("row", flat=True), saved=saved_channel(project)
        ) as user,
        _kept_leased(scheduled) if user else nullcontext(),
        closing(run_agent(caller, records, settings=config.agent, answered=answered, user=user, **options)) as rows,
    ):
        for row in rows:
            if not _save_answer(scheduled, cases[row["case_id"]], row):
                return False
            if shutting_down.is_set():
                scheduled.end_lease()
                return False
    return True


@contextmanager
def _kept_leased(scheduled: ScheduledRun) -> Iterator[None]:
    """A conversation can outlast the lease, which is otherwise renewed only with each answer."""
    is_done = threading.Event()

    def renew() -> None:
        with closing(connection):
            while not is_done.wait(GRACE.total_seconds() / 2):
                with suppress(DatabaseError):  # the next attempt is still in time
                    _renew(scheduled)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()


@transaction.atomic
def _save_answer(scheduled: ScheduledRun, case: Case, row: dict[str, Any]) -> bool:
    if not _renew(scheduled, stalled_attempts=0):
        return False
    assert case.current
    scheduled.answers.create(version=case.current, trial=row["trial"], row=storable(row))
    return True


@transaction.atomic
def _start_run(scheduled: ScheduledRun) -> None:
    """In one transaction with the scheduled run's end, so that a crash leaves both or neither."""
    if not _renew(scheduled):
        return
    suite = scheduled.schedule.suite
    versions = active_cases(suite).values("current")
    answers = scheduled.answers.filter(version__in=versions, trial__lte=scheduled.schedule.trials)
    rows = list(answers.order_by("version", "trial").values_list("row", flat=True))
    if rows and all(row.get("error") for row in rows):  # an unreachable address is not a pass rate of 0
        raise UserError("schedule.no_answer", error=rows[0]["error"])
    project, traces = suite.project, [rows_as_upload("agent.jsonl", rows)]
    run = start_from_files(project, project.config, traces, None, name=_run_name(scheduled), suite=suite.name)
    _end(scheduled, run=run)
    end_failure_alert(scheduled.schedule)


@transaction.atomic
def _fail(scheduled: ScheduledRun, reason: Message) -> None:
    if _renew(scheduled):
        _end(scheduled, failure=reason)
        raise_failure_alert(scheduled.schedule, reason)


def _end(scheduled: ScheduledRun, **outcome: Any) -> None:
    scheduled.end_lease(is_running=False, **outcome)
    scheduled.answers.all().delete()


def _run_name(scheduled: ScheduledRun) -> str:
    zone = scheduled.schedule.suite.project.config.zone
    return f"{scheduled.schedule.agent.name}-{scheduled.created_at.astimezone(zone):%Y%m%d-%H%M}-{scheduled.pk}"


def _take(scheduled_id: int) -> ScheduledRun | None:
    running = ScheduledRun.objects.filter(is_running=True).select_related("schedule__agent", "schedule__suite__project")
    scheduled = take_lease(running, scheduled_id, GRACE, stalled_attempts=F("stalled_attempts") + 1)
    return scheduled if scheduled and _renew(scheduled) else None


def _renew(scheduled: ScheduledRun, **changes: Any) -> bool:
    longest_wait = timedelta(seconds=scheduled.schedule.suite.project.config.agent.timeout)
    return scheduled.renew_lease(longest_wait + GRACE, **changes)
