import json

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.config.thresholds import read_thresholds
from evalhub.core.messages import UserError
from evalhub.core.records.trace_rows import parse_trace, trace_row
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from evalhub.core.scoring.gate import decide
from evalhub.monitoring.headlines import headline_of
from evalhub.monitoring.periodic import follow_up
from evalhub.runs.exports import result_rows
from evalhub.runs.reports import report_of
from tests.factories import client_for, scored_run, url
from tests.shared import shared

AT_LEAST_HALF = {"rules": [{"type": "score", "score": "quality", "min": 0.5}]}
ANY_QUALITY = {"rules": [{"type": "score", "score": "quality", "min": 0}]}


def traces(*values, name="quality", **others):
    return [
        {"case_id": f"c{n}", "input": f"Question {n}?", "final_answer": "Yes.", "scores": {name: value, **others}}
        for n, value in enumerate(values, 1)
    ]


def read(**fields):
    return parse_trace({"final_answer": "Yes.", **fields}, parse_config({}).zone)


def gate(run, base, **scores):
    thresholds = parse_config({"thresholds": {"scores": scores, "pass_rate": 0, "total_score": 0}}).thresholds
    decision = decide(report_of(run), base and report_of(base), thresholds)
    return [(each.outcome, each.n) for each in decision.conditions if each.name.startswith("scores.")]


@pytest.mark.parametrize("model", ["gpt", "llama"])
def test_the_rag_data_gives_its_passes_and_mean_scores(project, model):
    expected = json.loads(shared("data/rag/expected.json").read_text())[model]
    rows, cases = ([*map(json.loads, shared(f"data/rag/{name}.jsonl").open())] for name in (model, "cases"))
    run = scored_run(project, rows, cases, {"rules": [{"type": "score", "score": "rb_llm", "min": 0.8}]})
    summary = report_of(run).summary
    assert (summary.total, summary.passed) == (expected["total"], expected["passed"])
    assert {name: figure.mean for name, figure in summary.scores.items()} == pytest.approx(expected["scores"], abs=1e-5)


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        ({"scores": {"q": 0.5}}, 0.5),
        ({"scores": {"q": True}}, True),
        ({"scores": {"q": {"value": -3, "reason": "why"}}}, -3),
        ({"scores": '{"q": 0.5}'}, 0.5),
        ({"scores": [{"name": "q", "value": 1}]}, 1),
        ({"scores.q": "0,125"}, 0.125),
        ({"Scores.q": "FALSE"}, False),
        ({"scores": {"q": "good"}}, None),
        ({"scores": {"q": 1e300}}, None),
        ({"scores": {"q": {"value": "NaN"}}}, None),
    ],
)
def test_a_score_is_read_however_it_is_written_and_survives_an_export(fields, value):
    trace = read(**fields)
    assert (trace.scores["q"].value, type(trace.scores["q"].value) is bool) == (value, type(value) is bool)
    assert [score.value for score in read(**trace_row(trace)).scores.values()] in (
        [value],
        [] if value is None else None,
    )


def test_something_else_under_the_new_names_stays_metadata():
    other = {"scores": [1, 2], "retrieved": 3, "session_id": {"a": 1}}
    trace = read(**other)
    assert (trace.scores, trace.retrieved, trace.session_id, trace.metadata) == ({}, None, "", other)


def test_a_missing_score_is_unscored_and_never_counts_as_zero(project):
    report = report_of(scored_run(project, traces(0.9, 0.1, None, float("nan"), "n/a"), config=AT_LEAST_HALF))
    assert [result.verdict for result in report.results] == ["pass", "fail", "unscored", "unscored", "unscored"]
    assert (report.summary.scores["quality"].mean, report.summary.scores["quality"].n) == (0.5, 2)


def test_the_interval_of_a_score_outside_0_to_1_is_not_cut(project):
    low, high = report_of(scored_run(project, traces(-40, 10, 90))).summary.scores["quality"].ci
    assert (round(low, 1), round(high, 1)) == (-142.9, 182.9)


