"""Having the judge compare each pair in both orders, as a leased job that saves its replies as they come."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.common.conflicts import project_transaction
from evalhub.common.outages import explain_outage, is_disk_full, is_outage
from evalhub.common.queue import enqueue, shutting_down
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.scoring.cost import with_missing_prices
from evalhub.core.scoring.pairwise import build_pair_prompt, choice_in
from evalhub.core.scoring.prompt import Prompt
from evalhub.core.scoring.reply import Attempt
from evalhub.core.values import digest
from evalhub.judges.endpoints import saved_channel
from evalhub.judges.reuse import trusted_replies
from evalhub.models import Run
from evalhub.models.leases import take_lease, unleased
from evalhub.runs.comparing import original
from evalhub.runs.costs import Bill, SpendingCap, bills
from evalhub.runs.panel import judges_of
from evalhub.runs.worker import LEASE, RENEW_EVERY, TIME_SLICE
from reviews.models import AnswerPair, Outcome, PairCall, PairJudging, PairVerdict
from reviews.side_by_side.pairing import Pairing

Status = Run.Status

logger = logging.getLogger(__name__)


def judge_settings(run: Run, config: Config) -> Config:
    """The suite's primary judge or, if the settings name none, the one that scored the run."""
    config = config.for_suite(run.suite_name)
    models = config.models if config.models.primary_judge else run.config.models
    config = config.model_copy(update={"models": models.model_copy(update={"arbiter_judge": ""})})
    return with_missing_prices(config, run.config)


def ask_judge(pairing: Pairing, config: Config, *, local: bool = False) -> PairJudging:
    """Asking the same judge again finishes what it left undone, under the same spending cap."""
    config = judge_settings(pairing.run, config)
    if not config.models.primary_judge:
        raise UserError("pairs.no_judge")
    SpendingCap(config)  # refuses a cap that cannot be enforced
    pairs = pairing.store()
    with project_transaction(pairing.run.project_id):
        vars(pairing).pop("judging", None)
        judging = pairing.judging
        if judging and _asks_alike(judging.config, config) and _undone(judging).exists():
            if judging.is_running and not (judging.local or local):
                return judging
            _undone(judging).update(outcome="")
        else:
            if judging:
                stop_judging(judging)
            judging = PairJudging.objects.create(base=original(pairing.base), run=original(pairing.run), config=config)
            verdicts = (PairVerdict(judging=judging, pair=pair, outcome=pair.obvious) for pair in pairs)
            PairVerdict.objects.bulk_create(verdicts, batch_size=1000)
        judging.config, judging.local, judging.status, judging.status_reason = config, local, Status.RUNNING, None
        judging.lease_token, judging.lease_until = None, timezone.now()
        judging.save()
        enqueue("judge_pairs", judging.pk)
    del pairing.judging
    return judging


def stop_judging(judging: PairJudging) -> None:
    _running().filter(pk=judging.pk).update(status=Status.CANCELLED, lease_token=None)


def bills_of_judging(judging: PairJudging) -> list[Bill]:
    return bills(PairCall.objects.filter(verdict__judging=judging), judging.config)


def requeue_unleased() -> None:
    for pk in unleased(_running()).filter(local=False).values_list("pk", flat=True):
        enqueue("judge_pairs", pk)
    if abandoned := list(
        _running().filter(local=True, lease_until__lt=timezone.now() - LEASE).values_list("pk", flat=True)
    ):
        _running().filter(pk__in=abandoned).update(
            status=Status.PAUSED, status_reason=message("pairs.interrupted"), lease_token=None
        )


def judge_pairs(judging_id: int) -> None:
    """Safe to deliver twice: only the holder of the lease asks."""
    judging = None if shutting_down.is_set() else take_lease(_running(), judging_id, LEASE)
    if judging is None:
        return
    try:
        with start_blocking_portal() as portal:
            reason = _TimeSlice(judging, portal).run()
    except UserError as user_error:
        reason = user_error.message
    except Exception as error:
        if is_outage(error) and not is_disk_full(error) and not judging.local:
            raise
        logger.exception("Judging pairs %s failed.", judging_id)
        reason = explain_outage(error) if is_outage(error) else message("pairs.crashed", error=type(error).__name__)
    if reason:
        judging.end_lease(status=Status.PAUSED, status_reason=reason)
    elif not judging.verdicts.filter(outcome="").exists():
        judging.end_lease(status=Status.FINISHED)
    elif judging.end_lease():
        enqueue("judge_pairs", judging.pk)


def _running() -> QuerySet[PairJudging]:
    return PairJudging.objects.filter(status=Status.RUNNING)


def _undone(judging: PairJudging) -> QuerySet[PairVerdict]:
    return judging.verdicts.filter(outcome__in=["", Outcome.UNSCORED], pair__obvious="")


def _asks_alike(one: Config, other: Config) -> bool:
    return all(
        part(one) == part(other)
        for part in (lambda c: c.models, lambda c: c.dimensions, lambda c: c.evaluation.judge_instructions)
    )


