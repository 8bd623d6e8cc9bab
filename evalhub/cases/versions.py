"""Finding the stored version that a record means, and the columns of a new one."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalhub.core.records.case import CaseRecord
from evalhub.core.records.tags import is_same_content
from evalhub.models import Case, CaseVersion


def find_versions(cases: Mapping[str, Case], records: Sequence[CaseRecord]) -> dict[str, CaseVersion]:
    """By case id, for one batch. Where release 0.1.0 made versions that differ only in tags, the current one wins."""
    wanted = {cases[record.case_id].pk: record for record in records if record.case_id in cases}
    digests = {pk: record.digest for pk, record in wanted.items()}
    currents = CaseVersion.objects.filter(pk__in=[case.current_id for case in cases.values() if case.current_id])
    found = {v.case_id: v for v in currents.defer("record") if v.digest == digests.get(v.case_id)}
    others = CaseVersion.objects.filter(case__in=wanted.keys() - found.keys()).order_by("-number")
    for version in others.iterator(200):
        record = wanted[version.case_id]
        is_preferred = version.case_id not in found or version.pk == cases[record.case_id].current_id
        if is_preferred and (version.digest == digests[version.case_id] or is_same_content(version.record, record)):
            found[version.case_id] = version
    return {wanted[pk].case_id: version for pk, version in found.items()}


def version_columns(record: CaseRecord) -> dict[str, Any]:
    return {
        "digest": record.digest,
        "record": record.content,
        "input": record.input or record.user_scenario,
        "question_key": record.question_key,
        "category": record.category,
        "risk_level": record.risk_level or "",
    }