def test_the_gate_holds_a_score_to_its_limits_on_the_same_cases(project):
    base = scored_run(project, traces(0.9, 0.8, 0.7), config=ANY_QUALITY)
    run = scored_run(project, traces(0.85, 0.75, 0.65, 1), config=ANY_QUALITY)
    assert gate(run, base, quality="baseline - 0.02") == [("fail", 3)]
    assert gate(run, base, quality="baseline - 0.05") == [("pass", 3)]
    assert gate(run, base, quality={"min": 0.5, "max": 0.8}) == [("pass", 4), ("fail", 4)]
    assert gate(run, None, quality="baseline") == gate(run, base, qualty=0) == [("inconclusive", None)]


def test_the_gate_cannot_pass_on_the_few_cases_that_still_have_a_score(project):
    base = scored_run(project, traces(1, 1, 1, name="recall", quality=1), config=ANY_QUALITY)
    run = scored_run(project, traces(1, None, None, name="recall", quality=1), config=ANY_QUALITY)
    assert ("inconclusive", None) in gate(run, base, recall="baseline")


def test_a_yaml_file_can_limit_scores_and_dimensions():
    text = b"thresholds:\n  scores:\n    toxicity: {max: 0.1}\n  dimensions:\n    accuracy: baseline - 0.1\n"
    chosen = parse_config(read_thresholds("gate.yml", text)).chosen()
    assert chosen["thresholds"] == {"scores": {"toxicity": {"max": 0.1}}, "dimensions": {"accuracy": "baseline - 0.1"}}


@pytest.mark.parametrize("table", [{"scores": {"q": {}}}, {"scores": {"q": {"most": 1}}}, {"dimensions": {"a": 4}}])
def test_a_limit_that_would_check_nothing_is_refused(table):
    with pytest.raises(UserError, match="threshold"):
        parse_config({"thresholds": table})


def test_a_score_shows_in_the_diff_the_export_and_the_pages(project, lead):
    base = scored_run(project, traces(0.9, 0.8), config=ANY_QUALITY)
    run = scored_run(project, traces({"value": 0.2, "reason": "<b>Off topic"}, 0.8), config=ANY_QUALITY)
    [case] = diff_reports(report_of(base), report_of(run))
    assert [str(change) for change in case.changes] == ["quality went from 0.90 to 0.20"]
    [change] = compare_reports(report_of(base), report_of(run)).scores
    assert [row["quality"] for row in result_rows(project, run)] == [0.2, 0.8]
    client = client_for(lead)
    assert str(change.sentence) in client.get(url("compare", project, run.pk)).text
    assert "&lt;b&gt;Off topic" in client.get(run.results.first().get_absolute_url()).text
    assert '<td class="name">quality</td><td class="number">0.50' in client.get(run.get_absolute_url()).text


@pytest.mark.parametrize(
    ("limit", "later", "words"),
    [({}, 20, "fell from 50.95 to 20.95"), ({"max": 99}, 80, "rose from 50.95 to 80.95"), ({}, 80, None)],
)
def test_a_score_that_drifts_the_bad_way_raises_one_alert_until_it_recovers(project, limit, later, words):
    def run_at(level):
        config = ANY_QUALITY | {"thresholds": {"scores": {"length": limit} if limit else {}}}
        run = scored_run(project, traces(*(level + n / 10 for n in range(20)), name="length", quality=1), config=config)
        follow_up(run)
        return run

    for level in [50] * 4 + [later] * 3:
        run = run_at(level)
    assert [words in str(alert.headline) for alert in project.alerts.open()] == ([True] if words else [])
    assert (headline_of(run.suite).trend_status == "worse") == bool(words)
    for _ in range(2):
        run = run_at(50 if words else later)
    assert (project.alerts.open().count(), headline_of(run.suite).trend_status) == (0, "steady")
