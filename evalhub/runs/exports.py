"""Cases, traces and results as rows. Times are in the project's zone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from evalhub.cases.cases import main_line
from evalhub.common.bulk import in_batches
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import case_row
from evalhub.core.records.report import ReportedResult
from evalhub.core.records.rubric import Dimension
from evalhub.core.records.scores import COLUMN_PREFIX
from evalhub.core.records.trace_rows import trace_row
from evalhub.models import Case, CaseTag, CaseVersion, JudgeCall, Project, Result, Run, Suite
from evalhub.runs.reports import reported, whole_results
from evalhub.runs.results import summary_of

Rows = Iterator[dict[str, Any]]
CHUNK = 200
RESULT_COLUMNS = [
    *("run", "created_at"),
    *(name for name in ReportedResult.model_fields if name != "tool_calls"),
    *("input", "final_answer", "judge_calls"),
]


def case_rows(project: Project, run: Run | None = None, suite: str = "", only: QuerySet[Case] | None = None) -> Rows:
    if run:
        versions = CaseVersion.objects.filter(pk__in=run.results.values("version")).select_related("case")
        return _case_rows((v.case, v.record) for v in versions.order_by("pk").iterator(CHUNK))
    cases = main_line(project).order_by("pk") if only is None else only
    if suite:
        if not project.suites.filter(name=suite).exists():
            raise UserError("suite.unknown", name=suite)
        cases = cases.filter(suites__name=suite)
    return _case_rows((case, case.record) for case in cases.iterator(CHUNK))


def _case_rows(cases: Iterable[tuple[Case, CaseRecord]]) -> Rows:
    for batch in in_batches(cases, CHUNK):
        pks = [case.pk for case, _ in batch]
        tags = _by_case(CaseTag.objects.filter(case__in=pks).values_list("case", "name"))
        suites = _by_case(Suite.objects.filter(cases__in=pks).values_list("cases", "name"))
        for case, record in batch:
            yield case_row(record) | {"status": case.status, "tags": tags[case.pk], "suites": suites[case.pk]}


def _by_case(pairs: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    names = defaultdict(list)
    for pk, name in pairs:
        names[pk].append(name)
    return names


def trace_rows(project: Project, run: Run | None = None) -> Rows:
    traces = project.traces.filter(results__run=run) if run else project.traces.all()
    for trace in traces.order_by("pk").iterator(CHUNK):
        started_at = trace.record.started_at and trace.record.started_at.astimezone(project.config.zone)
        yield trace_row(trace.record.model_copy(update={"started_at": started_at}))


def result_rows(project: Project, run: Run | None = None) -> Rows:
    for each in [run] if run else project.runs.listed().order_by("pk"):
        about_run = {"run": each.name, "created_at": each.created_at.astimezone(project.config.zone).isoformat()}
        dimensions, scores = _judged_dimensions(each.config), [*summary_of(each).scores]
        for result, calls in _with_calls(each):
            row: dict[str, Any] = about_run | _result_row(result, calls)
            values = result.dimensions or {}
            row |= {_dimension_column(d.name): values.get(d.name) for d in dimensions}
            yield row | {_score_column(name, row): row["scores"].get(name) for name in scores}


def _with_calls(run: Run) -> Iterator[tuple[Result, list[JudgeCall]]]:
    """Not ``prefetch_related``, whose reference cycles keep every batch in memory until garbage is collected."""
    for batch in in_batches(whole_results(run).iterator(CHUNK), CHUNK):
        calls = defaultdict(list)
        for call in JudgeCall.objects.filter(result__in=[result.pk for result in batch]):
            calls[call.result_id].append(call)
        yield from ((result, calls[result.pk]) for result in batch)


def result_columns(config: Config) -> list[str]:
    return [*RESULT_COLUMNS, *(_dimension_column(dimension.name) for dimension in _judged_dimensions(config))]


def _judged_dimensions(config: Config) -> list[Dimension]:
    return config.dimensions if config.models.primary_judge else []


def _dimension_column(name: str) -> str:
    return f"dimensions.{name}" if name in RESULT_COLUMNS else name


def _score_column(name: str, row: dict[str, Any]) -> str:
    return COLUMN_PREFIX + name if name in row else name


def _result_row(result: Result, calls: list[JudgeCall]) -> dict[str, Any]:
    return reported(result).model_dump(mode="json", exclude={"tool_calls"}) | {
        "input": result.case_record.input,
        "final_answer": result.trace_record.final_answer if result.trace else None,
        "judge_calls": [
            {"role": call.role, "model": call.model}
            | call.attempt.model_dump(mode="json")
            | {"error": call.attempt.error and str(call.attempt.error)}
            for call in calls
        ],
    }
