"""Writing cases. An edit never changes a version: it makes a new one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from evalhub.cases.edits import SuitesOf, is_known_failure, merge_with_edits, note_edit
from evalhub.cases.grouping import InSuite, regroup, retag
from evalhub.cases.plain_rows import Keys, PlainRows
from evalhub.cases.versions import find_versions, version_columns
from evalhub.common import audit_log
from evalhub.common.bulk import in_batches, insert_many, update_many
from evalhub.common.conflicts import lock_project, project_transaction
from evalhub.common.priority import short_batches
from evalhub.core.messages import Message, message, some_of
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.case import CaseRecord, Risk
from evalhub.models import Case, CaseChange, CaseVersion, Project, Suite, User
from evalhub.projects.projects import open_suite

STATUS_NAMES = {
    Case.Status.DRAFT: message("status.draft"),
    Case.Status.ACTIVE: message("status.active"),
    Case.Status.RETIRED: message("status.retired"),
    Case.Status.REJECTED: message("status.rejected"),
}


@dataclass(frozen=True)
class CaseImport:
    rows: int
    new: int
    changed: int
    unchanged: int
    retagged: int  # of the cases that were there before; new tags alone leave a case unchanged
    metadata: list[str]  # the names of the fields that nothing checks
    kept_edits: list[str]  # the ids of the cases whose edit stays, because the file holds what it replaced

    @property
    def warnings(self) -> list[Message]:
        kept = self.kept_edits
        notes = [message("import.retagged", n=self.retagged)] if self.retagged else []
        return notes + ([message("import.kept_edits", n=len(kept), cases=some_of(kept, 20))] if kept else [])


class SavedCase(NamedTuple):
    """All that a run needs of a case, since it holds one of these for each."""

    case_id: str
    version_id: int
    known_failure: bool
    is_in_use: bool  # by its record, with the edits that stay


@dataclass(frozen=True)
class SavedFile:
    cases: list[SavedCase]
    kept: list[str]
    retagged: list[str]


def main_line(project: Project) -> QuerySet[Case]:
    """The project's cases, without those that only a branch has seen."""
    return project.cases.filter(current__isnull=False).select_related("current")


def active_cases(suite: Suite) -> QuerySet[Case]:
    cases = suite.cases.filter(status=Case.Status.ACTIVE).exclude(current__input=ERASED)
    return cases.select_related("current").order_by("pk")


def import_cases(
    project: Project, records: Sequence[CaseRecord], suite: str = "", author: User | None = None, *, force: bool = False
) -> CaseImport:
    """Into ``suite``. If none is named, each case joins the suites that its row names, or else the default suite."""
    opened = cache(partial(open_suite, project))
    places = {r.case_id: list(map(opened, [suite] if suite or r.suites is None else r.suites)) for r in records}
    before = dict(main_line(project).values_list("case_id", "current"))
    saved = save_case_file(project, records, lambda record: places[record.case_id], author=author, force=force)
    same = Counter(before[c.case_id] == c.version_id if c.case_id in before else None for c in saved.cases)
    metadata = list(dict.fromkeys(name for record in records for name in record.metadata))
    retagged = len(before.keys() & saved.retagged)
    return CaseImport(len(records), same[None], same[False], same[True], retagged, metadata, saved.kept)


@audit_log.joining_batches()
def save_case_file(
    project: Project,
    records: Iterable[CaseRecord],
    suites_of: SuitesOf,
    *,
    author: User | None = None,
    force: bool = False,
) -> SavedFile:
    """As ``save_cases``, but an edit stays wherever the file is out of date, unless ``force`` is set."""
    saved = SavedFile([], [], [])
    for batch in short_batches(records):
        plain_rows = PlainRows(project, batch)
        with project_transaction(project.pk):
            plain, others = plain_rows.save(suites_of, author), []
            if rest := [record for record in batch if record.case_id not in plain]:
                if force:
                    project.cases.filter(case_id__in=[record.case_id for record in rest]).update(replaced={})
                merged = merge_with_edits(project, rest, suites_of)
                update_many(merged.edited, ["replaced"])
                versions = _make_current(project, merged.records, author, Case.Origin.WRITTEN, from_file=True)
                places = [
                    InSuite(case=version.case, suite=suite)
                    for version, record in zip(versions, rest, strict=True)
                    for suite in suites_of(record)
                    if (record.case_id, suite) not in merged.left_out
                ]
                insert_many(places, unique=["suite", "case"])
                saved.retagged.extend(_adopt_tags(project, versions, merged.records, from_file=True))
                saved.kept.extend(merged.kept)
                others = list(zip(versions, merged.records, strict=True))
        saved.cases.extend(_in_order(batch, plain, others))
    return saved


