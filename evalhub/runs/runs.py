"""Starting a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from evalhub.common.bulk import insert_many
from evalhub.common.conflicts import lock_project
from evalhub.common.names import clean_name, first_free
from evalhub.common.priority import short_batches
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message, some_of
from evalhub.core.records.case_rows import stream_cases
from evalhub.core.records.report import CaseNotes
from evalhub.core.records.spooled import SpooledCases, SpooledTraces
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.usage import CallTotals
from evalhub.core.scoring.scorecard import scorecard_of
from evalhub.core.tables.rows import Upload
from evalhub.core.values import digest
from evalhub.models import Case, Project, Result, Rubric, Run, Scorecard, Suite, Trace
from evalhub.projects.projects import open_suite, suite_settings
from evalhub.runs.case_selection import cover, unread_fields
from evalhub.runs.loading import NO_TRACE, load
from evalhub.runs.question_matching import read_and_match
from evalhub.runs.states import start


def start_from_files(
    project: Project, config: Config, traces: Sequence[Upload], cases: Upload | None, **options: Any
) -> Run:
    """Both files are read to the end before anything is written."""
    # One file may be given as both. Then a column is unread only if neither reading takes it.
    is_both = cases is not None and any(map(cases.is_same_file, traces))
    case_file = replace(cases, notes=[]) if cases and is_both else cases
    records = SpooledCases(stream_cases([case_file], config.zone)) if case_file else None
    placed = read_and_match(project, traces, records, options.get("suite", ""), config.zone)
    unread = unread_fields(project, options.get("suite", ""), placed, has_cases=cases is not None)
    if is_both:
        in_cases = {name for record in records or () for name in record.metadata}
        unread = [name for name in unread if name in in_cases]
    if unread:
        traces[0].note(message("case.metadata", names=some_of(unread, 20)))
    return start_run(project, config, placed, cases=records, notes=traces[0].notes, **options)


def start_run(
    project: Project,
    config: Config,
    traces: SpooledTraces,
    *,
    cases: SpooledCases | None = None,
    name: str = "",
    suite: str = "",
    branch: str = "",
    local: bool = False,
    scorers: Mapping[str, str] | None = None,
    has_fixture: bool = False,
    notes: list[Message] | None = None,
) -> Run:
    """The settings of the run's suite are laid over ``config`` here, because the traces may decide the suite."""
    coverage = cover(project, suite, cases, traces, config.zone)
    config = suite_settings(project, config, coverage.suite_name, notes)
    branch = branch and clean_name(branch, limit=200)
    models = sorted(set(map(config.models.canonical, traces.models)) - {""})

    options: dict[str, Any] = {"branch": branch, "local": local, "scorers": scorers, "awaits_scorers": bool(scorers)}
    with new_run(project, config, name, open_suite(project, coverage.suite), **options) as run:
        run.agent_model, run.has_fixture = ", ".join(models), has_fixture
        run.user_calls = {model: CallTotals.of(usages) for model, usages in traces.user_calls.items() if usages}
        load(run, coverage, traces)
    return run


def rescore(
    source: Run,
    config: Config,
    name: str = "",
    *,
    only: QuerySet[Result] | None = None,
    kind: str = Run.Kind.RESCORE,
    local: bool = False,
    scorers: Mapping[str, str] | None = None,
    awaits_scorers: bool = False,
    has_fixture: bool = False,
) -> Run:
    """Score the same traces and case versions, or ``only`` some of them, under other settings.

    A server cannot run scorers, so the source's scorers and their outputs are kept unless the caller sends new ones.
    With a fixture they cannot run again anywhere, so the outputs of those that have not changed are kept.
    """
    scorers = source.scorers if scorers is None else scorers
    results = source.results.all() if only is None else only
    if results.filter(trace__erased=True).exists() and not results.filter(trace__erased=False).exists():
        raise UserError("blanked.run")
    name = name or first_free(f"{source.name[:180]}-rescored", source.project.runs.all())
    options: dict[str, Any] = {"kind": kind, "local": local, "scorers": scorers, "awaits_scorers": awaits_scorers}
    with new_run(source.project, config, name, source.suite, branch=source.branch, **options) as run:
        run.source, run.agent_model = source, source.agent_model
        run.partial = source.partial or (only is not None and only.count() < source.results.count())
        kept = ["version_id", "trial", "trace_id", "known_failure", "model", "latency_ms", "tokens"]
        kept += ["for_judges"] if only is None else []  # results that were picked out are picked to be judged
        run.has_fixture = has_fixture or source.has_fixture
        kept += [] if awaits_scorers and not run.has_fixture else ["scorer_outputs"]
        unchanged = {name for name, _ in scorers.items() & source.scorers.items()}
        for rows in short_batches(list(results.order_by("pk").values(*kept))):
            for row in rows:
                outputs = row.get("scorer_outputs", {})
                row["scorer_outputs"] = {name: output for name, output in outputs.items() if name in unchanged}
            add_results(Result(run=run, **row) for row in rows)
    return run


