"""What a run's judges have cost, whether it may spend more, and what they would cost before any is called."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from evalhub.core import figures
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import stream_cases
from evalhub.core.records.rubric import questions_about
from evalhub.core.records.spooled import SpooledCases
from evalhub.core.records.trace import TraceRecord, Usage
from evalhub.core.scoring.cost import cost_of, price_of, total, with_missing_prices
from evalhub.core.scoring.failure_checks import FailureCheck
from evalhub.core.scoring.prompt import build_prompt
from evalhub.core.scoring.reply import Attempt
from evalhub.core.tables.rows import Upload
from evalhub.models import JudgeCall, Project, Result, Run
from evalhub.projects.projects import suite_settings
from evalhub.runs.case_selection import cover
from evalhub.runs.question_matching import read_and_match

REPLY_TOKENS_PER_DIMENSION = 60


@dataclass(frozen=True)
class Bill:
    model: str
    calls: int
    uncounted: int  # calls whose tokens the endpoint did not report, so that the cost is a lower bound
    usage: Usage
    cost: float | None
    is_user: bool = False  # the simulated user's, not a judge's


def bills(calls: QuerySet[Any], config: Config) -> list[Bill]:
    rows = (
        calls.filter(billed=True)
        .values("model")
        .annotate(calls=Count("billed"), uncounted=Count("billed", filter=Q(input_tokens=None)))
        .annotate(sent=Sum("input_tokens"), received=Sum("output_tokens"), cached=Sum("cached_tokens"))
        .order_by("model")
    )
    return [
        Bill(row["model"], row["calls"], row["uncounted"], usage, cost_of(row["model"], usage, config))
        for row in rows
        for usage in [Usage(input=row["sent"], output=row["received"], cached=row["cached"])]
    ]


def bills_of(run: Run, config: Config) -> list[Bill]:
    return bills(JudgeCall.objects.filter(result__run=run), config) + [
        Bill(model, totals.calls, totals.uncounted, totals.usage, cost_of(model, totals.usage, config), is_user=True)
        for model, totals in run.user_calls.items()
    ]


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
    """A run keeps the prices that it started with.

    A missing price comes from the project, where it may have been added.
    """
    return with_missing_prices(run.config, project.config)


def spending_of(run: Run) -> Spending:
    config = priced_config(run, run.project)
    counts = JudgeCall.objects.filter(result__run=run).aggregate(
        judged=Count("result", distinct=True), reused=Count("result", filter=Q(reused=True))
    )
    if run.user_calls:  # conversations cost money whether or not a judge reads them
        counts["judged"] = run.results.filter(trace__isnull=False).count()
    return Spending(bills_of(run, config), config.cost.currency, **counts)


class SpendingCap:
    """A job's spending, with its earlier bills, against its cap. A cap that cannot be enforced stops the job too."""

    def __init__(self, config: Config, earlier: Callable[[], list[Bill]] = list) -> None:
        self.config, self.cap = config, config.cost.cap_per_run
        self.spent, self.blind_to = 0.0, ""
        if self.cap is None:
            return
        for model in filter(None, [self.config.models.primary_judge, self.config.models.arbiter_judge]):
            if price_of(model, self.config) is None:
                raise UserError("run.cap_needs_price", model=model)
        self.spent = sum(bill.cost or 0 for bill in earlier())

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


@dataclass(frozen=True)
class CostEstimate:
    answers: int
    tokens: int  # for one judge to score them all
    low: float | None  # if the arbiter is never needed
    high: float | None  # if it always is
    text: str


def estimate_cost(
    project: Project, config: Config, traces: Sequence[Upload], cases: Upload | None, suite: str, trials: int = 1
) -> CostEstimate:
    """With no traces, for an agent that is yet to be asked each case so many times."""
    brought = SpooledCases(stream_cases([cases], config.zone)) if cases else None
    placed = read_and_match(project, traces, brought, suite, config.zone)
    coverage = cover(project, suite, brought, placed, config.zone)
    config = suite_settings(project, config, coverage.suite_name)
    records = {case.case_id: case for case in [*coverage.brought, *coverage.borrowed]}
    checks = project.failure_types.checks()
    if traces:
        answers = [(records[trace.case_id], record) for trace in placed if not (record := trace.record).error]
        return _estimate(answers, 1, config, checks)
    asked = [case for case in records.values() if case.is_in_use]
    earlier = _latest_answers(project, coverage.suite_name)
    found = _estimate([(case, earlier.get(case.case_id, TraceRecord())) for case in asked], trials, config, checks)
    basis = _(
        "The estimate assumes that answers are as long as in the suite’s last run, which has %(known)s of the "
        "%(n)s cases. The other cases are estimated without an answer, so they will cost more."
    ) % {"known": sum(case.case_id in earlier for case in asked), "n": len(asked)}
    remarks = [basis] if found.answers else []
    if any(case.user_scenario for case in asked):
        remarks.append(_("The estimate does not include the cost of the simulated user."))
    return replace(found, text=" ".join([found.text, *remarks]))


def _latest_answers(project: Project, suite: str) -> dict[str, TraceRecord]:
    run = project.runs.on_trend().filter(suite__name=suite).order_by("created_at").last()
    answered = Result.objects.filter(run=run, agent_error=False, trace__erased=False)
    return dict(answered.values_list("version__case__case_id", "trace__record"))


def _estimate(
    answers: Sequence[tuple[CaseRecord, TraceRecord]], times: int, config: Config, checks: list[FailureCheck]
) -> CostEstimate:
    if not config.models.primary_judge:
        return CostEstimate(0, 0, 0, 0, _("No judge is set, so the run costs nothing."))
    answers = [(case, trace) for case, trace in answers if any(d.applies_to(case) for d in config.dimensions)]
    builders = [build_prompt, *(check.prompt for check in checks)]
    prompts = (build(case, trace, config) for case, trace in answers for build in builders)
    count, sent = times * len(answers), times * sum(_tokens(p.system) + _tokens(p.document) for p in prompts)
    marks = sum(len(questions_about(case, trace, config.dimensions)) + len(checks) for case, trace in answers)
    usage = Usage(input=sent, output=times * marks * REPLY_TOKENS_PER_DIMENSION)
    models = [model for model in (config.models.primary_judge, config.models.arbiter_judge) if model]
    if unpriced := [model for model in models if price_of(model, config) is None]:
        text = _(
            "Judging %(answers)s answers takes about %(tokens)s tokens. "
            "The cost is unknown, because there is no price for %(models)s."
        ) % {"answers": count, "tokens": figures.amount(usage.total), "models": _(", ").join(unpriced)}
        return CostEstimate(count, usage.at_least, None, None, text)
    costs = [cost_of(model, usage, config) or 0 for model in models]
    low, high = costs[0], sum(costs)
    return CostEstimate(count, usage.at_least, low, high, _priced(count, low, high, config))


def _priced(answers: int, low: float, high: float, config: Config) -> str:
    amounts = {"low": figures.money(low), "high": figures.money(high), "currency": config.cost.currency}
    if config.models.arbiter_judge:
        text = _(
            "Judging %(answers)s answers costs about %(low)s %(currency)s, "
            "and up to %(high)s if the arbiter scores every answer."
        )
    else:
        text = _("Judging %(answers)s answers costs about %(low)s %(currency)s.")
    return text % {"answers": answers, **amounts}


def _tokens(text: str) -> int:
    """Tokenisers differ. Most give about four characters of English a token, and one of Chinese."""
    plain = len(text.encode("ascii", "ignore"))
    return plain // 4 + len(text) - plain
