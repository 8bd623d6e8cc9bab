"""What a run's judges have cost, and whether it may spend more."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, Sum

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.trace import Usage
from evalhub.core.scoring.cost import cost_of, price_of, total, with_missing_prices
from evalhub.core.scoring.reply import Attempt
from evalhub.models import JudgeCall, Project, Run


@dataclass(frozen=True)
class Bill:
    model: str
    calls: int
    uncounted: int  # calls whose tokens the endpoint did not report, so that the cost is a lower bound
    usage: Usage
    cost: float | None


def bills(calls: QuerySet[JudgeCall], config: Config) -> list[Bill]:
    rows = (
        calls.filter(billed=True)
        .values("model")
        .annotate(calls=Count("result"), uncounted=Count("result", filter=Q(input_tokens=None)))
        .annotate(sent=Sum("input_tokens"), received=Sum("output_tokens"), cached=Sum("cached_tokens"))
        .order_by("model")
    )
    return [
        Bill(row["model"], row["calls"], row["uncounted"], usage, cost_of(row["model"], usage, config))
        for row in rows
        for usage in [Usage(input=row["sent"], output=row["received"], cached=row["cached"])]
    ]


def bills_of(run: Run, config: Config) -> list[Bill]:
    return bills(JudgeCall.objects.filter(result__run=run), config)


@dataclass(frozen=True)
class Spending:
    bills: list[Bill]
    currency: str
    judged: int
    reused: int

    @property
    def total(self) -> float | None:
        return total(bill.cost for bill in self.bills)

    @property
    def per_thousand(self) -> float | None:
        """A call whose tokens are unknown is taken to cost what that model's others did."""
        if self.total is None or not self.judged:
            return None
        whole = sum(bill.cost * bill.calls / (bill.calls - bill.uncounted) for bill in self.bills if bill.cost)
        return 1000 * whole / self.judged

    @property
    def uncounted(self) -> int:
        return sum(bill.uncounted for bill in self.bills)


def priced_config(run: Run, project: Project) -> Config:
    """A run keeps the prices of its day. Those that it lacked are the project's, which may have been entered since."""
    return with_missing_prices(run.config, project.config)


def spending_of(run: Run) -> Spending:
    config = priced_config(run, run.project)
    counts = JudgeCall.objects.filter(result__run=run).aggregate(
        judged=Count("result", distinct=True), reused=Count("result", filter=Q(reused=True))
    )
    return Spending(bills_of(run, config), config.cost.currency, **counts)


class SpendingCap:
    """A run's spending against its cap. A cap that cannot be enforced stops the run too."""

    def __init__(self, run: Run) -> None:
        self.config, self.cap = run.config, run.config.cost.cap_per_run
        self.spent, self.blind_to = 0.0, ""
        if self.cap is None:
            return
        for model in filter(None, [self.config.models.primary_judge, self.config.models.arbiter_judge]):
            if price_of(model, self.config) is None:
                raise UserError("run.cap_needs_price", model=model)
        self.spent = sum(bill.cost or 0 for bill in bills_of(run, self.config))

    def charge(self, model: str, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            cost = cost_of(model, attempt.usage, self.config) if attempt.billed else 0
            self.spent += cost or 0
            if cost is None and attempt.marks:
                self.blind_to = model

    @property
    def exhausted(self) -> Message | None:
        if self.cap is None:
            return None
        if self.blind_to:
            return message("run.cap_needs_tokens", model=self.blind_to)
        if self.spent >= self.cap:
            return message(
                "run.cap_reached", spent=round(self.spent, 4), cap=self.cap, currency=self.config.cost.currency
            )
        return None
