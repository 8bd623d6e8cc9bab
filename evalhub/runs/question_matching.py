"""Another tool's traces name no case. Each joins the one case that asks its question, if there is one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from evalhub.cases.cases import main_line
from evalhub.core.messages import message
from evalhub.core.records.case import question_key
from evalhub.core.records.spooled import PackedTrace, SpooledCases, SpooledTraces
from evalhub.core.records.trace_rows import PlacedTrace, read_traces
from evalhub.core.tables.rows import Upload
from evalhub.models import Case, Project


def read_and_match(
    project: Project, uploads: Sequence[Upload], cases: SpooledCases | None, suite: str, zone: tzinfo
) -> SpooledTraces:
    traces = SpooledTraces(map(PackedTrace.of, read_traces(uploads, zone)))
    if not traces.some_name_no_case:
        return traces
    keys = {case.case_id: case.question_key for case in cases} if cases else _stored_keys(project, suite)
    return SpooledTraces(_matched(traces, keys, uploads[0]))


def _matched(traces: SpooledTraces, keys: dict[str, str], upload: Upload) -> Iterator[PackedTrace]:
    askers = defaultdict(list)
    for case_id, key in keys.items():
        askers[key].append(case_id)

    trials = Counter[str]()
    for trace in traces:
        trials[trace.case_id] = max(trials[trace.case_id], trace.trial)
    matched = 0
    for trace in traces:
        is_free = trace.names_no_case and trace.case_id not in keys and trace.question
        match askers.get(question_key(trace.question, [])) if is_free else None:
            case [case_id]:
                trials[case_id] += 1
                matched += 1
                record = trace.record.model_copy(update={"case_id": case_id, "trial": trials[case_id]})
                yield PackedTrace.of(PlacedTrace(trace.file, trace.line, record))
            case _:
                yield trace
    if matched:
        upload.note(message("convert.by_question", n=matched))


def _stored_keys(project: Project, suite: str) -> dict[str, str]:
    active = main_line(project).filter(status=Case.Status.ACTIVE)
    if suite.strip():
        active = active.filter(suites__name=suite.strip())
    return dict(active.values_list("case_id", "current__question_key"))
