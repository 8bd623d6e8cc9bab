"""What the judges would cost, before any is called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalhub.core import figures
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import read_cases
from evalhub.core.records.trace import TraceRecord, Usage
from evalhub.core.records.trace_rows import read_traces
from evalhub.core.scoring.cost import cost_of, price_of
from evalhub.core.scoring.prompt import build_prompt
from evalhub.core.tables.rows import Upload
from evalhub.models import Project, Result, Suite
from evalhub.runs.case_selection import cover

REPLY_TOKENS_PER_DIMENSION = 60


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
    placed = read_traces(traces, config.zone)
    coverage = cover(project, suite, read_cases([cases], config.zone) if cases else None, placed, config.zone)
    records = {case.case_id: case for case in [*coverage.brought, *coverage.borrowed]}
    if traces:
        return _estimate([(records[t.record.case_id], t.record) for t in placed if not t.record.error], 1, config)
    asked = [case for case in records.values() if case.is_in_use]
    earlier = _latest_answers(project, coverage.suite or Suite.DEFAULT)
    found = _estimate([(case, earlier.get(case.case_id, TraceRecord())) for case in asked], trials, config)
    basis = message("estimate.basis", known=sum(case.case_id in earlier for case in asked), n=len(asked))
    return replace(found, text=f"{found.text} {basis}") if found.answers else found


def _latest_answers(project: Project, suite: str) -> dict[str, TraceRecord]:
    run = project.runs.on_trend().filter(suite__name=suite).order_by("created_at").last()
    answered = Result.objects.filter(run=run, agent_error=False, trace__erased=False)
    return dict(answered.values_list("version__case__case_id", "trace__record"))


def _estimate(answers: Sequence[tuple[CaseRecord, TraceRecord]], times: int, config: Config) -> CostEstimate:
    if not config.models.primary_judge:
        return CostEstimate(0, 0, 0, 0, str(message("estimate.no_judge")))
    prompts = (build_prompt(case, trace, config) for case, trace in answers)
    count, sent = times * len(answers), times * sum(_tokens(p.system) + _tokens(p.document) for p in prompts)
    usage = Usage(input=sent, output=count * len(config.dimensions) * REPLY_TOKENS_PER_DIMENSION)
    models = [model for model in (config.models.primary_judge, config.models.arbiter_judge) if model]
    if unpriced := [model for model in models if price_of(model, config) is None]:
        text = message("estimate.unpriced", answers=count, tokens=figures.amount(usage.total), models=unpriced)
        return CostEstimate(count, usage.at_least, None, None, str(text))
    costs = [cost_of(model, usage, config) or 0 for model in models]
    low, high = costs[0], sum(costs)
    return CostEstimate(count, usage.at_least, low, high, str(_priced(count, low, high, config)))


def _priced(answers: int, low: float, high: float, config: Config) -> Message:
    amounts = {"low": figures.money(low), "high": figures.money(high), "currency": config.cost.currency}
    if config.models.arbiter_judge:
        return message("estimate.range", answers=answers, **amounts)
    return message("estimate.amount", answers=answers, **amounts)


def _tokens(text: str) -> int:
    """Tokenisers differ. Most give about four characters of English a token, and one of Chinese."""
    plain = len(text.encode("ascii", "ignore"))
    return plain // 4 + len(text) - plain
