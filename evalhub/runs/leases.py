"""Which worker scores which run."""

from collections import Counter
from datetime import timedelta

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from evalhub.common.job_slots import JobClass, job_class_for_run
from evalhub.common.queue import enqueue
from evalhub.core.messages import message
from evalhub.models import Result, Run
from evalhub.models.leases import take_lease, unheld
from evalhub.runs.runs import discard
from evalhub.runs.states import pause

LEASE = timedelta(seconds=20)
ABANDONED_LOAD = timedelta(hours=6)
MOST_OFFERED = 32  # runs of each lane at one tick, or a long queue would keep the workers busy turning them away


def take(run_id: int) -> Run | None:
    return take_lease(_running().select_related("project"), run_id, LEASE)


def is_free(run_id: int) -> bool:
    return unheld(_running()).filter(pk=run_id).exists()


def renew(run: Run, extra: timedelta = timedelta(0)) -> bool:
    return run.renew_lease(LEASE + extra)


def hand_back(run: Run) -> None:
    """Its seat goes to the run that has waited longest, which may be this one."""
    if run.end_lease():
        enqueue("score_run", run.pk if run.local else _waiting().first() or run.pk)


def requeue_unleased() -> None:
    offered: Counter[JobClass] = Counter()
    pending = Result.objects.filter(run=OuterRef("pk"), pending=True).values("run").annotate(n=Count("*")).values("n")
    for run_id, size in _waiting().values_list("pk", Subquery(pending)):
        job_class = job_class_for_run(size or 0)
        offered[job_class] += 1
        if offered[job_class] <= MOST_OFFERED:
            enqueue("score_run", run_id)
    for run in unheld(_running()).filter(local=True, lease_until__lt=timezone.now() - LEASE):  # its command is gone
        pause(run, message("run.interrupted"))
    for run in Run.objects.filter(status=Run.Status.LOADING, created_at__lt=timezone.now() - ABANDONED_LOAD):
        discard(run)


def _waiting() -> QuerySet[Run, int]:
    return unheld(_running()).filter(local=False).order_by("lease_until").values_list("pk", flat=True)


def _running() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING)
