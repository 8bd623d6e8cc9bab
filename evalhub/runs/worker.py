"""Leasing a run and scoring it. Calls run on an event loop, while this thread feeds it and saves what comes back."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import NamedTuple, TypeVar

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from evalhub.common.outages import explain_outage, is_disk_full, is_outage
from evalhub.common.priority import batch_size
from evalhub.common.queue import JobClass, enqueue, job_class_for_run, serving, shutting_down
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.live import case_of
from evalhub.core.records.scores import ScorerOutput
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.checks import Check, as_scored
from evalhub.core.scoring.reply import Attempt
from evalhub.core.scoring.verdict import Outcome, evaluate_without_judges
from evalhub.judges.endpoints import saved_channel
from evalhub.judges.reuse import reusable_replies
from evalhub.models import JudgeCall, Result, Run
from evalhub.models.leases import take_lease, unleased
from evalhub.runs.costs import SpendingCap, bills_of
from evalhub.runs.panel import Job, Panel
from evalhub.runs.results import Scored, Slices, count_slices, finish, save_outcomes
from evalhub.runs.runs import discard
from evalhub.runs.states import pause

LEASE = timedelta(seconds=20)
ABANDONED_LOAD = timedelta(hours=6)
MOST_OFFERED = 32  # runs of each job class in one tick; more would keep the workers busy rejecting them

SAVE_EVERY = 0.1  # seconds
RENEW_EVERY = 2  # seconds, when there is nothing to save
TIME_SLICE = 60  # seconds, after which a long run goes to the back of the queue
READ_AHEAD = 128  # results
RULES_BATCH = 250  # results saved at once in a run with no judge
FEEDING = 1  # seconds for each half of reading ahead, during which the lease is not renewed
COUNTING = timedelta(milliseconds=0.2)  # for each result, so that the lease outlasts summing a huge run

T = TypeVar("T")

logger = logging.getLogger(__name__)


def take(run_id: int) -> Run | None:
    return take_lease(_running().select_related("project"), run_id, LEASE)


def is_free(run_id: int) -> bool:
    return unleased(_running()).filter(pk=run_id).exists()


def renew(run: Run, extra: timedelta = timedelta(0)) -> bool:
    return run.renew_lease(LEASE + extra)


def hand_back(run: Run) -> None:
    """The slot goes to the run that has waited longest, which may be this one."""
    if run.end_lease():
        enqueue("score_run", run.pk if run.local else _waiting().first() or run.pk)


def next_in_line(job_class: JobClass) -> int | None:
    """The run for a slot that has just been freed, which would otherwise stay empty until the next tick."""
    if shutting_down.is_set() or not serving.is_set():
        return None
    return next((run_id for run_id, its_class in _waiting_by_class() if its_class == job_class), None)


def requeue_unleased() -> None:
    offered: Counter[JobClass] = Counter()
    for run_id, job_class in _waiting_by_class():
        offered[job_class] += 1
        if offered[job_class] <= MOST_OFFERED:
            enqueue("score_run", run_id)
    for run in unleased(_running()).filter(local=True, lease_until__lt=timezone.now() - LEASE):  # its command has ended
        pause(run, message("run.interrupted"))
    loading = Run.objects.filter(status=Run.Status.LOADING, status_reason__isnull=True)  # and not being deleted
    for run in loading.filter(created_at__lt=timezone.now() - ABANDONED_LOAD):
        discard(run)


def _waiting_by_class() -> list[tuple[int, JobClass]]:
    pending = Result.objects.filter(run=OuterRef("pk"), pending=True).values("run").annotate(n=Count("*")).values("n")
    return [(run_id, job_class_for_run(size or 0)) for run_id, size in _waiting().values_list("pk", Subquery(pending))]


def _waiting() -> QuerySet[Run, int]:
    return unleased(_running()).filter(local=False).order_by("lease_until").values_list("pk", flat=True)


def _running() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING)


def score_run(run_id: int) -> None:
    """Safe to deliver twice: only the holder of the lease scores."""
    run = None if shutting_down.is_set() else take(run_id)
    if run is None:
        return
    logger.info("Scoring run %s.", run_id)
    try:
        reason = _run_time_slice(run)
    except UserError as user_error:
        reason = user_error.message
    except Exception as error:
        # On a full disk, each new time slice would pay for calls that it cannot save. A command has no tick
        # to wait for.
        if is_outage(error) and not is_disk_full(error) and not run.local:
            raise
        logger.exception("Scoring run %s failed.", run_id)
        reason = explain_outage(error) if is_outage(error) else message("run.crashed", error=type(error).__name__)
    _end_time_slice(run, reason, None if reason else _count_if_done(run))


def _count_if_done(run: Run) -> Slices | None:
    if run.results.filter(pending=True).exists() or not renew(run, COUNTING * run.results.count()):
        return None
    return count_slices(run)


@transaction.atomic
def _end_time_slice(run: Run, reason: Message | None, counted: Slices | None) -> None:
    if not renew(run):
        return
    if reason:
        pause(run, reason)
        logger.info("Run %s is paused: %s.", run.pk, reason.code)
    elif run.results.filter(pending=True).exists():
        hand_back(run)
    else:
        finish(run, counted)
        logger.info("Run %s is finished.", run.pk)


def _run_time_slice(run: Run) -> Message | None:
    """Returns the reason to pause, if there is one."""
    with start_blocking_portal() as portal:
        time_slice = TimeSlice(run, portal)
        guard = portal.start_task_soon(time_slice.guard_the_lease)
        try:
            time_slice.score()
        finally:
            guard.cancel()
            time_slice.drop_calls()
            portal.call(time_slice.panel.aclose)
    return time_slice.reason


def _primary_replies(result_ids: list[int]) -> dict[int, Attempt]:
    """The last on each result, which is the one that counts."""
    calls = JudgeCall.objects.filter(result__in=result_ids, role=JudgeCall.Role.PRIMARY).order_by("pk")
    return dict(calls.values_list("result", "attempt"))


def _briefly(items: Iterable[T]) -> Iterator[T]:
    """At least one, and the rest while there is time: a project's patterns can take a second for each trace."""
    ends_at = time.monotonic() + FEEDING
    for item in items:
        yield item
        if time.monotonic() >= ends_at:
            return


