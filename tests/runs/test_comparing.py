"""From digests, stored runs compare exactly as their whole reports do."""

import io
import random

import pytest

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from evalhub.core.scoring.gate import decide
from evalhub.core.scoring.outlines import saved_report
from evalhub.maintenance.erasing import erase_traces
from evalhub.models import Result
from evalhub.runs.comparing import compare_runs, diffs_of, gate
from evalhub.runs.outlines import outlined_run
from evalhub.runs.reports import report_of
from tests.factories import JUDGED, scored_run, started_run

SETTINGS = JUDGED | {
    "rules": [{"type": "required_params", "tool": "refund", "params": ["order"]}],
    "tools": {"error_pattern": "^Error"},
}
USUAL = {"name": "refund", "arguments": {"order": "A1", "sum": [1]}}
ODDITIES = [
    {"tool_calls": [USUAL | {"arguments": {"sum": [1.0], "order": "A1"}}]},
    {"tool_calls": [USUAL | {"arguments": {"order": "A1", "sum": [True]}}]},
    {"tool_calls": [USUAL | {"arguments": {}}]},
    {"tool_calls": [USUAL | {"result": "Error: closed"}]},
    {"tool_calls": [USUAL, {"name": "log"}]},
    {"tool_calls": []},
    {"tool_calls": None},
    {"intent": "cancel"},
    {"intent": None},
    {"error": "Crashed."},
    {"final_answer": "At level 2."},
    {"final_answer": "At level 4."},
    {"latency_ms": 5000},
]


def varied(seed):
    """Traces and cases, of which some are new, gone, edited, missing or tried twice."""
    chance = random.Random(seed)
    usual = {"final_answer": "Done.", "intent": "refund", "tool_calls": [USUAL], "latency_ms": 1000}
    cases = [
        {"case_id": f"c{n}", "input": chance.choices(["Refund.", "Please."], [20, 1])[0], "risk_level": risk}
        for n, risk in enumerate(["high", "low"] * 40)
        if chance.random() < 0.95
    ]
    traces = [
        usual | {"case_id": case["case_id"], "trial": trial + 1} | chance.choice([{}, chance.choice(ODDITIES)])
        for case in cases
        for trial in range(chance.choices([0, 1, 2], [1, 12, 4])[0])
    ]
    return traces, cases, SETTINGS


@pytest.mark.parametrize("state", ["scored", "partly erased", "waiting"])
def test_the_page_and_the_command_agree(project, judge, state):
    base = scored_run(project, *varied(1))
    run = (started_run if state == "waiting" else scored_run)(project, *varied(2))
    if state == "partly erased":
        erase_traces(project, list(project.traces.values_list("pk", flat=True))[::3])
        assert not Result.objects.filter(trace__erased=True, behaviour_digest__isnull=False).exists()

    comparison, changed = compare_runs(base, run)

    reports = report_of(base), report_of(run)
    assert comparison == compare_reports(*reports)
    assert diffs_of(base, run, changed) == list(diff_reports(*reports))
    assert len(changed) > 30
    with saved_report(io.BytesIO(reports[0].model_dump_json().encode()), "base.json") as saved:
        assert list(diff_reports(saved, outlined_run(run))) == list(diff_reports(*reports))
        for thresholds in (Thresholds(), Thresholds(avg_tool_calls="baseline", schema_error_rate=0)):
            assert gate(run, base, thresholds) == gate(run, saved, thresholds) == decide(*reports[::-1], thresholds)


def test_ranking_scored_runs_reads_no_trace(project, judge, django_assert_max_num_queries):
    base, run = (scored_run(project, *varied(seed)) for seed in (1, 2))
    with django_assert_max_num_queries(6) as queries:
        compare_runs(base, run)
    assert not [query for query in queries if "evalhub_trace" in query["sql"]]
