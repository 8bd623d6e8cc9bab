"""The server's side of scorers: it hands out each case and trace, and takes back what the scorers returned."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from evalhub.common.bulk import update_many
from evalhub.core.records.case_rows import case_row
from evalhub.core.records.scores import ScorerOutput
from evalhub.core.records.trace_rows import trace_row
from evalhub.core.values import Value
from evalhub.models import Result, Run
from evalhub.runs.states import start

BATCH = 100


class ScorerInput(Value):
    id: int  # of the result
    case: dict[str, Any]
    trace: dict[str, Any]
    scorers: list[str]  # those that have not run on it, or that failed


def scorer_inputs(run: Run, after: int) -> list[ScorerInput]:
    results = _with_text(run).filter(pk__gt=after).select_related("version", "trace").order_by("pk")[:BATCH]
    return [
        ScorerInput(
            id=result.pk,
            case=case_row(result.case_record),
            trace={"tool_calls": []} | trace_row(result.trace_record),
            scorers=[name for name in run.scorers if _is_due(run, result.scorer_outputs.get(name))],
        )
        for result in results
    ]


@transaction.atomic
def save_scorer_outputs(run: Run, outputs: Mapping[int, dict[str, ScorerOutput]], *, is_last: bool) -> None:
    """A run that was stopped meanwhile stays stopped."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
    if not run.is_running:
        return
    results = list(_with_text(run).filter(pk__in=outputs).only("scorer_outputs", "run").select_for_update(of=["self"]))
    for result in results:
        result.scorer_outputs |= {name: out for name, out in outputs[result.pk].items() if name in run.scorers}
        result.pending = True
    update_many(results, ["scorer_outputs", "pending"])
    start(run, awaits_scorers=not is_last)


def _is_due(run: Run, output: ScorerOutput | None) -> bool:
    """A scorer that failed inside a fixture cannot be tried again, so its error stays."""
    return output is None or bool(output.error and not run.has_fixture)


def _with_text(run: Run) -> QuerySet[Result]:
    return run.results.filter(trace__erased=False)
