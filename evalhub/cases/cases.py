"""Writing cases. An edit never changes a version: it makes a new one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from evalhub.cases.edits import SuitesOf, is_known_failure, merge_with_edits, note_edit
from evalhub.cases.grouping import InSuite, regroup, retag
from evalhub.cases.versions import find_versions
from evalhub.common import audit_log
from evalhub.common.bulk import in_batches, insert_many, update_many
from evalhub.common.conflicts import lock_project, project_transaction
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


@dataclass(frozen=True)
class SavedFile:
    versions: list[CaseVersion]
    records: list[CaseRecord]  # as saved, with the edits that stay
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
    same = Counter(before[v.case.case_id] == v.pk if v.case.case_id in before else None for v in saved.versions)
    metadata = list(dict.fromkeys(name for record in records for name in record.metadata))
    retagged = len(before.keys() & saved.retagged)
    return CaseImport(len(records), same[None], same[False], same[True], retagged, metadata, saved.kept)


def save_case_file(
    project: Project,
    records: Iterable[CaseRecord],
    suites_of: SuitesOf,
    *,
    author: User | None = None,
    force: bool = False,
) -> SavedFile:
    """As ``save_cases``, but an edit stays wherever the file is out of date, unless ``force`` is set."""
    saved = SavedFile([], [], [], [])
    for batch in in_batches(records):
        with project_transaction(project.pk):
            if force:
                project.cases.filter(case_id__in=[record.case_id for record in batch]).update(replaced={})
            merged = merge_with_edits(project, batch, suites_of)
            update_many(merged.edited, ["replaced"])
            versions = _make_current(project, merged.records, author, Case.Origin.WRITTEN, from_file=True)
            places = [
                InSuite(case=version.case, suite=suite)
                for version, record in zip(versions, batch, strict=True)
                for suite in suites_of(record)
                if (record.case_id, suite) not in merged.left_out
            ]
            insert_many(places, unique=["suite", "case"])
            saved.retagged.extend(_adopt_tags(project, versions, merged.records, from_file=True))
        saved.versions.extend(versions)
        saved.records.extend(merged.records)
        saved.kept.extend(merged.kept)
    return saved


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
        version = stored.get(record.case_id) or _draft_version(record, counts.get(case.pk, 0) + 1, author)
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


def _draft_version(record: CaseRecord, number: int, author: User | None) -> CaseVersion:
    return CaseVersion(
        number=number,
        digest=record.digest,
        record=record.content,
        input=record.input or record.user_scenario,
        question_key=record.question_key,
        category=record.category,
        risk_level=record.risk_level or "",
        author=author,
    )
