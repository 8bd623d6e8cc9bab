"""Which answers a rubric asks about, where its dimensions differ from case to case."""

from collections.abc import Iterator

from django.db.models import QuerySet

from evalhub.core.records.case import CaseRecord
from evalhub.core.records.live import case_of
from evalhub.core.records.rubric import can_be_graded, questions_about
from evalhub.core.records.trace import TraceRecord
from evalhub.models import Result, Rubric


def unasked_traces(results: QuerySet[Result], rubric: Rubric) -> set[int]:
    """The answers about which a reviewer would have no question."""
    return {pk for pk, case, trace in _answers(results, rubric) if not questions_about(case, trace, rubric.criteria)}


def ungradable_traces(results: QuerySet[Result], rubric: Rubric) -> set[int]:
    """Those, and the answers that lack the passages for some question. People's levels give them no verdict."""
    return {pk for pk, case, trace in _answers(results, rubric) if not can_be_graded(case, trace, rubric.criteria)}


def _answers(results: QuerySet[Result], rubric: Rubric) -> Iterator[tuple[int, CaseRecord, TraceRecord]]:
    """None to check if some dimension is always asked and none needs passages. An erased answer no longer tells."""
    needs_traces = any(criterion.needs for criterion in rubric.criteria)
    if not needs_traces and any(criterion.is_always_asked for criterion in rubric.criteria):
        return
    rows = results.filter(trace__erased=False).values_list("trace", "version__record", "trace__record")
    for pk, case, trace in rows.iterator(200):
        yield pk, case or case_of(trace), trace
