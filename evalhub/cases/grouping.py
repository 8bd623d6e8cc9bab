"""A case's tags and suites. Changing them makes no new version. The caller holds the project's lock."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from evalhub.cases.edits import note_edit, suite_key, tag_key
from evalhub.common import audit_log
from evalhub.common.bulk import in_batches, insert_many, update_many
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.tags import clean_tags
from evalhub.models import Case, CaseChange, CaseTag, Project, Suite

InSuite = Suite.cases.through


def retag(
    project: Project, cases: Iterable[Case], change: Callable[[Case, set[str]], set[str]], *, from_file: bool = False
) -> list[str]:
    """``change`` gets a case and its tags, and returns its new tags. Returns the ids of the cases that changed."""
    changed: list[str] = []
    for batch in in_batches(cases):
        stored: dict[int, dict[str, int]] = defaultdict(dict)
        for pk, case_pk, name in CaseTag.objects.filter(case__in=batch).values_list("pk", "case", "name"):
            stored[case_pk][name] = pk
        added, removed, history = [], [], {}
        for case in batch:
            held = set(stored[case.pk])
            if (wanted := change(case, held)) == held:
                continue
            names = sorted(wanted) if from_file else clean_tags(wanted)
            added += [CaseTag(case=case, name=name) for name in names if name not in held]
            removed += [stored[case.pk][name] for name in held - wanted]
            for name in () if from_file else sorted(held ^ wanted):
                note_edit(case, tag_key(name), name in held, name in wanted)
            history[case] = message("history.tags", tags=names) if names else message("history.no_tags")
        for pks in in_batches(removed):
            CaseTag.objects.filter(pk__in=pks).delete()
        insert_many(added)
        changed += _record(history, from_file=from_file)
    if changed:
        audit_log.record(project.pk, message("change.case_tags", n=len(changed), cases=some_of(changed)))
    return changed


def check_tags(case_pks: Iterable[int], change: Callable[[set[str]], set[str]]) -> None:
    """Raises what ``retag`` would, such as that a case gets too many tags. It needs no lock."""
    for batch in in_batches(case_pks):
        stored: dict[int, set[str]] = defaultdict(set)
        for case_pk, name in CaseTag.objects.filter(case__in=batch).values_list("case", "name"):
            stored[case_pk].add(name)
        for held in stored.values():
            if (wanted := change(held)) != held:
                clean_tags(wanted)


def regroup(cases: Iterable[Case], change: Callable[[set[Suite]], set[Suite]]) -> list[str]:
    """As ``retag``, for an edit of the cases' suites."""
    changed: list[str] = []
    for batch in in_batches(cases):
        rows = list(InSuite.objects.filter(case__in=batch).values_list("pk", "case", "suite"))
        suites = Suite.objects.in_bulk({suite for *_, suite in rows})
        stored: dict[int, dict[Suite, int]] = defaultdict(dict)
        for pk, case_pk, suite_pk in rows:
            stored[case_pk][suites[suite_pk]] = pk
        added, removed, history = [], [], {}
        for case in batch:
            held = set(stored[case.pk])
            if (wanted := change(held)) == held:
                continue
            added += [InSuite(case=case, suite=suite) for suite in wanted - held]
            removed += [stored[case.pk][suite] for suite in held - wanted]
            for suite in held ^ wanted:
                note_edit(case, suite_key(suite), suite in held, suite in wanted)
            names = sorted(map(str, wanted))
            history[case] = message("history.suites", suites=names) if names else message("history.no_suites")
        for pks in in_batches(removed):
            InSuite.objects.filter(pk__in=pks).delete()
        insert_many(added)
        changed += _record(history)
    return changed


def move(project: Project, cases: Iterable[Case], target: Suite, source: str = "") -> int:
    """Out of the suite named ``source``, or with none, out of every other suite."""
    moved = regroup(cases, lambda held: {suite for suite in held if source and suite.name != source} | {target})
    if moved:
        summary = message("change.cases_moved", suite=target.name, n=len(moved), cases=some_of(moved))
        audit_log.record(project.pk, summary)
    return len(moved)


def _record(history: Mapping[Case, Message], *, from_file: bool = False) -> list[str]:
    actor = audit_log.actor()
    if not from_file:
        update_many(list(history), ["replaced"])
    insert_many([CaseChange(case=case, actor=actor, summary=history[case], from_file=from_file) for case in history])
    return [case.case_id for case in history]
