"""What a run's judges have cost, and whether it may spend more."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, Sum

from evalhub.formats.config import Config
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.records import Usage
from evalhub.models import JudgeCall, Run
from evalhub.scoring.cost import cost_of, price_of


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
        .annotate(calls=Count("pk"), uncounted=Count("pk", filter=Q(input_tokens=None)))
        .annotate(sent=Sum("input_tokens"), received=Sum("output_tokens"))
        .order_by("model")
    )
    return [
        Bill(row["model"], row["calls"], row["uncounted"], usage, cost_of(row["model"], usage, config))
        for row in rows
        for usage in [Usage(input=row["sent"], output=row["received"])]
    ]


def bills_of(run: Run, config: Config) -> list[Bill]:
    return bills(JudgeCall.objects.filter(result__run=run), config)


class Allowance:
    """A run's spending against its cap. A cap that cannot be enforced stops the run too."""

    def __init__(self, run: Run) -> None:
        self.config, self.cap = run.config, run.config.cost.cap_per_run
        self.spent, self.blind_to = 0.0, ""
        if self.cap is None:
            return
        for model in filter(None, [self.config.models.primary_judge, self.config.models.arbiter_judge]):
            if price_of(model, self.config) is None:
                raise Refusal("run.cap_needs_price", model=model)
        self.spent = sum(bill.cost or 0 for bill in bills_of(run, self.config))

    def charge(self, calls: Iterable[JudgeCall]) -> None:
        for call in calls:
            cost = cost_of(call.model, call.attempt.usage, self.config) if call.billed else 0
            self.spent += cost or 0
            if cost is None and call.attempt.marks:
                self.blind_to = call.model

    @property
    def exhausted(self) -> Message | None:
        if self.cap is None:
            return None
        if self.blind_to:
            return say("run.cap_needs_tokens", model=self.blind_to)
        if self.spent >= self.cap:
            return say("run.cap_reached", spent=round(self.spent, 4), cap=self.cap, currency=self.config.cost.currency)
        return None
