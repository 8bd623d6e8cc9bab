"""Tasks take ids and delegate. Each is safe to deliver twice."""

import logging
import threading
import time
from collections.abc import Callable
from functools import lru_cache, wraps

from celery import shared_task

import feedback.periodic
import reviews.periodic
from evalhub.common import processes
from evalhub.common.outages import is_outage
from evalhub.common.queue import JobClass, NoFreeSlot, job_class_for_run, slot_for
from evalhub.live.assembly import assemble_due
from evalhub.maintenance import deletion, retention
from evalhub.models import Result, Run
from evalhub.monitoring import periodic as monitoring
from evalhub.monitoring.alerting import periodic as alerts
from evalhub.runs import worker
from evalhub.schedules import agent_runs
from feedback.importing import process_import
from reviews.side_by_side import judging

logger = logging.getLogger(__name__)


def _once_a_minute(job: Callable[[], None]) -> Callable[[], None]:
    once_in = lru_cache(maxsize=1)(lambda minute: job())
    return wraps(job)(lambda: once_in(time.time() // 60))


PERIODIC_JOBS = {
    job: threading.Lock()
    for job in [
        worker.requeue_unleased,
        judging.requeue_unleased,
        processes.note_tick,
        assemble_due,
        reviews.periodic.run_periodic,
        monitoring.run_periodic,
        alerts.run_periodic,
        feedback.periodic.run_periodic,
        monitoring.compute_figures_ahead,
        _once_a_minute(feedback.periodic.clean_up),
        _once_a_minute(deletion.finish_deleting_runs),
        _once_a_minute(retention.expire_everywhere),
    ]
}

# If this worker has no free slot, the task is retried on the others, until the next tick queues it again.
long_task = shared_task(autoretry_for=(NoFreeSlot,), throws=(NoFreeSlot,), default_retry_delay=1, max_retries=4)


@long_task
def score_run(run_id: int) -> None:
    if not worker.is_free(run_id):
        return
    job_class = job_class_for_run(Result.objects.filter(run=run_id, pending=True).count())
    next_id: int | None = run_id
    while next_id:
        with slot_for(job_class):
            worker.score_run(next_id)
        if run := Run.objects.filter(pk=next_id).first():
            monitoring.follow_up(run)
        next_id = worker.next_in_line(job_class)


@long_task
def judge_pairs(judging_id: int) -> None:
    with slot_for(JobClass.PAIRS):
        judging.judge_pairs(judging_id)


@long_task
def ask_agent(scheduled_id: int) -> None:
    with slot_for(JobClass.AGENTS):
        agent_runs.ask_agent(scheduled_id)


@long_task
def import_feedback(import_id: int) -> None:
    with slot_for(JobClass.IMPORTS):
        process_import(import_id)


@shared_task
def tick() -> None:
    """A slow step is skipped by later ticks until it ends, and a step that fails does not stop the others."""
    for job, lock in PERIODIC_JOBS.items():
        if lock.acquire(blocking=False):
            try:
                job()
            except Exception as error:
                if is_outage(error):
                    logger.warning("The tick could not use the database: %s", error)
                    return
                logger.exception("The tick failed in %s.", job.__module__)
            finally:
                lock.release()
