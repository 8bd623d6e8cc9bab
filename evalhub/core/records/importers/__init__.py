"""Rows from promptfoo, Langfuse, Ragas and DeepEval, known by their shape and rewritten as EvalHub's own rows.

Each converter returns the rows that take a row's place, or None if the row does not have its tool's shape.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from evalhub.core.records.importers import deepeval, langfuse, promptfoo, ragas
from evalhub.core.records.importers.base import Fields, Import, Values, fields_of, rows_in_place_of
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import Row, Upload

Converter = Callable[[Fields, Import], list[Values] | None]

CASE_CONVERTERS: list[Converter] = [promptfoo.cases, langfuse.cases, deepeval.cases, ragas.cases]
TRACE_CONVERTERS: list[Converter] = [langfuse.traces, deepeval.traces, ragas.traces]


def converted_cases(rows: Iterable[Row], upload: Upload, names: Names) -> Iterator[Row]:
    return _converted(rows, CASE_CONVERTERS, Import(upload, names))


def converted_traces(rows: Iterable[Row], upload: Upload, names: Names) -> Iterator[Row]:
    return _converted(langfuse.with_observations_joined(rows), TRACE_CONVERTERS, Import(upload, names))


def _converted(rows: Iterable[Row], converters: Sequence[Converter], state: Import) -> Iterator[Row]:
    for row in rows:
        converted = row.parse(partial(_convert, fields_of(row), converters, state))
        yield from [row] if converted is None else rows_in_place_of(row, converted, state.names)
    state.finish()


def _convert(fields: Fields, converters: Sequence[Converter], state: Import, _values: Values) -> list[Values] | None:
    return next((rows for convert in converters if (rows := convert(fields, state)) is not None), None)
