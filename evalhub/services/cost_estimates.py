"""What the judges would cost, before any is called."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalhub.formats import figures
from evalhub.formats.cases import read_cases
from evalhub.formats.config import Config
from evalhub.formats.messages import Message, say
from evalhub.formats.records import Usage
from evalhub.formats.tables import Upload
from evalhub.formats.traces import read_traces
from evalhub.models import Project
from evalhub.scoring.cost import cost_of, price_of
from evalhub.scoring.prompt import build_prompt
from evalhub.services.coverage import cover

REPLY_TOKENS_PER_DIMENSION = 60


@dataclass(frozen=True)
class CostEstimate:
    answers: int
    tokens: int  # for one judge to score them all
    low: float | None  # if the arbiter is never needed
    high: float | None  # if it always is
    text: str


def estimate_cost(
    project: Project, config: Config, traces: Sequence[Upload], cases: Upload | None, suite: str
) -> CostEstimate:
    placed = read_traces(traces, config.zone)
    coverage = cover(project, suite, read_cases([cases], config.zone) if cases else None, placed, config.zone)
    records = {case.case_id: case for case in [*coverage.brought, *coverage.borrowed]}
    judged = [trace.record for trace in placed if config.models.primary_judge and not trace.record.error]
    prompts = (build_prompt(records[trace.case_id], trace, config) for trace in judged)
    sent = sum(_tokens(prompt.system) + _tokens(prompt.document) for prompt in prompts)
    received = len(judged) * len(config.dimensions) * REPLY_TOKENS_PER_DIMENSION

    models = [model for model in (config.models.primary_judge, config.models.arbiter_judge) if model]
    if unpriced := [model for model in models if price_of(model, config) is None]:
        text = say("estimate.unpriced", answers=len(judged), tokens=figures.amount(sent + received), models=unpriced)
        return CostEstimate(len(judged), sent + received, None, None, str(text))
    costs = [cost_of(model, Usage(input=sent, output=received), config) or 0 for model in models]
    low, high = sum(costs[:1]), sum(costs)
    return CostEstimate(len(judged), sent + received, low, high, str(_priced(len(judged), low, high, config)))


def _priced(answers: int, low: float, high: float, config: Config) -> Message:
    amounts = {"low": figures.money(low), "high": figures.money(high), "currency": config.cost.currency}
    if not config.models.primary_judge:
        return say("estimate.no_judge")
    if config.models.arbiter_judge:
        return say("estimate.range", answers=answers, **amounts)
    return say("estimate.amount", answers=answers, **amounts)


def _tokens(text: str) -> int:
    """Tokenisers differ. Most give about four characters of English a token, and one of Chinese."""
    plain = len(text.encode("ascii", "ignore"))
    return plain // 4 + len(text) - plain
