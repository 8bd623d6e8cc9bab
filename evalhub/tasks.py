"""Tasks take ids and delegate. Each is safe to deliver twice."""

from celery import shared_task

from evalhub.services import leases, worker


@shared_task
def score_run(run_id: int) -> None:
    worker.score_run(run_id)


@shared_task
def tick() -> None:
    leases.wake_unheld()
