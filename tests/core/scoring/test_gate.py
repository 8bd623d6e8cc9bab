from itertools import permutations

import pytest

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.records.decision import Decision
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.gate import decide
from tests.core.scoring.reference_runs import airline, failed, refund, report, result


def run_of(*others, **fields):
    return report(*(result(str(n), **fields) for n in range(20)), *others)


def unmet(run, baseline=None, **thresholds):
    decision = decide(run, baseline, Thresholds(**thresholds))
    return decision.outcome, *(one.name for one in decision.conditions if one.outcome != "pass")


@pytest.mark.parametrize(("before", "after"), list(permutations([1, 2, 3, 4], 2)))
def test_the_same_agent_passes_although_cases_flip(before, after):
    decision = decide(airline(after), airline(before), Thresholds())
    assert (decision.outcome, decision.reasons) == ("pass", [])
    assert decision.newly_failing
    assert 0.1 < decision.detectable_drop < 0.25


def test_a_real_drop_fails():
    broken = [result(one.case_id, "fail") if n % 2 else one for n, one in enumerate(airline(2).results)]
    assert unmet(report(*broken), airline(1, 3, 4))[:2] == ("fail", "pass_rate_drop")


def test_a_lower_score_fails_while_every_case_passes():
    lower = report(*(result(str(n), score=0.9 - n % 2 / 20) for n in range(20)))
    assert unmet(lower, run_of(score=0.9)) == ("fail", "score_drop")


@pytest.mark.parametrize(("score", "words"), [(0.9, "+0.0 points in each of 20"), (0.8, "−10.0 points in each of 20")])
def test_cases_that_moved_alike_get_no_interval(score, words):
    decision = decide(run_of(score=score), run_of(score=0.9), Thresholds())
    [text] = [condition.text for condition in decision.conditions if condition.name == "score_drop"]
    assert words in text
    assert "interval" not in text


def test_the_refund_regression_is_blocked_with_its_cause():
    baseline, regressed = refund()
    decision = decide(regressed, baseline, Thresholds())
    changes = {case.case_id: case.change for case in decision.newly_failing}
    assert decision.outcome == "fail"
    assert changes["renamed_argument"] == "checkOrderOwner was dropped, and orderId became refundId"
    assert "over the maximum of 0. See forbidden_but_failed." in decision.reasons[0]
    assert Decision.model_validate_json(decision.model_dump_json()).model_dump() == decision.model_dump()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("forbidden_tool_violations", {"checks": [failed("forbidden_tools")]}),
        ("auth_check_missing", {"checks": [failed("confirmation", type="auth_check")]}),
        ("floor_breaches", {"floor_breach": True}),
        ("high_risk_failures", {"risk_level": "high"}),
        ("agent_errors", {"agent_error": True}),
    ],
)
def test_one_serious_failure_blocks_unless_allowed_or_known(name, fields):
    run = run_of(result("x", "fail", **fields))
    assert unmet(run) == unmet(run, run_of()) == unmet(run, run_of(), **{name: "baseline"}) == ("fail", name)
    assert unmet(run, **{name: 1}) == ("pass",)
    assert unmet(run_of(result("x", "fail", known_failure=True, **fields))) == ("pass",)


def test_the_default_minima_apply_only_without_a_baseline():
    at, under = (report(*(result(str(n), "pass" if n < passes else "fail") for n in range(20))) for passes in (17, 16))
    assert unmet(at) == unmet(under, under) == ("pass",)
    assert unmet(under) == ("fail", "total_score", "pass_rate")
    assert unmet(under, under, pass_rate=0.81) == ("fail", "pass_rate")


@pytest.mark.parametrize(
    ("run", "baseline", "thresholds"),
    [
        (report(), None, {}),
        (report(), run_of(), {}),
        (report(result(known_failure=True)), None, {}),
        (run_of(result("x", "unscored")), None, {}),
        (run_of(result("x", "missing")), run_of(), {}),
        (run_of(verdict="unscored"), run_of(), {}),
        (report(*run_of().results, status="paused"), None, {}),
        (run_of(), report(result("0")), {}),
        (run_of(), run_of(case_version="2"), {}),
        (run_of(), run_of(verdict="unscored"), {}),
        (run_of(score=0.9), report(*run_of().results, scorecard="2"), {"total_score": "baseline"}),
        (run_of(), None, {"avg_latency_ms": 100}),
        (run_of(calls=None), None, {"schema_error_rate": 0}),
        (run_of(), None, {"avg_tool_calls": "baseline * 1.2"}),
        (run_of(), None, {"newly_failing": 0}),
        (run_of(tokens=1), run_of(), {"avg_tokens": "baseline"}),
    ],
)
def test_what_cannot_be_told_is_inconclusive(run, baseline, thresholds):
    decision = decide(run, baseline, Thresholds(**thresholds))
    assert decision.outcome == "inconclusive"
    assert decision.reasons


