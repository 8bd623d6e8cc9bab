"""Tasks take ids and delegate. Each is safe to deliver twice."""

import logging
import threading
import time
from collections.abc import Callable
from functools import lru_cache, wraps

from celery import shared_task

import feedback.due
import reviews.due
from evalhub.models import Result, Run
from evalhub.monitoring import alerts, asking
from evalhub.monitoring import due as monitoring
from evalhub.services import leases, processes, worker
from evalhub.services.assembly import assemble_due
from evalhub.services.lanes import Lane, NoSeat, lane_for_run, seat_in
from evalhub.services.outages import is_outage
from evalhub.upkeep import retention
from feedback.importing import process_import

logger = logging.getLogger(__name__)


def _once_a_minute(duty: Callable[[], None]) -> Callable[[], None]:
    once_in = lru_cache(maxsize=1)(lambda minute: duty())
    return wraps(duty)(lambda: once_in(time.time() // 60))


DUTIES = {
    duty: threading.Lock()
    for duty in [
        leases.wake_unheld,
        processes.note_tick,
        assemble_due,
        reviews.due.do_what_is_due,
        monitoring.do_what_is_due,
        alerts.do_what_is_due,
        feedback.due.do_what_is_due,
        _once_a_minute(feedback.due.tidy),
        _once_a_minute(retention.expire_everywhere),
    ]
}

# With no seat on this worker, it goes round the others until the next tick offers the work afresh.
long_task = shared_task(autoretry_for=(NoSeat,), throws=(NoSeat,), default_retry_delay=1, max_retries=4)


@long_task
def score_run(run_id: int) -> None:
    if not leases.is_free(run_id):
        return
    with seat_in(lane_for_run(Result.objects.filter(run=run_id, pending=True).count())):
        worker.score_run(run_id)
    if run := Run.objects.filter(pk=run_id).first():
        monitoring.follow_up(run)


@long_task
def ask_agent(launch_id: int) -> None:
    with seat_in(Lane.AGENTS):
        asking.ask_agent(launch_id)


@long_task
def import_feedback(import_id: int) -> None:
    with seat_in(Lane.IMPORTS):
        process_import(import_id)


@shared_task
def tick() -> None:
    """A duty that is slow is skipped by the ticks behind it, and one that fails does not stop the rest."""
    for duty, lock in DUTIES.items():
        if lock.acquire(blocking=False):
            try:
                duty()
            except Exception as error:
                if is_outage(error):
                    logger.warning("The tick could not use the database: %s", error)
                    return
                logger.exception("The tick failed in %s.", duty.__module__)
            finally:
                lock.release()
