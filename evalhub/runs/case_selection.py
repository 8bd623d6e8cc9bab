"""Which cases a run covers, and in which versions. A case that it covers and has no trace for is missing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from evalhub.cases.cases import active_cases, main_line
from evalhub.cases.edits import outdated_fields
from evalhub.common.bulk import in_batches
from evalhub.common.names import clean_name
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import COLUMNS, parse_case
from evalhub.core.records.row_fields import as_row
from evalhub.core.records.spooled import PackedTrace, SpooledCases, SpooledTraces
from evalhub.core.tables.headers import Names
from evalhub.models import Case, Project, Suite

# A row of answers may carry its case's expectations. Its status and tags are the agent's, not the case's.
CASE_FIELDS = CaseRecord.model_fields.keys() - {"metadata", "status", "tags", "suites"}
CASE_NAMES = Names(
    {name: COLUMNS[name] if name.startswith(("expected_", "required_", "forbidden_")) else () for name in CASE_FIELDS}
)
# An agent may log its own, and a stored case's decide which rules and thresholds apply.
LABELS = {"category", "risk_level"}
REPLY_FIELDS = {"usage", "response", "choices"}  # of a vendor's reply, which are both read and kept as metadata


@dataclass(frozen=True)
class Coverage:
    suite: str
    brought: SpooledCases = field(default_factory=SpooledCases)  # on the main line, these become current versions
    borrowed: SpooledCases = field(default_factory=SpooledCases)  # these change nothing that is stored
    joins_suite: bool = True
    kept_edits: Sequence[str] = ()  # borrowed cases whose rows of answers hold what an edit has replaced

    @property
    def suite_name(self) -> str:
        return clean_name(self.suite or Suite.DEFAULT, limit=100)


def cover(
    project: Project, suite_name: str, cases: SpooledCases | None, traces: SpooledTraces, zone: ZoneInfo
) -> Coverage:
    if cases is not None:
        if stranger := _first_stranger(traces, cases):
            raise UserError("run.not_in_case_file", case_id=stranger.case_id).at(stranger.file, stranger.line)
        return Coverage(suite_name, brought=cases)

    in_suite = SpooledCases(_active_in(project, suite_name))
    if in_suite:
        in_suite.extend(_retired_but_answered(project, suite_name, traces))
        if stranger := _first_stranger(traces, in_suite):
            error = UserError("run.not_in_suite", case_id=stranger.case_id, suite=suite_name)
            raise error.at(stranger.file, stranger.line)
        return Coverage(suite_name, borrowed=in_suite)

    brought, borrowed, kept = _cases_of(project, traces, zone)
    # Traces for part of a suite are a run of that suite, in which the rest is missing.
    holders = _suites_holding(project, traces.case_ids) if traces.case_ids else [Suite.DEFAULT]
    if not holders:
        return Coverage(suite_name, brought, borrowed, joins_suite=bool(suite_name), kept_edits=kept)
    if suite_name or (len(holders) > 1 and Suite.DEFAULT not in holders):
        raise UserError("run.which_suite", suites=holders)
    holder = Suite.DEFAULT if Suite.DEFAULT in holders else holders[0]
    borrowed.extend(record for record in _active_in(project, holder) if record.case_id not in traces.case_ids)
    return Coverage(holder, brought, borrowed, joins_suite=False, kept_edits=kept)


def unread_fields(project: Project, suite_name: str, traces: SpooledTraces, *, has_cases: bool) -> list[str]:
    """Those of the traces that nothing reads. A case's fields are read only where no file or suite has the cases."""
    names = [name for name in traces.metadata_names if name not in REPLY_FIELDS]
    if has_cases or not names:
        return names
    suite = project.suites.filter(name=suite_name.strip()).first()
    if suite and active_cases(suite).exists():
        return names
    return [name for name in names if not CASE_NAMES.column(name)]


def _active_in(project: Project, suite_name: str) -> Iterator[CaseRecord]:
    suite = project.suites.filter(name=suite_name.strip()).first()
    return (case.record for case in (active_cases(suite).iterator() if suite else ()))


def _retired_but_answered(project: Project, suite_name: str, traces: SpooledTraces) -> Iterator[CaseRecord]:
    """Retiring a case must not break the job that still sends its trace."""
    retired = main_line(project).filter(suites__name=suite_name.strip(), status=Case.Status.RETIRED)
    readable = retired.exclude(current__input=ERASED).iterator()
    return (case.record for case in readable if case.case_id in traces.case_ids)


def _suites_holding(project: Project, case_ids: Iterable[str]) -> list[str]:
    holding = (
        project.suites.filter(cases__case_id__in=batch, cases__status=Case.Status.ACTIVE)
        for batch in in_batches(case_ids)
    )
    return sorted({name for suites in holding for name in suites.values_list("name", flat=True).distinct()})


def _cases_of(project: Project, traces: SpooledTraces, zone: ZoneInfo) -> tuple[SpooledCases, SpooledCases, list[str]]:
    """With no case file a trace defines its case, but never rewrites one that a suite holds, or undoes an edit."""
    brought, borrowed, kept = SpooledCases(), SpooledCases(), []
    for batch in in_batches(traces.case_ids):
        stored = {case.case_id: case for case in main_line(project).filter(case_id__in=batch)}
        curated = set(Case.objects.filter(pk__in=[case.pk for case in stored.values()], suites__isnull=False))
        for case_id in batch:
            trace, case = traces.first_of(case_id), stored.get(case_id)
            if case and (case in curated or not trace.question or _only_asks(trace, case)):
                stated = _stated_case(trace, trace.input or case.record.input or case.record.user_scenario, zone)
                changes = {name: getattr(stated, name) for name in stated.model_dump(exclude_defaults=True)}
                if case.record.user_scenario:  # the user's first message may differ in each trial
                    del changes["input"]
                if outdated := outdated_fields(case, changes):
                    changes = {name: value for name, value in changes.items() if name not in outdated}
                    kept.append(case_id)
                labels = case.record.model_dump(include=LABELS, exclude_defaults=True)
                borrowed.append(case.record.model_copy(update=changes | labels))
            elif trace.question:
                brought.append(_stated_case(trace, trace.question, zone))
            else:
                raise UserError("run.no_case", case_id=case_id).at(trace.file, trace.line)
    return brought, borrowed, kept


def _only_asks(trace: PackedTrace, case: Case) -> bool:
    """A row that expects nothing must not remove the expectations that someone added in the browser."""
    stated = as_row(trace.metadata, CASE_NAMES).keys() & CASE_FIELDS
    return "version" in case.replaced and stated <= LABELS


def _stated_case(trace: PackedTrace, question: str, zone: ZoneInfo) -> CaseRecord:
    if not trace.metadata and question.strip():  # as for most traces: nothing is left to parse
        return CaseRecord(case_id=trace.case_id, input=question)
    stated = {name: value for name, value in as_row(trace.metadata, CASE_NAMES).items() if name in CASE_FIELDS}
    try:
        return parse_case(stated | {"case_id": trace.case_id, "input": question}, zone)
    except UserError as error:
        raise error.at(trace.file, trace.line) from None


def _first_stranger(traces: SpooledTraces, cases: SpooledCases) -> PackedTrace | None:
    return next((traces.first_of(case_id) for case_id in traces.case_ids if case_id not in cases.case_ids), None)