class Waiting(NamedTuple):
    """The columns that scoring reads. Model instances would cost as much as the rules do."""

    pk: int
    for_judges: bool
    arbiter_failed: bool
    checks: list[Check]
    scorer_outputs: dict[str, ScorerOutput]
    version__record: CaseRecord | None
    trace__record: TraceRecord | None


class TimeSlice:
    def __init__(self, run: Run, portal: BlockingPortal) -> None:
        self.run, self.portal = run, portal
        self.spending_cap = SpendingCap(run.config, lambda: bills_of(run, run.config))
        self.panel = Panel(run.config, self.spending_cap, saved_channel(run.project, local=run.local))
        self.in_flight: dict[Future[Outcome | None], Job] = {}
        self.last_fed = 0
        self.renewed_at = time.monotonic()
        self.reason: Message | None = None

    def score(self) -> None:
        ends_at = time.monotonic() + TIME_SLICE
        while not shutting_down.is_set():
            # Closing starts no new call, and waits for the calls that are already paid for.
            self.panel.closed |= bool(self.panel.down or self.spending_cap.exhausted) or time.monotonic() > ends_at
            scored = [] if self.panel.closed else self._feed()
            if not (scored or self.in_flight):
                break
            done, _ = wait(self.in_flight, timeout=0 if scored else SAVE_EVERY)
            scored += self._collect(done)
            must_write = scored or time.monotonic() > self.renewed_at + RENEW_EVERY
            if not (self._save(scored) if must_write else self.run.held().exists()):
                return
        if self.panel.down:
            self.reason = self.panel.down
        elif self.run.results.filter(pending=True).exists():
            # After a whole time slice of failures, the rest of a long run would take hours to fail too.
            self.reason = self.spending_cap.exhausted or (self.panel.silence if time.monotonic() > ends_at else None)

    async def guard_the_lease(self) -> None:
        """If the database blocks the scoring thread, the calls must stop before another worker can start its own."""
        while (left := self.renewed_at + 0.9 * LEASE.total_seconds() - time.monotonic()) > 0:
            await anyio.sleep(left)
        self.drop_calls()

    def drop_calls(self) -> None:
        self.panel.closed = True
        for future in list(self.in_flight):
            future.cancel()

    def _feed(self) -> list[Scored]:
        """Starts the next calls. Returns the results that need no judge: the event loop would double their cost."""
        config = self.run.config
        if len(self.in_flight) > max(2 * config.evaluation.concurrency, READ_AHEAD // 2):
            return []
        most = max(READ_AHEAD, config.evaluation.concurrency) if self.panel.judges else batch_size(RULES_BATCH)
        waiting = self.run.results.filter(pending=True, pk__gt=self.last_fed).order_by("pk")
        results = [Waiting(*row) for row in waiting.values_list(*Waiting._fields)[:most]]
        jobs = [self._job(result) for result in _briefly(results)]
        answered = reusable_replies(self.run, {key for job in jobs for key in job.all_cache_keys})
        stored = _primary_replies([result.pk for result in results if result.arbiter_failed])
        scored = []
        for job in _briefly(jobs):
            if job.asks_a_judge:
                job.answered, job.stored = answered, stored.get(job.result_id)
                self.in_flight[self.portal.start_task_soon(self.panel.score, job)] = job
            else:
                scored.append(Scored.of(job, evaluate_without_judges(job.case, job.trace, config, job.scorers), config))
            self.last_fed = job.result_id
        return scored

    def _job(self, result: Waiting) -> Job:
        trace = as_scored(result.trace__record or TraceRecord(), self.run.config.tools, result.checks)
        job = self.panel.prepare(
            result.pk, result.version__record or case_of(trace), trace, for_judges=result.for_judges
        )
        if result.for_judges or self.run.kind == Run.Kind.WATCH:  # a watch may exist for the checks alone
            self.panel.add_failure_checks(job, self.run.failure_checks)
        job.scorers = {name: result.scorer_outputs.get(name) for name in self.run.scorers}
        return job

    def _collect(self, done: set[Future[Outcome | None]]) -> list[Scored]:
        finished = [(self.in_flight.pop(future), None if future.cancelled() else future.result()) for future in done]
        return [Scored.of(job, outcome, self.run.config) for job, outcome in finished if outcome]

    @transaction.atomic
    def _save(self, scored: list[Scored]) -> bool:
        if not renew(self.run):
            return False
        self.renewed_at = time.monotonic()
        save_outcomes(scored)
        return True
