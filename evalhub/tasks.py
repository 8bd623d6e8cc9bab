"""Tasks take ids and delegate. Each is safe to deliver twice."""

import logging
import threading

from celery import shared_task

import feedback.due
import reviews.due
from evalhub.models import Run
from evalhub.monitoring import alerts, asking
from evalhub.monitoring import due as monitoring
from evalhub.services import leases, worker
from feedback.importing import process_import

logger = logging.getLogger(__name__)

DUTIES = {
    duty: threading.Lock()
    for duty in [
        leases.wake_unheld,
        reviews.due.do_what_is_due,
        monitoring.do_what_is_due,
        alerts.do_what_is_due,
        feedback.due.do_what_is_due,
    ]
}


@shared_task
def score_run(run_id: int) -> None:
    worker.score_run(run_id)
    if run := Run.objects.filter(pk=run_id).first():
        monitoring.follow_up(run)


@shared_task
def ask_agent(launch_id: int) -> None:
    asking.ask_agent(launch_id)


@shared_task
def import_feedback(import_id: int) -> None:
    process_import(import_id)


@shared_task
def tick() -> None:
    """A duty that is slow is skipped by the ticks behind it, and one that fails does not stop the rest."""
    for duty, lock in DUTIES.items():
        if lock.acquire(blocking=False):
            try:
                duty()
            except Exception:
                logger.exception("The tick failed in %s.", duty.__module__)
            finally:
                lock.release()
