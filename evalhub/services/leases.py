"""One worker at a time holds a run. A lease that is not renewed lapses, and the tick offers the run again."""

import uuid
from collections import Counter
from datetime import timedelta

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from evalhub.formats.messages import say
from evalhub.models import Result, Run
from evalhub.services.lanes import Lane, lane_for_run
from evalhub.services.queue import wake
from evalhub.services.runs import discard, pause

LEASE = timedelta(seconds=20)
ABANDONED_LOAD = timedelta(hours=6)
MOST_OFFERED = 32  # runs of each lane at one tick, or a long queue would keep the workers busy turning them away


def take(run_id: int) -> Run | None:
    token = uuid.uuid4()
    if _free().filter(pk=run_id).update(lease_token=token, lease_until=timezone.now() + LEASE):
        return Run.objects.select_related("project").filter(pk=run_id, lease_token=token).first()
    return None


def is_free(run_id: int) -> bool:
    return _free().filter(pk=run_id).exists()


def is_held(run: Run) -> bool:
    return _held(run).exists()


def renew(run: Run, extra: timedelta = timedelta(0)) -> bool:
    """False if the run was stopped, or went to another worker. In a transaction, it also locks the run."""
    return bool(_held(run).update(lease_until=timezone.now() + LEASE + extra))


def hand_back(run: Run) -> None:
    """Its seat goes to the run that has waited longest, which may be this one."""
    if _held(run).update(lease_token=None, lease_until=timezone.now()):
        wake("score_run", run.pk if run.local else _waiting().first() or run.pk)


def wake_unheld() -> None:
    offered: Counter[Lane] = Counter()
    pending = Result.objects.filter(run=OuterRef("pk"), pending=True).values("run").annotate(n=Count("*")).values("n")
    for run_id, size in _waiting().values_list("pk", Subquery(pending)):
        lane = lane_for_run(size or 0)
        offered[lane] += 1
        if offered[lane] <= MOST_OFFERED:
            wake("score_run", run_id)
    for run in _free().filter(local=True, lease_until__lt=timezone.now() - LEASE):  # its command is gone
        pause(run, say("run.interrupted"))
    for run in Run.objects.filter(status=Run.Status.LOADING, created_at__lt=timezone.now() - ABANDONED_LOAD):
        discard(run)


def _waiting() -> QuerySet[Run, int]:
    return _free().filter(local=False).order_by("lease_until").values_list("pk", flat=True)


def _free() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING, lease_until__lte=timezone.now())


def _held(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, lease_token=run.lease_token)
