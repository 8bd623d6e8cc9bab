"""Asking an agent for a launch. One worker holds it, and saves each answer, so another can take over after a crash."""

import logging
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F

from evalhub.cases.cases import active_cases
from evalhub.common.files import rows_as_upload
from evalhub.common.outages import is_outage
from evalhub.common.queue import enqueue, shutting_down
from evalhub.core.messages import Message, UserError, message
from evalhub.core.values import storable
from evalhub.models import Case
from evalhub.models.leases import take_lease, unleased
from evalhub.models.schedules import Launch
from evalhub.runner.trials import run_agent
from evalhub.runs.runs import start_from_files
from evalhub.schedules.agents import caller_of
from evalhub.schedules.schedules import end_failure_alert, raise_failure_alert

GRACE = timedelta(seconds=60)  # beyond the longest wait for one answer
MOST_FALSE_STARTS = 3

logger = logging.getLogger(__name__)


def requeue_unleased() -> None:
    for launch_id in unleased(Launch.objects.filter(is_running=True)).values_list("pk", flat=True):
        enqueue("ask_agent", launch_id)


def ask_agent(launch_id: int) -> None:
    """Safe to deliver twice: only the holder of the lease asks."""
    launch = None if shutting_down.is_set() else _take(launch_id)
    if launch is None:
        return
    try:
        if launch.false_starts > MOST_FALSE_STARTS:
            raise UserError("schedule.keeps_stopping")
        if _collect_answers(launch):
            _start_run(launch)
    except UserError as refusal:
        _fail(launch, refusal.message)
    except Exception as error:
        if is_outage(error):  # the lease expires, and the tick queues the job again
            raise
        logger.exception("Asking the agent for launch %s failed.", launch_id)
        _fail(launch, message("schedule.crashed", error=type(error).__name__))


def _collect_answers(launch: Launch) -> bool:
    """Until every case has its answers, those edited or added meanwhile included. False if the lease was let go."""
    suite, trials = launch.schedule.suite, launch.schedule.trials
    while True:
        cases = list(active_cases(suite))
        if not cases:
            raise UserError("schedule.no_cases", suite=suite.name)
        stored = set(launch.answers.values_list("version", "trial"))
        answered = {(c.case_id, n) for c in cases for n in range(1, trials + 1) if (c.current_id, n) in stored}
        if len(answered) == len(cases) * trials:
            return True
        if not _ask(launch, {case.case_id: case for case in cases}, answered):
            return False


def _ask(launch: Launch, cases: dict[str, Case], answered: set[tuple[str, int]]) -> bool:
    schedule, config = launch.schedule, launch.schedule.suite.project.config
    caller = caller_of(schedule.agent, config.agent, _run_name(launch))
    rows = run_agent(
        caller,
        [case.record for case in cases.values()],
        trials=schedule.trials,
        concurrency=config.evaluation.concurrency,
        settings=config.agent,
        answered=answered,
    )
    with closing(rows):
        for row in rows:
            if not _save_answer(launch, cases[row["case_id"]], row):
                return False
            if shutting_down.is_set():
                launch.end_lease()
                return False
    return True


@transaction.atomic
def _save_answer(launch: Launch, case: Case, row: dict[str, Any]) -> bool:
    if not _renew(launch, false_starts=0):
        return False
    assert case.current
    launch.answers.create(version=case.current, trial=row["trial"], row=storable(row))
    return True


@transaction.atomic
def _start_run(launch: Launch) -> None:
    """In one transaction with the launch's end, so that a crash leaves both or neither."""
    if not _renew(launch):
        return
    suite = launch.schedule.suite
    versions = active_cases(suite).values("current")
    answers = launch.answers.filter(version__in=versions, trial__lte=launch.schedule.trials)
    rows = list(answers.order_by("version", "trial").values_list("row", flat=True))
    if rows and all(row.get("error") for row in rows):  # an unreachable address is not a pass rate of 0
        raise UserError("schedule.no_answer", error=rows[0]["error"])
    project, traces = suite.project, [rows_as_upload("agent.jsonl", rows)]
    run = start_from_files(project, project.config, traces, None, name=_run_name(launch), suite=suite.name)
    _end(launch, run=run)
    end_failure_alert(launch.schedule)


@transaction.atomic
def _fail(launch: Launch, reason: Message) -> None:
    if _renew(launch):
        _end(launch, failure=reason)
        raise_failure_alert(launch.schedule, reason)


def _end(launch: Launch, **outcome: Any) -> None:
    launch.end_lease(is_running=False, **outcome)
    launch.answers.all().delete()


def _run_name(launch: Launch) -> str:
    zone = launch.schedule.suite.project.config.zone
    return f"{launch.schedule.agent.name}-{launch.created_at.astimezone(zone):%Y%m%d-%H%M}-{launch.pk}"


def _take(launch_id: int) -> Launch | None:
    running = Launch.objects.filter(is_running=True).select_related("schedule__agent", "schedule__suite__project")
    launch = take_lease(running, launch_id, GRACE, false_starts=F("false_starts") + 1)
    return launch if launch and _renew(launch) else None


def _renew(launch: Launch, **changes: Any) -> bool:
    longest_wait = timedelta(seconds=launch.schedule.suite.project.config.agent.timeout)
    return launch.renew_lease(longest_wait + GRACE, **changes)
