"""Scoring a leased run. Calls fly on an event loop, while this thread feeds it and saves what comes back."""

import logging
import threading
import time
from concurrent.futures import Future, wait

from anyio.from_thread import BlockingPortal, start_blocking_portal
from django.db import OperationalError, transaction

from evalhub.formats.messages import Message, Refusal, say
from evalhub.models import JudgeCall, Result, Run
from evalhub.scoring.verdict import Outcome
from evalhub.services import leases
from evalhub.services.costs import Allowance
from evalhub.services.judges.panel import Job, Panel
from evalhub.services.results import finish, save_outcomes
from evalhub.services.runs import pause

SAVE_EVERY = 0.1  # seconds
TURN = 60  # seconds, after which a long run goes to the back of the queue
READ_AHEAD = 128  # results

logger = logging.getLogger(__name__)
shutting_down = threading.Event()


def score_run(run_id: int) -> None:
    """Safe to deliver twice: only the holder of the lease scores."""
    run = None if shutting_down.is_set() else leases.take(run_id)
    if run is None:
        return
    try:
        reason = _take_a_turn(run)
    except Refusal as refusal:
        reason = refusal.message
    except Exception as error:
        if isinstance(error, OperationalError) and not run.local:
            raise  # the database is away: the lease lapses, and the tick offers the run again
        logger.exception("Scoring run %s failed.", run_id)
        reason = say("run.crashed", error=type(error).__name__)

    with transaction.atomic():
        if not leases.renew(run):
            return
        if reason:
            pause(run, reason)
        elif run.results.filter(pending=True).exists():
            leases.hand_back(run)
        else:
            finish(run)


def _take_a_turn(run: Run) -> Message | None:
    """Returns the reason to pause, if there is one."""
    with start_blocking_portal() as portal:
        turn = _Turn(run, portal)
        try:
            turn.play()
        finally:
            for future in turn.in_flight:
                future.cancel()
            portal.call(turn.panel.hang_up)
    return turn.reason


class _Turn:
    def __init__(self, run: Run, portal: BlockingPortal) -> None:
        self.run, self.portal = run, portal
        self.allowance = Allowance(run)
        self.panel = Panel(run.config, self.allowance)
        self.in_flight: dict[Future[Outcome | None], tuple[Result, Job]] = {}
        self.last_fed = 0
        self.reason: Message | None = None

    def play(self) -> None:
        ends_at = time.monotonic() + TURN
        while not shutting_down.is_set():
            # Closing starts nothing new, and lets the calls that are already paid for come home.
            self.panel.closed = bool(self.panel.down or self.allowance.exhausted) or time.monotonic() > ends_at
            if not self.panel.closed:
                self._feed()
            if not self.in_flight:
                break
            done, _ = wait(self.in_flight, timeout=SAVE_EVERY)
            if not self._save(done):
                return
        if self.panel.down:
            self.reason = self.panel.down
        elif self.run.results.filter(pending=True).exists():
            self.reason = self.allowance.exhausted

    def _feed(self) -> None:
        if len(self.in_flight) > max(2 * self.run.config.evaluation.concurrency, READ_AHEAD // 2):
            return
        waiting = self.run.results.filter(pending=True, pk__gt=self.last_fed).select_related("version", "trace")
        results = list(waiting.order_by("pk")[: max(READ_AHEAD, self.run.config.evaluation.concurrency)])
        jobs = [self.panel.prepare(r.case_record, r.trace_record, for_judges=r.for_judges) for r in results]
        if self.run.kind != Run.Kind.WATCH:  # which exists to ask the same questions again
            self._recall_answers(jobs)
        for result, job in zip(results, jobs, strict=True):
            self.in_flight[self.portal.start_task_soon(self.panel.score, job)] = result, job
            self.last_fed = result.pk

    def _recall_answers(self, jobs: list[Job]) -> None:
        asked = {question for job in jobs for question in job.questions.values()}
        earlier = JudgeCall.objects.filter(question__in=asked, result__run__project=self.run.project)
        answered = dict(earlier.exclude(result__run=self.run).values_list("question", "attempt"))
        for job in jobs:
            job.answered = answered

    @transaction.atomic
    def _save(self, done: set[Future[Outcome | None]]) -> bool:
        if not leases.renew(self.run):
            return False
        finished = [(*self.in_flight.pop(future), future.result()) for future in done]
        save_outcomes([(result, job, outcome) for result, job, outcome in finished if outcome])
        return True
