"""The code that makes a large run quick and small gives the same results as the general code."""

import json
from itertools import product

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.cases.cases import import_cases
from evalhub.cases.plain_rows import PlainRows
from evalhub.core.adapters import plain, read_calls
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.spool import Spool
from evalhub.models import Case, CaseChange, Result, Run, Trace
from evalhub.projects.projects import create_project
from tests.factories import answers, started_run


def test_a_spool_can_be_read_while_it_grows_beyond_memory():
    items = [(number, "字" * 100_000) for number in range(9)]
    spool = Spool(items[:5])
    assert spool[1] == items[1]
    spool.extend(items[5:])
    assert (len(spool), list(spool)) == (9, items)


def test_simple_calls_are_read_as_any_others(monkeypatch):
    results = [None, "", "ok", '{"a": 1}', {"isError": True}, [{"type": "text", "text": "hi"}], 0, False, []]
    errors = [None, "", "none", "boom", True, False, {"code": 5}, 0]
    calls = [
        {"name": "查询", "arguments": arguments, "result": result, "error": error}
        for arguments, result, error in product([{}, {"id": 1}], results, errors)
    ] + [{"name": "f", "arguments": {}}] * 2
    assert plain.simple_calls(calls)
    quick = read_calls(calls, "tool_calls")
    monkeypatch.setattr(plain, "simple_calls", lambda calls: None)
    assert quick == read_calls(calls, "tool_calls")


def test_plain_case_rows_are_saved_as_any_others(db, monkeypatch):
    def case(case_id, question="Q", **fields):
        return CaseRecord(case_id=case_id, input=question, **fields)

    files = [
        ("a", [case("1", category="x", risk_level="low"), case("2", status="active"), case("3", tags=[])]),
        ("b", [case("4"), case("2"), case("1", category="x", risk_level="low")]),
        ("a", [case("1", "Changed"), case("2", status="retired"), case("3", known_failure=True), case("4"), case("5")]),
        ("a", [case("1", "Changed"), case("2"), case("3"), case("4", tags=["t"])]),
    ]

    def imported(name):
        project = create_project(name)
        counts = [import_cases(project, records, suite) for suite, records in files]
        cases = [
            (c.record, c.origin, c.current.number, c.current.question_key, list(map(str, c.suites.all())))
            for c in project.cases.order_by("pk")
        ]
        changes = CaseChange.objects.filter(case__project=project).order_by("pk")
        return counts, cases, list(changes.values_list("case__case_id", "version__digest", "summary", "from_file"))

    quick = imported("quick")
    monkeypatch.setattr(PlainRows, "save", lambda *_: {})
    assert quick == imported("general")


def test_results_follow_the_case_file_across_batches(project, monkeypatch):
    monkeypatch.setattr("evalhub.runs.loading.BATCH", 2)
    trials = [("c", 2), ("a", 1), ("c", 1)]
    traces = [{"case_id": case_id, "trial": n, "final_answer": f"{case_id}{n}"} for case_id, n in trials]
    run = started_run(project, traces, [{"case_id": case_id, "input": "Q"} for case_id in "abc"])
    stored = [(r.case_id, r.trial, r.trace_record.final_answer, r.verdict) for r in run.results.order_by("pk")]
    assert stored == [
        ("a", 1, "a1", "unscored"),
        ("b", 1, "", "missing"),
        ("c", 2, "c2", "unscored"),
        ("c", 1, "c1", "unscored"),
    ]


def test_a_bad_last_line_leaves_nothing_stored(project):
    with pytest.raises(UserError, match="line 1101"):
        started_run(project, [*answers(*[5] * 1100), {"case_id": "last", "latency_ms": "soon", "final_answer": "A"}])
    assert not any(model.objects.exists() for model in (Run, Case, Trace, Result))


def test_an_upload_that_stays_on_disk_can_be_read_twice(api, settings):
    """A latency of 1.800 needs a second reading in the middle of the first."""
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    rows = [row | {"latency_ms": latency} for row, latency in zip(answers(5, 5), ["1.800", "12,5"], strict=True)]
    content = "\n".join(map(json.dumps, rows)).encode()
    files = {field: SimpleUploadedFile("both.jsonl", content) for field in ("traces", "cases")}
    assert api.post("/api/v1/runs/upload", files).status_code == 202
    assert list(Result.objects.order_by("pk").values_list("latency_ms", flat=True)) == [1800, 12.5]