@dataclass
class _Order:
    """One of a pair's two questions."""

    base_first: bool
    prompt: Prompt
    cache_key: str
    attempts: list[Attempt] = field(default_factory=list)


def _outcome(orders: list[_Order]) -> str:
    if not orders or not all(order.attempts and order.attempts[-1].marks for order in orders):
        return Outcome.UNSCORED
    choices = {choice_in(order.attempts[-1].marks[0], base_first=order.base_first) for order in orders}
    return choices.pop() if len(choices) == 1 else Outcome.INCONSISTENT


class _TimeSlice:
    def __init__(self, judging: PairJudging, portal: BlockingPortal) -> None:
        self.judging, self.portal, self.project_id = judging, portal, judging.run.project_id
        self.spending_cap = SpendingCap(judging.config, lambda: bills_of_judging(judging))
        self.judge = judges_of(judging.config, saved_channel(judging.run.project, local=judging.local))["primary"]
        self.slots = anyio.Semaphore(judging.config.evaluation.concurrency)
        self.in_flight: dict[Future[bool], tuple[PairVerdict, list[_Order]]] = {}
        self.last_fed, self.ends_at = 0, time.monotonic() + TIME_SLICE
        self.renewed_at = time.monotonic()

    def run(self) -> Message | None:
        """Returns the reason to pause, if there is one."""
        try:
            while not shutting_down.is_set():
                if self._may_call():
                    self._feed()
                done, _ = wait(self.in_flight, timeout=RENEW_EVERY, return_when=FIRST_COMPLETED)
                if not (self.in_flight and self._save(done)):
                    break
        finally:
            for future in self.in_flight:
                future.cancel()
            self.portal.call(self.judge.sdk.close)
        if self.judge.down or not self.judging.verdicts.filter(outcome="").exists():
            return self.judge.down
        return self.spending_cap.exhausted or self.judge.silence

    def _may_call(self) -> bool:
        """Not once the lease may have gone to another worker, as it can while the database blocks this one."""
        deadline = min(self.ends_at, self.renewed_at + 0.9 * LEASE.total_seconds())
        return time.monotonic() < deadline and not (self.judge.down or self.spending_cap.exhausted)

    def _feed(self) -> None:
        concurrency = self.judging.config.evaluation.concurrency
        if len(self.in_flight) > concurrency:
            return
        waiting = self.judging.verdicts.filter(outcome="", pair__gt=self.last_fed).order_by("pair")
        verdicts = waiting.select_related("pair__version", "pair__base", "pair__run")[: 2 * concurrency]
        jobs = [(verdict, self._orders(verdict.pair)) for verdict in verdicts]
        ours = PairCall.objects.filter(verdict__pair__project=self.project_id)
        answered = trusted_replies(self.project_id, ours, {order.cache_key for _, orders in jobs for order in orders})
        for verdict, orders in jobs:
            for order in orders:
                if earlier := answered.get(order.cache_key):
                    order.attempts = [earlier.model_copy(update={"reused": True, "billed": False})]
            self.in_flight[self.portal.start_task_soon(self._ask, orders)] = verdict, orders
            self.last_fed = verdict.pair_id

    def _orders(self, pair: AnswerPair) -> list[_Order]:
        if pair.base.erased or pair.run.erased:
            return []
        answers = {True: (pair.base.record, pair.run.record), False: (pair.run.record, pair.base.record)}
        return [
            _Order(base_first, prompt, digest([*self.judge.identity, prompt.system, prompt.document]))
            for base_first, traces in answers.items()
            for prompt in [build_pair_prompt(pair.version.record, *traces, self.judging.config)]
        ]

    async def _ask(self, orders: list[_Order]) -> bool:
        """False leaves the pair for later. One order alone is worth nothing, so a pair that is begun is finished."""
        async with self.slots:
            if not self._may_call():
                return False
            for order in orders:
                if not (order.attempts or self.judge.down):
                    order.attempts = await self.judge.ask(order.prompt)
                    self.spending_cap.charge(self.judge.model, order.attempts)
        return True

    def _save(self, done: set[Future[bool]]) -> bool:
        finished = [job for future in done for job in [self.in_flight.pop(future)] if future.result()]
        with project_transaction(self.project_id):  # as an erasure does, so that no reply outlives one
            if not self.judging.renew_lease(LEASE):
                return False
            self.renewed_at = time.monotonic()
            pairs = AnswerPair.objects.filter(pk__in=[verdict.pair_id for verdict, _ in finished])
            readable = set(pairs.readable().values_list("pk", flat=True))
            calls = []
            for verdict, asked in finished:
                orders = asked if verdict.pair_id in readable else []
                verdict.outcome = _outcome(orders)
                calls += [
                    PairCall.of(
                        self.judge.model, attempt, order.cache_key, verdict=verdict, base_first=order.base_first
                    )
                    for order in orders
                    for attempt in order.attempts
                ]
            PairVerdict.objects.bulk_update([verdict for verdict, _ in finished], ["outcome"])
            PairCall.objects.bulk_create(calls)
        return True