@contextmanager
def new_run(
    project: Project,
    config: Config,
    name: str,
    suite: Suite | None,
    *,
    kind: str = Run.Kind.SUITE,
    branch: str = "",
    local: bool = False,
    scorers: Mapping[str, str] | None = None,
    awaits_scorers: bool = False,
) -> Iterator[Run]:
    """A run stays hidden while the block loads it. Then it starts, or is gone if loading failed."""
    name = name and _unused(project, clean_name(name, limit=200))
    run = Run(project=project, name=name, kind=kind, suite=suite, branch=branch, config=config, local=local)
    run.scorers = dict(scorers or {})
    if config.models.primary_judge and kind != Run.Kind.WATCH:
        run.failure_checks = project.failure_types.checks()
    run.rubric, run.scorecard = rubric_for(project, config), _scorecard_for(run)
    run.own_settings = project.config.changes_for_run(run.suite_name, config)
    run.save()
    try:
        yield run
        run.case_notes = _case_notes(run)
        _reveal(run, awaits_scorers=awaits_scorers)
    except BaseException:
        discard(run)
        raise


@transaction.atomic
def add_results(results: Iterable[Result]) -> None:
    """Store results that wait to be scored, with those of their traces that are new."""
    results = list(results)
    insert_many([result.trace for result in results if result.trace_id is None and result.trace])
    for result in results:
        if result.trace_id is None and result.trace is None:
            for name, value in NO_TRACE.items():
                setattr(result, name, value)
    insert_many(results)


def result_of(run: Run, trace: TraceRecord) -> Result:
    return Result(
        run=run,
        trial=trace.trial,
        trace=Trace.of(run.project, trace),
        model=run.config.models.canonical(trace.model),
        latency_ms=trace.latency_ms,
        tokens=trace.token_usage.total,
    )


def rubric_for(project: Project, config: Config) -> Rubric:
    criteria = [dimension.criterion for dimension in config.dimensions]
    key = digest({c.name: c.model_dump(mode="json", exclude_defaults=True) for c in criteria})
    rubric, _ = project.rubrics.get_or_create(digest=key, defaults={"criteria": criteria})
    return rubric


def discard(run: Run) -> None:
    """Remove a run that never finished loading."""
    for batch in short_batches(list(run.results.values_list("pk", flat=True)), rest=True):
        with transaction.atomic():
            if run.kind == Run.Kind.SUITE:  # any other shares its traces
                Trace.objects.filter(results__in=batch).only("pk").delete()
            Result.objects.filter(pk__in=batch).only("pk").delete()
    run.delete()


@transaction.atomic
def _reveal(run: Run, *, awaits_scorers: bool) -> None:
    lock_project(run.project_id)  # another run may have loaded under the same name meanwhile
    run.name = _unused(run.project, run.name) if run.name else _free_name(run.project, run.config)
    start(run, awaits_scorers=awaits_scorers)


def _unused(project: Project, name: str) -> str:
    if project.runs.loaded().filter(name=name).exists():
        raise UserError("run.name_taken", name=name)
    return name


def _case_notes(run: Run) -> CaseNotes:
    def ids(results: QuerySet[Result]) -> list[str]:
        return sorted(set(results.values_list("version__case__case_id", flat=True)))

    results = run.results.filter(version__case__current__isnull=False)
    not_current = results.exclude(version=F("version__case__current"))
    return CaseNotes(
        kept_edits=run.case_notes.kept_edits,
        not_current=[] if run.branch else ids(not_current),  # a branch is there to try other versions
        retired=ids(results.filter(version__case__status=Case.Status.RETIRED)),
    )


def _scorecard_for(run: Run) -> Scorecard:
    content = scorecard_of(run.config) | ({"scorers": run.scorers} if run.scorers else {})
    scorecard, _ = run.project.scorecards.get_or_create(digest=digest(content), defaults={"content": content})
    return scorecard


def _free_name(project: Project, config: Config) -> str:
    stem = f"{timezone.localtime(timezone=config.zone):%Y-%m-%d-%H%M%S}"
    return first_free(stem, project.runs.all())