def test_a_failure_outranks_a_doubt():
    assert unmet(run_of(result("x", "missing"), result("y", "fail", agent_error=True)))[0] == "fail"


@pytest.mark.parametrize(("latency", "outcome"), [(110, "pass"), (110.001, "fail")])
def test_a_relative_mean_is_compared_on_the_same_cases(latency, outcome):
    run = run_of(result("new and slow", latency_ms=9000), latency_ms=latency)
    assert unmet(run, run_of(latency_ms=100), avg_latency_ms="baseline * 1.1")[0] == outcome


def test_newly_failing_and_schema_errors_can_be_limited():
    run, baseline = run_of(result("x", "fail", checks=[failed("tool_schema")])), run_of(result("x"))
    assert unmet(run, baseline) == unmet(run, baseline, newly_failing=1, schema_error_rate=0.05) == ("pass",)
    assert unmet(run, baseline, newly_failing=0, schema_error_rate=0.04) == (
        "fail",
        "newly_failing",
        "schema_error_rate",
    )


def test_cases_left_out_are_named():
    run = run_of(result("new"), result("known", "fail", known_failure=True))
    notes = " ".join(decide(run, run_of(result("gone")), Thresholds()).notes)
    assert all(f": {case_id}." in notes for case_id in ("new", "known", "gone"))


def test_edits_cannot_hide_a_drop():
    def edited(failing):
        return report(*(result(str(n), "fail", case_version="2") if n < failing else result(str(n)) for n in range(20)))

    assert unmet(edited(18), run_of()) == ("inconclusive", "edited_cases")
    assert compare_reports(run_of(), edited(18)).outcome == "unknown"
    assert unmet(edited(1), run_of()) == ("pass",)


def during_an_outage():
    """Only the four results that broke a rule have a verdict."""
    verdicts = ["fail"] * 4 + ["unscored"] * 16
    return report(*(result(str(n), verdict, judge_failed=True) for n, verdict in enumerate(verdicts)))


def test_an_outage_of_the_judge_is_no_drop():
    usual = report(*(result(str(n), "fail", score=0.5) if n in (0, 5, 6) else result(str(n)) for n in range(20)))
    assert unmet(during_an_outage(), usual) == ("inconclusive", "baseline", "all_scored")
    assert compare_reports(usual, during_an_outage()).outcome == "unknown"


def test_an_outage_breaks_a_minimum_only_if_no_judge_could_have_met_it():
    assert unmet(during_an_outage(), pass_rate=0.8) == ("inconclusive", "total_score", "pass_rate", "all_scored")
    assert unmet(during_an_outage(), pass_rate=0.81)[0] == "fail"


def test_crashes_are_not_all_that_an_outage_leaves_to_compare():
    crashes = [result(str(n), "fail", agent_error=True) for n in range(2)]
    run = report(*crashes, *(result(str(n), "unscored", judge_failed=True) for n in range(2, 20)))
    assert compare_reports(run_of(), run).outcome == "unknown"


def test_a_score_without_its_judge_is_not_compared_but_its_verdict_is():
    def with_four_broken(**fields):
        return report(*(result(str(n), "fail", **fields) if n < 4 else result(str(n)) for n in range(20)))

    unjudged = with_four_broken(score=0, judge_failed=True)
    assert unmet(unjudged, with_four_broken(score=0.5)) == ("pass",)
    assert unmet(unjudged, run_of()) == ("fail", "pass_rate_drop")


@pytest.mark.parametrize(("gaps", "outcome"), [(2, "pass"), (3, "inconclusive"), (18, "inconclusive")])
@pytest.mark.parametrize("verdict", ["unscored", "missing"])
def test_a_baseline_with_gaps_does_not_turn_the_check_off(verdict, gaps, outcome):
    baseline, run = (report(*(result(str(n), v if n < gaps else "pass") for n in range(20))) for v in (verdict, "fail"))
    assert unmet(run, baseline)[0] == outcome


def test_new_cases_that_fail_are_counted_but_block_nothing():
    decision = decide(run_of(*(result(f"new {n}", "fail") for n in range(9))), run_of(), Thresholds())
    assert decision.outcome == "pass"
    assert "9 cases, of which 9 failed" in " ".join(decision.notes)


def test_a_count_is_of_the_results_that_were_checked():
    run = run_of(result("x", checks=[failed("forbidden_tools", passed=True)]))
    conditions = {one.name: one for one in decide(run, None, Thresholds()).conditions}

    assert (conditions["forbidden_tool_violations"].value, conditions["forbidden_tool_violations"].n) == (0, 1)
    for name in ("auth_check_missing", "floor_breaches", "high_risk_failures"):
        assert (conditions[name].is_idle, conditions[name].value) == (True, None)
