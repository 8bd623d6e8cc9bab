"""Storing the cases, traces and waiting results of a run that is started from files, a batch at a time."""

from collections.abc import Iterator, Sequence
from functools import cache

from django.db import transaction

from evalhub.cases.cases import SavedCase, borrow_cases, save_case_file
from evalhub.cases.edits import merge_with_edits
from evalhub.common.bulk import encoder_of, insert_rows
from evalhub.common.priority import short_batches
from evalhub.core.messages import message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.report import CaseNotes
from evalhub.core.records.spooled import PackedTrace, SpooledTraces
from evalhub.core.scoring.verdict import MISSING
from evalhub.models import Result, Run, Trace
from evalhub.runs.case_selection import Coverage

BATCH = 500  # results

WAITING = {"pending": True, "verdict": Result.Verdict.UNSCORED.value, "reasons": [], "causes": []}
NO_TRACE = {
    "pending": False,
    "verdict": Result.Verdict.MISSING.value,
    "reasons": [message("verdict.missing")],
    "causes": [MISSING],
}


def load(run: Run, coverage: Coverage, traces: SpooledTraces) -> None:
    for batch in short_batches(_trials(_cases(run, coverage), traces), BATCH):
        _store(run, batch)


def _cases(run: Run, coverage: Coverage) -> Iterator[SavedCase]:
    """Also notes on the run the cases whose edits stand against its files."""
    kept = list(coverage.kept_edits)
    if run.branch:
        for batch in short_batches(coverage.brought):
            merged = merge_with_edits(run.project, batch)
            kept += merged.kept
            yield from borrow_cases(run.project, merged.records)
    else:
        suites = [run.suite] if run.suite and coverage.joins_suite else []
        saved = save_case_file(run.project, coverage.brought, lambda _: suites)
        kept += saved.kept
        yield from saved.cases
    run.case_notes = CaseNotes(kept_edits=sorted(kept))
    for batch in short_batches(coverage.borrowed):
        yield from borrow_cases(run.project, batch)


def _trials(cases: Iterator[SavedCase], traces: SpooledTraces) -> Iterator[tuple[SavedCase, PackedTrace | None]]:
    """A case with no trace has one missing result, unless its file says that it is not in use."""
    for case in cases:
        if case.case_id in traces.case_ids:
            yield from ((case, trace) for trace in traces.of_case(case.case_id))
        elif case.is_in_use:
            yield case, None


def _store(run: Run, trials: Sequence[tuple[SavedCase, PackedTrace | None]]) -> None:
    """As ``runs.add_results``, with no model instances and the JSON as it was spooled."""
    canonical = cache(run.config.models.canonical)
    waiting, no_trace = ([encoder_of(Result, name)(state[name]) for name in WAITING] for state in (WAITING, NO_TRACE))
    traces = [(t.trace_id, t.user_id, t.json, t.input == ERASED) for _, t in trials if t]
    results = [
        (case.version_id, case.known_failure, t.trial, canonical(t.model), t.latency_ms, t.tokens, *waiting)
        if t
        else (case.version_id, case.known_failure, 1, "", None, None, *no_trace)
        for case, t in trials
    ]
    with transaction.atomic():
        keys = iter(insert_rows(Trace(project=run.project), ["external_id", "user_id", "record", "erased"], traces))
        insert_rows(
            Result(run=run),
            ["version", "known_failure", "trial", "model", "latency_ms", "tokens", *WAITING, "trace"],
            [(*result, next(keys) if t else None) for result, (_, t) in zip(results, trials, strict=True)],
        )
