"""A case file that has not changed does not undo an edit made in the browser.

Each case remembers, in ``replaced``, the values that edits have replaced since a file last set them: of its version,
its status, its known-failure mark, each tag and its place in each suite. A file that holds one of those is out of date
there. Any other value is new, applies, and clears that memory, so that a later ``git revert`` applies too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalhub.cases.versions import find_versions
from evalhub.common.bulk import in_batches
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.case import CaseRecord
from evalhub.models import Case, Project, Suite

TAG = "tag "

SuitesOf = Callable[[CaseRecord], Sequence[Suite]]  # those that a file puts the case in


@dataclass(frozen=True)
class MergedCases:
    records: list[CaseRecord]  # the file's, with the edits that stand
    kept: list[str] = field(default_factory=list)  # the ids of the cases that therefore differ from the file
    left_out: set[tuple[str, Suite]] = field(default_factory=set)  # each case that an edit took out of a suite
    edited: list[Case] = field(default_factory=list)  # not saved: `replaced` is as it should be after the import


def note_edit(case: Case, key: str, old: Any, new: Any) -> None:
    if old == new:
        return
    values = case.replaced.pop(key, [])
    values = values[: values.index(new)] if new in values else [*values, old]  # an edit that was undone is no edit
    if values:
        case.replaced[key] = values


def suite_key(suite: Suite) -> str:
    return f"suite {suite.pk}"


def tag_key(tag: str) -> str:
    return TAG + tag


def is_known_failure(case: Case, record: CaseRecord) -> bool:
    if record.known_failure is None:
        # A file that drops the mark wants the case gated. A file that never knew of it leaves feedback's mark alone.
        return case.known_failure and case.origin != Case.Origin.WRITTEN
    return record.known_failure and case.fixed_at is None


def merge_with_edits(
    project: Project, records: Sequence[CaseRecord], suites_of: SuitesOf = lambda _: ()
) -> MergedCases:
    """Writes nothing."""
    merged = MergedCases([])
    for batch in in_batches(records):
        edited = project.cases.filter(case_id__in=[record.case_id for record in batch]).exclude(replaced={})
        cases = {case.case_id: case for case in edited.select_related("current").prefetch_related("tags")}
        numbers = {case_id: version.number for case_id, version in find_versions(cases, batch).items()}
        for record in batch:
            if case := cases.get(record.case_id):
                _merge(merged, case, record, numbers.get(record.case_id), suites_of(record))
            else:
                merged.records.append(record)
    return merged


def outdated_fields(case: Case, stated: dict[str, Any]) -> set[str]:
    """Of what a row of answers says about its case, the fields that an edit has replaced."""
    numbers = case.replaced.get("version")
    earlier = [version.record for version in case.versions.filter(number__in=numbers)] if numbers else []
    earlier += [
        case.record.model_copy(update={"known_failure": mark}) for mark in case.replaced.get("known_failure", [])
    ]
    return {
        name
        for name, value in stated.items()
        if value != getattr(case.record, name) and any(value == getattr(record, name) for record in earlier)
    }


def _merge(merged: MergedCases, case: Case, record: CaseRecord, number: int | None, suites: Sequence[Suite]) -> None:
    assert case.current
    if case.current.input == ERASED:  # erasure has left no edit to keep
        case.replaced = {}
    life = record.model_dump(include={"status", "known_failure", "suites"}) | {"tags": _merged_tags(case, record)}
    content = record
    if old_content := _is_outdated(case, "version", number, case.current.number):
        content = case.current.record
    if old_mark := _is_outdated(case, "known_failure", is_known_failure(case, record), case.known_failure):
        life["known_failure"] = case.known_failure
    old_status = record.status is not None and _is_outdated(case, "status", record.status, case.status)
    if "status" in case.replaced:
        life["status"] = case.status
    left_out = {(case.case_id, suite) for suite in suites if _is_outdated(case, suite_key(suite), True, False)}
    merged.left_out.update(left_out)
    if old_content or old_mark or old_status or left_out or life["tags"] != record.tags:
        merged.kept.append(case.case_id)
    merged.records.append(content.model_copy(update=life))
    merged.edited.append(case)


def _merged_tags(case: Case, record: CaseRecord) -> list[str] | None:
    """Each tag by itself, so that a file can add one tag and leave another as it was edited."""
    if record.tags is None:
        return None
    stored, in_file = {tag.name for tag in case.tags.all()}, set(record.tags)
    edited = [key.removeprefix(TAG) for key in case.replaced if key.startswith(TAG)]
    return sorted(in_file ^ {tag for tag in edited if _is_outdated(case, tag_key(tag), tag in in_file, tag in stored)})


def _is_outdated(case: Case, key: str, in_file: Any, stored: Any) -> bool:
    if in_file not in case.replaced.pop(key, []) or in_file == stored:
        return False
    case.replaced[key] = [in_file]  # now known to be what the file holds
    return True
