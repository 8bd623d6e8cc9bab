"""What the agent's own answers cost, at the project's prices."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from evalhub.core.config.settings import Config
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.comparison import Means
from evalhub.core.scoring.cost import cost_of, total
from evalhub.models import Trace

MOST_READ = 200  # pairs. Only a trace tells input tokens from output tokens, and traces are large.


def cost_means(pairs: Iterable[tuple[TraceRecord, TraceRecord]], config: Config) -> list[Means]:
    """One row of the table, or none if no pair's cost is known on both sides."""
    costs = [(_cost(before, config), _cost(after, config)) for before, after in pairs]
    known = [(before, after) for before, after in costs if before is not None and after is not None]
    return [Means("cost", "", fmean(c for c, _ in known), fmean(c for _, c in known), len(known))] if known else []


def stored_cost_means(trace_ids: Sequence[tuple[int, int]], config: Config) -> list[Means]:
    """Of many pairs, an evenly spread share is read."""
    if not (config.cost.prices and trace_ids):
        return []
    chosen = trace_ids[:: -(-len(trace_ids) // MOST_READ)]
    records = dict(Trace.objects.filter(pk__in=[pk for pair in chosen for pk in pair]).values_list("pk", "record"))
    return cost_means(((records[before], records[after]) for before, after in chosen), config)


def _cost(trace: TraceRecord, config: Config) -> float | None:
    if len({call.model for call in trace.model_calls} - {""}) > 1:
        return total(cost_of(call.model, call.usage, config) for call in trace.model_calls)
    return cost_of(trace.model, trace.token_usage, config)