def borrow_cases(project: Project, records: Sequence[CaseRecord]) -> Iterator[SavedCase]:
    """As ``add_versions``, but it takes no lock for the records that are their cases' current versions."""
    plain = PlainRows(project, records).unchanged()
    rest = [record for record in records if record.case_id not in plain]
    return _in_order(records, plain, zip(add_versions(project, rest), rest, strict=True) if rest else [])


def _in_order(
    records: Sequence[CaseRecord], plain: Keys, others: Iterable[tuple[CaseVersion, CaseRecord]]
) -> Iterator[SavedCase]:
    saved = {r.case_id: SavedCase(r.case_id, v.pk, is_known_failure(v.case, r), r.is_in_use) for v, r in others}
    for record in records:
        yield saved.get(record.case_id) or SavedCase(record.case_id, plain[record.case_id][1], False, record.is_in_use)


def save_cases(
    project: Project,
    records: Iterable[CaseRecord],
    *,
    suite: Suite | None = None,
    author: User | None = None,
    origin: Case.Origin = Case.Origin.WRITTEN,
) -> list[CaseVersion]:
    """Make each record its case's current version, creating the case where it is new. A change counts as an edit."""
    saved = []
    for batch in in_batches(records):
        with transaction.atomic():
            versions = _make_current(project, batch, author, origin, from_file=False)
            _adopt_tags(project, versions, batch, from_file=False)
            if suite:
                suite.cases.add(*(version.case for version in versions))
        saved += versions
    return saved


@transaction.atomic
def add_versions(
    project: Project, records: Sequence[CaseRecord], *, author: User | None = None, origin: str = Case.Origin.WRITTEN
) -> list[CaseVersion]:
    """Find or store one batch of records as versions, and leave the main line as it is."""
    lock_project(project.pk)  # two imports must not number a version twice
    ids = [record.case_id for record in records]
    cases = {case.case_id: case for case in project.cases.filter(case_id__in=ids)}
    new_cases = [Case(project=project, case_id=case_id, origin=origin) for case_id in ids if case_id not in cases]
    stored = find_versions(cases, records)
    changed = CaseVersion.objects.filter(case__in=[case for case_id, case in cases.items() if case_id not in stored])
    counts = dict(changed.values_list("case").annotate(Count("pk")))
    cases |= {case.case_id: case for case in insert_many(new_cases)}

    versions = []
    for record in records:
        case = cases[record.case_id]
        number = counts.get(case.pk, 0) + 1
        version = stored.get(record.case_id) or CaseVersion(number=number, author=author, **version_columns(record))
        version.case = case
        versions.append(version)
    insert_many([version for version in versions if version.pk is None])
    return versions


@transaction.atomic
def edit_case(project: Project, record: CaseRecord, suites: Iterable[str], author: User) -> Case:
    if record.known_failure:  # a person can mark a fixed case again, but an old file cannot
        project.cases.filter(case_id=record.case_id).update(fixed_at=None)
    [version] = save_cases(project, [record], author=author)
    case = version.case
    wanted = {open_suite(project, name) for name in suites}
    if regroup([case], lambda _: wanted):
        names = sorted(map(str, wanted))
        audit_log.record(project.pk, message("change.case_suites", case_id=case.case_id, suites=names))
    return case


def set_risk(project: Project, cases: QuerySet[Case], risk: Risk | None, author: User) -> int:
    """The risk decides which rules and thresholds apply, so it belongs to a version."""
    changing = cases.exclude(current__risk_level=risk or "").exclude(current__input=ERASED).select_related("current")
    records = [case.record.model_copy(update={"risk_level": risk}) for case in changing]
    return len(save_cases(project, records, author=author))


