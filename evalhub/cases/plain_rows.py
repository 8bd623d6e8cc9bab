"""Most rows of a large case file are unchanged, or new with no status, mark or tag.

These are handled here with no model instances, which makes a batch hold the write lock a fifth as long. The result is
the same as that of the general code in ``cases.cases``, which takes every other row.
"""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from evalhub.cases.edits import SuitesOf
from evalhub.cases.grouping import InSuite
from evalhub.cases.versions import version_columns
from evalhub.common import audit_log
from evalhub.common.bulk import encoder_of, insert_rows, update_rows
from evalhub.core.messages import message, some_of
from evalhub.core.records.case import CaseRecord
from evalhub.models import Case, CaseChange, CaseVersion, Project, User

Keys = dict[str, tuple[int, int]]  # of a case and of its current version, by case id


class PlainRows:
    """Of one batch. Make it before taking the project's lock, since this is where the records are encoded."""

    def __init__(self, project: Project, records: Sequence[CaseRecord]) -> None:
        self.project, self.records = project, records
        stored = set(self._cases(records).values_list("case_id", flat=True))
        self.digests = {record.case_id: record.digest for record in records if record.case_id in stored}
        encode = encoder_of(CaseVersion, "record")
        self.new_versions = {
            record.case_id: version_columns(record) | {"record": encode(record.content)}
            for record in records
            if record.case_id not in stored and record.is_in_use and not (record.known_failure or record.tags)
        }

    def save(self, suites_of: SuitesOf, author: User | None) -> Keys:
        """Under the project's lock. Returns the keys of the cases that it has saved."""
        unchanged = self.unchanged()
        rest = [record for record in self.records if record.case_id not in unchanged]
        # All or none, so that the cases keep the file's order and make one line in the change log.
        are_new = rest and all(r.case_id in self.new_versions for r in rest) and not self._cases(rest).exists()
        saved = unchanged | (self._create([record.case_id for record in rest], author) if are_new else {})
        joined = set(InSuite.objects.filter(case__in=[pk for pk, _ in unchanged.values()]).values_list("case", "suite"))
        places = dict.fromkeys(
            (saved[record.case_id][0], suite.pk)
            for record in self.records
            if record.case_id in saved
            for suite in suites_of(record)
        )
        insert_rows(InSuite(), ["case", "suite"], [place for place in places if place not in joined])
        return saved

    def unchanged(self) -> Keys:
        """The cases that already are as their records say, and have neither an edit nor a known-failure mark."""
        records = {r.case_id: r for r in self.records if r.case_id in self.digests and not r.known_failure}
        cases = self._cases(records.values()).filter(replaced={}, known_failure=False)
        rows = cases.values_list("case_id", "pk", "current", "current__digest", "status")
        return {
            case_id: (pk, version)
            for case_id, pk, version, digest, status in rows
            if digest == self.digests[case_id]
            and records[case_id].status in (None, status)
            and records[case_id].tags is None
        }

    def _cases(self, records: Iterable[CaseRecord]) -> QuerySet[Case]:
        return self.project.cases.filter(case_id__in=[record.case_id for record in records])

    def _create(self, ids: list[str], author: User | None) -> Keys:
        change = CaseChange(actor=audit_log.actor(), from_file=True)  # timed before the versions, as the history needs
        cases = insert_rows(Case(project=self.project), ["case_id"], [(case_id,) for case_id in ids])
        versions = insert_rows(
            CaseVersion(number=1, author=author),
            ["case", *self.new_versions[ids[0]]],
            [(case, *self.new_versions[case_id].values()) for case, case_id in zip(cases, ids, strict=True)],
        )
        keys = list(zip(cases, versions, strict=True))
        update_rows(Case, ["current"], [(version, case) for case, version in keys])
        insert_rows(change, ["case", "version"], keys)
        audit_log.record(self.project.pk, message("change.cases", n=len(ids), cases=some_of(ids)))
        return dict(zip(ids, keys, strict=True))
