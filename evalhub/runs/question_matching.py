"""Another tool's traces name no case. Each joins the one case that asks its question, if there is one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from evalhub.cases.cases import main_line
from evalhub.core.messages import message
from evalhub.core.records.case import CaseRecord, question_key
from evalhub.core.records.trace_rows import PlacedTrace, read_traces
from evalhub.core.tables.rows import Upload
from evalhub.models import Case, Project


def read_and_match(
    project: Project, uploads: Sequence[Upload], cases: Sequence[CaseRecord] | None, suite: str, zone: tzinfo
) -> list[PlacedTrace]:
    traces = read_traces(uploads, zone)
    if not any(trace.names_no_case for trace in traces):
        return traces
    keys = {case.case_id: case.question_key for case in cases} if cases else _stored_keys(project, suite)
    askers = defaultdict(list)
    for case_id, key in keys.items():
        askers[key].append(case_id)

    trials = Counter[str]()
    for trace in traces:
        trials[trace.record.case_id] = max(trials[trace.record.case_id], trace.record.trial)
    matched = 0
    for place, trace in enumerate(traces):
        if not trace.names_no_case or trace.record.case_id in keys or not trace.record.question:
            continue
        match askers.get(question_key(trace.record.question, [])):
            case [case_id]:
                trials[case_id] += 1
                record = trace.record.model_copy(update={"case_id": case_id, "trial": trials[case_id]})
                traces[place] = replace(trace, record=record)
                matched += 1
    if matched:
        uploads[0].note(message("convert.by_question", n=matched))
    return traces


def _stored_keys(project: Project, suite: str) -> dict[str, str]:
    active = main_line(project).filter(status=Case.Status.ACTIVE)
    if suite.strip():
        active = active.filter(suites__name=suite.strip())
    return dict(active.values_list("case_id", "current__question_key"))
