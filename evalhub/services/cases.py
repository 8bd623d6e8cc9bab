"""Writing cases. An edit never changes a version: it makes a new one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.formats.blanks import BLANK
from evalhub.formats.messages import say, some_of
from evalhub.formats.records import CaseRecord
from evalhub.models import Case, CaseVersion, Project, Suite, User
from evalhub.services import changes
from evalhub.services.batches import in_batches
from evalhub.services.bulk import insert_many, update_many
from evalhub.services.projects import lock_project, open_suite

STATUS_NAMES = {
    Case.Status.DRAFT: say("status.draft"),
    Case.Status.ACTIVE: say("status.active"),
    Case.Status.RETIRED: say("status.retired"),
    Case.Status.REJECTED: say("status.rejected"),
}


@dataclass(frozen=True)
class CaseImport:
    rows: int
    new: int
    changed: int
    unchanged: int
    metadata: list[str]  # the names of the fields that nothing checks


def main_line(project: Project) -> QuerySet[Case]:
    """The project's cases, without those that only a branch has seen."""
    return project.cases.filter(current__isnull=False).select_related("current")


def active_cases(suite: Suite) -> QuerySet[Case]:
    cases = suite.cases.filter(status=Case.Status.ACTIVE).exclude(current__input=BLANK)
    return cases.select_related("current").order_by("pk")


def import_cases(
    project: Project, records: Sequence[CaseRecord], suite: str = "", author: User | None = None
) -> CaseImport:
    before = dict(main_line(project).values_list("case_id", "current__digest"))
    save_cases(project, records, suite=open_suite(project, suite), author=author)
    same = Counter(before[r.case_id] == r.digest if r.case_id in before else None for r in records)
    metadata = list(dict.fromkeys(name for record in records for name in record.metadata))
    return CaseImport(len(records), new=same[None], changed=same[False], unchanged=same[True], metadata=metadata)


def save_cases(
    project: Project,
    records: Iterable[CaseRecord],
    *,
    suite: Suite | None = None,
    author: User | None = None,
    origin: Case.Origin = Case.Origin.WRITTEN,
) -> list[CaseVersion]:
    """Make each record its case's current version, creating the case where it is new."""
    saved = []
    for batch in in_batches(records):
        with transaction.atomic():
            versions = add_versions(project, batch, author=author, origin=origin)
            _record_edits(project, versions, batch)
            cases = [_adopt(version, record) for version, record in zip(versions, batch, strict=True)]
            update_many(cases, ["current", "status", "status_changed_at", "known_failure"])
            if suite:
                suite.cases.add(*cases)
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
    stored: dict[int, dict[str, CaseVersion]] = defaultdict(dict)
    for version in CaseVersion.objects.filter(case__in=cases.values()).defer("record"):
        stored[version.case_id][version.digest] = version
    cases |= {case.case_id: case for case in insert_many(new_cases)}

    versions = []
    for record in records:
        case, digest = cases[record.case_id], record.digest
        version = stored[case.pk].get(digest) or _draft_version(record, digest, len(stored[case.pk]) + 1, author)
        version.case = case
        versions.append(version)
    insert_many([version for version in versions if version.pk is None])
    return versions


@transaction.atomic
def edit_case(project: Project, record: CaseRecord, suites: Iterable[str], author: User) -> Case:
    if record.known_failure:  # a person may mark a fixed case again, where a stale file may not
        project.cases.filter(case_id=record.case_id).update(fixed_at=None)
    [version] = save_cases(project, [record], author=author)
    case = version.case
    wanted = {open_suite(project, name) for name in suites}
    if wanted != set(case.suites.all()):
        case.suites.set(wanted)
        changes.record(project.pk, say("change.case_suites", case_id=case.case_id, suites=sorted(map(str, wanted))))
    return case


@transaction.atomic
def set_status(cases: QuerySet[Case], status: Case.Status) -> int:
    """The cases are of one project."""
    changing = cases.exclude(status=status)
    if status == Case.Status.ACTIVE:
        changing = changing.exclude(current__input=BLANK)
    if found := list(changing.values_list("project", "case_id")):
        named = some_of([case_id for _, case_id in found])
        changes.record(found[0][0], say("change.case_status", n=len(found), status=STATUS_NAMES[status], cases=named))
    return changing.update(status=status, status_changed_at=timezone.now())


def is_known_failure(case: Case, record: CaseRecord) -> bool:
    if record.known_failure is None:
        # A file that drops the mark wants the case gated. A file that never knew of it leaves feedback's mark alone.
        return case.known_failure and case.origin != Case.Origin.WRITTEN
    return record.known_failure and case.fixed_at is None


def _record_edits(project: Project, versions: list[CaseVersion], records: list[CaseRecord]) -> None:
    edited, marked = [], []
    for version, record in zip(versions, records, strict=True):
        case = version.case
        if case.current_id is None and record.status == "draft":
            continue  # drafts come by the thousand, and from nobody
        if case.current_id != version.pk or record.status not in {None, case.status}:
            edited.append(case.case_id)
        if is_known_failure(case, record) and not case.known_failure:
            marked.append(case.case_id)
    if edited:
        changes.record(project.pk, say("change.cases", n=len(edited), cases=some_of(edited)))
    if marked:
        changes.record(project.pk, say("change.known_failures", n=len(marked), cases=some_of(marked)))


def _adopt(version: CaseVersion, record: CaseRecord) -> Case:
    case = version.case
    case.current, case.known_failure = version, is_known_failure(case, record)
    if record.status and record.status != case.status:
        case.status, case.status_changed_at = record.status, timezone.now()
    return case


def _draft_version(record: CaseRecord, digest: str, number: int, author: User | None) -> CaseVersion:
    return CaseVersion(
        number=number,
        digest=digest,
        record=record.content,
        input=record.input,
        question_key=record.question_key,
        category=record.category,
        risk_level=record.risk_level or "",
        author=author,
    )