@transaction.atomic
def set_status(cases: QuerySet[Case], status: Case.Status) -> int:
    """The cases are of one project."""
    changing = cases.exclude(status=status)
    if status == Case.Status.ACTIVE:
        changing = changing.exclude(current__input=ERASED)
    if not (project_id := changing.values_list("project", flat=True).first()):
        return 0
    lock_project(project_id)
    found = list(Case.objects.filter(pk__in=changing.values("pk")).order_by("pk"))
    now, actor, summary = timezone.now(), audit_log.actor(), message("history.status", status=STATUS_NAMES[status])
    for case in found:
        note_edit(case, "status", case.status, status)
        case.status, case.status_changed_at = status, now
    update_many(found, ["status", "status_changed_at", "replaced"])
    insert_many([CaseChange(case=case, actor=actor, summary=summary, created_at=now) for case in found])
    if found:
        named = some_of([case.case_id for case in found])
        audit_log.record(
            project_id, message("change.case_status", n=len(found), status=STATUS_NAMES[status], cases=named)
        )
    return len(found)


def _make_current(
    project: Project, records: Sequence[CaseRecord], author: User | None, origin: str, *, from_file: bool
) -> list[CaseVersion]:
    lock_project(project.pk)
    # Timed before the versions, which is how the history tells a new version from one that is used again.
    change = partial(CaseChange, actor=audit_log.actor(), from_file=from_file, created_at=timezone.now())
    versions = add_versions(project, records, author=author, origin=origin)
    _record_changes(project, versions, records, change)
    if not from_file:
        _note_edits(versions, records)
    cases = [_adopt(version, record) for version, record in zip(versions, records, strict=True)]
    update_many(cases, ["current", "status", "status_changed_at", "known_failure", "replaced"])
    return versions


def _adopt_tags(
    project: Project, versions: list[CaseVersion], records: Sequence[CaseRecord], *, from_file: bool
) -> list[str]:
    tags = {v.case: set(record.tags) for v, record in zip(versions, records, strict=True) if record.tags is not None}
    return retag(project, tags, lambda case, _: tags[case], from_file=from_file)


def _record_changes(
    project: Project, versions: list[CaseVersion], records: Sequence[CaseRecord], change: Callable[..., CaseChange]
) -> None:
    """In the project's change log, and in each case's history."""
    edited, marked, history = [], [], []
    for version, record in zip(versions, records, strict=True):
        case = version.case
        if case.current_id is None and record.status == "draft":
            continue  # drafts are made automatically, and in large numbers
        if new_version := case.current_id != version.pk:
            history.append(change(case=case, version=version, previous_id=case.current_id))
        if new_status := record.status not in {None, case.status}:
            status = STATUS_NAMES[Case.Status(str(record.status))]
            history.append(change(case=case, summary=message("history.status", status=status)))
        if new_version or new_status:
            edited.append(case.case_id)
        if (mark := is_known_failure(case, record)) != case.known_failure:
            history.append(change(case=case, summary=message("history.marked" if mark else "history.unmarked")))
            marked += [case.case_id] if mark else []
    insert_many(history)
    if edited:
        audit_log.record(project.pk, message("change.cases", n=len(edited), cases=some_of(edited)))
    if marked:
        audit_log.record(project.pk, message("change.known_failures", n=len(marked), cases=some_of(marked)))


def _note_edits(versions: list[CaseVersion], records: Sequence[CaseRecord]) -> None:
    current = CaseVersion.objects.filter(pk__in=[v.case.current_id for v in versions if v.case.current_id])
    numbers = dict(current.values_list("case", "number"))
    for version, record in zip(versions, records, strict=True):
        if (case := version.case).current_id:
            note_edit(case, "version", numbers[case.pk], version.number)
            note_edit(case, "status", case.status, record.status or case.status)
            note_edit(case, "known_failure", case.known_failure, is_known_failure(case, record))


def _adopt(version: CaseVersion, record: CaseRecord) -> Case:
    case = version.case
    case.current, case.known_failure = version, is_known_failure(case, record)
    if record.status and record.status != case.status:
        case.status, case.status_changed_at = record.status, timezone.now()
    return case
