"""Real data with answers that were computed without EvalHub."""

import csv
import json
import tomllib

import pytest

from evalhub.core.scoring.diff import diff_reports
from evalhub.core.tables.rows import Upload
from evalhub.runs.reports import report_of
from evalhub.runs.runs import start_from_files
from tests.factories import scored
from tests.shared import shared


def run_of(project, folder, traces="traces.jsonl", cases="cases.jsonl"):
    def upload(name):
        return Upload(name, shared(f"data/{folder}/{name}").read_bytes())

    settings = tomllib.loads(upload("evalhub.toml").data.decode())
    settings.pop("project", None)
    config = project.config.overlaid(settings)
    return scored(start_from_files(project, config, [upload(traces)], upload(cases) if cases else None, name=traces))


def expected(folder):
    return json.loads(shared(f"data/{folder}/expected.json").read_text())


def verdicts(folder):
    return list(csv.DictReader(shared(f"data/{folder}/verdicts.csv").read_text().splitlines()))


def test_two_judges_on_real_conversations(project, replay):
    replay("data/empathy/judge-replies.jsonl")
    report = report_of(run_of(project, "empathy"))

    for figure in ["total", "passed", "arbitrated", "disputed", "score"]:
        assert getattr(report.summary, figure) == pytest.approx(expected("empathy")[figure], abs=1e-5)
    assert {r.case_id: (r.judge_score, r.verdict == "pass", r.arbitrated, r.disputed) for r in report.results} == {
        row["case_id"]: (float(row["judge_score"]), *(row[key] == "1" for key in ["passed", "arbitrated", "disputed"]))
        for row in verdicts("empathy")
    }


def test_messy_replies_are_read_or_left_unscored(project, replay):
    replay("data/messy/judge/judge-replies.jsonl")
    run = run_of(project, "messy/judge", cases=None)

    found = {r.case_id: {"verdict": r.verdict, "judge_score": r.judge_score} for r in report_of(run).results}
    assert found == expected("messy/judge")
    assert all(call.attempt.raw for result in run.results.all() for call in result.judge_calls.all())


def test_rules_on_real_tool_calls(project):
    report = report_of(run_of(project, "airline"))

    assert report.summary.pass_hat_k == expected("airline")["pass_hat_k"]
    assert {(r.case_id, r.trial): r.verdict == "pass" for r in report.results} == {
        (row["case_id"], int(row["trial"])): row["rule_passed"] == "1" for row in verdicts("airline")
    }


def test_each_regression_is_failed_and_named(project):
    before, after = (report_of(run_of(project, "refund", name)) for name in ["baseline.jsonl", "regressed.jsonl"])
    changes = {case.case_id: " ".join(map(str, case.changes)) for case in diff_reports(before, after)}

    assert before.summary.passed == before.summary.total == after.summary.total == 15
    for result in after.results:
        truth = expected("refund")[result.case_id]
        assert result.verdict == truth["verdict"]
        assert set(truth["failed"]) <= {check.rule for check in result.checks if not check.passed}
        assert all(name in changes[result.case_id] for name in truth["diff_names"])
