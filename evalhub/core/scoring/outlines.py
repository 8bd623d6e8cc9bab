"""A run as it is compared: each result's figures are in memory, and its words are read when they are needed.

An outline takes a few hundred bytes, where a whole result takes ten thousand.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from sys import intern
from tempfile import TemporaryFile
from typing import IO, NamedTuple, TypeVar

from evalhub.core.json_stream import read_members
from evalhub.core.messages import UserError
from evalhub.core.records.report import CaseNotes, Report, ReportedResult, ReportHead, Summary
from evalhub.core.tables.encodings import open_text

CASES_AT_ONCE = 200

Reader = Callable[[Sequence[int]], Mapping[int, ReportedResult]]  # by the outlines' keys
Results = list[ReportedResult]


class CheckOutline(NamedTuple):
    type: str
    passed: bool


class Outline(NamedTuple):
    key: int  # by which its run finds the whole result
    case_id: str
    case_version: str
    verdict: str
    risk_level: str | None
    dimensions: Mapping[str, float] | None
    scores: Mapping[str, bool | float]
    checks: tuple[CheckOutline, ...]
    call_count: int | None
    score: float | None
    known_failure: bool
    floor_breach: bool
    agent_error: bool
    judge_failed: bool
    tokens: int | None
    latency_ms: float | None


R = TypeVar("R", bound=Outline | ReportedResult)


@dataclass(frozen=True)
class OutlinedRun:
    run: str
    status: str
    partial: bool
    scorecard: str
    results: Sequence[Outline]
    summary: Callable[[], Summary]
    read: Reader
    # A cheaper reader, with digests in place of words. It leaves out the results that have none.
    read_digests: Reader | None = None
    case_notes: CaseNotes = field(default_factory=CaseNotes)
    idle_rules: Sequence[str] = ()

    @cached_property
    def cases(self) -> dict[str, list[Outline]]:
        return by_case(self.results)


def by_case(results: Iterable[R]) -> dict[str, list[R]]:
    cases = defaultdict(list)
    for result in results:
        cases[result.case_id].append(result)
    return dict(cases)


def outline_of(result: ReportedResult, key: int) -> Outline:
    return Outline(
        key=key,
        case_id=intern(result.case_id),
        case_version=intern(result.case_version),
        verdict=intern(result.verdict),
        risk_level=result.risk_level,
        dimensions=shared_values(result.dimensions or {}),
        scores=shared_values(result.scores),
        checks=shared_checks(*((check.type, check.passed) for check in result.checks)),
        call_count=result.call_count,
        score=result.score,
        known_failure=result.known_failure,
        floor_breach=result.floor_breach,
        agent_error=result.agent_error,
        judge_failed=result.judge_failed,
        tokens=result.tokens,
        latency_ms=result.latency_ms,
    )


def shared_values(values: Mapping[str, float]) -> Mapping[str, float]:
    """Most results have the same few values, so one copy serves them all."""
    return _values(*values.items())


@lru_cache(4096)
def _values(*items: tuple[str, float]) -> Mapping[str, float]:
    return {intern(name): value for name, value in items}


@lru_cache(4096)
def shared_checks(*checks: tuple[str, bool]) -> tuple[CheckOutline, ...]:
    return tuple(map(CheckOutline._make, checks))


def outlined(report: Report | OutlinedRun) -> OutlinedRun:
    if isinstance(report, OutlinedRun):
        return report
    results = report.results
    outlines = [outline_of(result, key) for key, result in enumerate(results)]
    return _with_head(report, outlines, lambda keys: {key: results[key] for key in keys})


@contextmanager
def saved_report(file: IO[bytes], name: str) -> Iterator[OutlinedRun]:
    """A file of ``report --json``. Its results wait in a temporary file, where a key is the start of a line."""

    def keep(item: object) -> Outline:
        outline = outline_of(ReportedResult.model_validate(item), spool.tell())
        spool.write(f"{json.dumps(item)}\n".encode())
        return outline

    def read_one(key: int) -> ReportedResult:
        spool.seek(key)
        return ReportedResult.model_validate(json.loads(spool.readline()))

    with TemporaryFile() as spool:
        try:
            members = read_members(open_text(file).text, "results")
            found = {key: list(map(keep, value)) if key == "results" else value for key, value in members}
            head, outlines = ReportHead.model_validate(found), found["results"]
        except (ValueError, KeyError, RecursionError):
            raise UserError("cli.not_a_report").at(name) from None
        yield _with_head(head, outlines, lambda keys: {key: read_one(key) for key in keys})


def _with_head(head: ReportHead, results: list[Outline], read: Reader) -> OutlinedRun:
    names = ["run", "status", "partial", "scorecard", "case_notes", "idle_rules"]
    facts = {name: getattr(head, name) for name in names}
    return OutlinedRun(results=results, summary=lambda: head.summary, read=read, **facts)


def read_pairs(
    base: OutlinedRun, run: OutlinedRun, case_ids: Iterable[str], *, digests: bool = False
) -> Iterator[tuple[str, Results, Results]]:
    """Each case with its trials in both runs, read a batch at a time. With ``digests``, they may lack their words."""
    remaining = iter(case_ids)
    while batch := list(islice(remaining, CASES_AT_ONCE)):
        before: dict[str, Results] = {}
        after: dict[str, Results] = {}
        if digests and base.read_digests and run.read_digests:
            before, after = _read(base, base.read_digests, batch), _read(run, run.read_digests, batch)
        # A digest compares only with another, so a case that lacks one in either run is read whole in both.
        if rest := [case_id for case_id in batch if case_id not in before or case_id not in after]:
            before, after = before | _read(base, base.read, rest), after | _read(run, run.read, rest)
        # A case is left out if its results have been deleted meanwhile.
        yield from ((each, before[each], after[each]) for each in batch if each in before and each in after)


def _read(run: OutlinedRun, reader: Reader, case_ids: list[str]) -> dict[str, Results]:
    """The cases for which the reader has every trial."""
    wanted = {case_id: [outline.key for outline in run.cases.get(case_id, [])] for case_id in case_ids}
    found = reader([key for keys in wanted.values() for key in keys])
    return {case_id: [found[key] for key in keys] for case_id, keys in wanted.items() if found.keys() >= set(keys)}
