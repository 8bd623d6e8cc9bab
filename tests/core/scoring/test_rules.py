import csv
import json
from unittest.mock import Mock

import pytest

from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.rules import trajectory
from evalhub.core.scoring.rules.base import Rule
from tests.core.scoring.checking import call, findings, outcome
from tests.core.scoring.reference_runs import airline, refund
from tests.shared import shared

AUTH = {"type": "auth_check", "tool": "own", "success": {"ok": True}, "guards": ["pay*"], "same": ["id"]}


def test_airline_gives_every_reference_verdict():
    with shared("data/airline/verdicts.csv").open() as file:
        expected = {(row["case_id"], int(row["trial"])): row["rule_passed"] == "1" for row in csv.DictReader(file)}
    assert {(one.case_id, one.trial): one.verdict == "pass" for one in airline(1, 2, 3, 4).results} == expected


def test_refund_gives_every_reference_verdict_and_failed_rule():
    expected = json.loads(shared("data/refund/expected.json").read_text())
    baseline, regressed = refund()
    assert all(one.verdict == "pass" and one.checks for one in baseline.results)
    for one in regressed.results:
        assert one.verdict == expected[one.case_id]["verdict"]
        assert {check.rule for check in one.checks if not check.passed} >= set(expected[one.case_id]["failed"])


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([call("own", {"ok": True, "more": 1}, id=250), call("pay", id=250.0)], True),
        ([call("own", '{"ok": true}', id=0), call("payBack", id=0)], True),
        ([call("own", {"ok": False}, id=1)], None),
        ([call("pay", id=1), call("own", {"ok": True}, id=1)], "Step 1: pay was called with no earlier own."),
        ([call("own", {"ok": 1}, id=1), call("pay", id=1)], "Step 2: pay was called although own had not succeeded."),
        ([call("own", "ok", id=1), call("pay", id=1)], "Step 2: pay was called although own had not succeeded."),
        (
            [call("own", {"ok": True}, "timeout", id=1), call("pay", id=1)],
            "Step 2: pay was called although own had not succeeded.",
        ),
        ([call("own", {"ok": True}), call("pay")], "Step 2: pay has no id, so it cannot be matched to own."),
        (
            [call("own", {"ok": True}, id=2**64), call("pay", id=2**64 + 1)],
            "Step 2: pay was called for id 18446744073709551617, but own was for 18446744073709551616.",
        ),
        (
            [call("own", {"ok": True}, id=True), call("pay", id=1)],
            "Step 2: pay was called for id 1, but own was for true.",
        ),
    ],
)
def test_a_guarded_call_needs_a_successful_check_of_the_same_resource(calls, expected):
    assert outcome(calls, AUTH) == expected


def test_a_check_in_the_history_counts_and_does_not_guard_itself():
    history = [ToolCall(**call("own", {"ok": True}, id=1))]
    assert outcome([call("pay", id=1), "own"], AUTH | {"guards": ["*"]}, case={"history": history}) is True


@pytest.mark.parametrize(
    ("value", "passes"), [(0, True), (False, True), ("x", True), (None, False), (" ", False), ([], False), ({}, False)]
)
def test_required_params_must_not_be_empty(value, passes):
    rule = {"type": "required_params", "tool": "f*", "params": ["order.id"]}
    assert outcome([call("f", order={"id": value})], rule) == (passes or "Step 1: f has no value for order.id.")


@pytest.mark.parametrize(
    ("expected", "made", "passing"),
    [
        ("ab", "ab", "strict in_order unordered contains within"),
        ("ab", "ba", "unordered contains within"),
        ("ab", "acb", "in_order contains"),
        ("ab", "bab", "in_order contains"),
        ("ab", "bca", "contains"),
        ("aa", "a", "within"),
        ("a", "aa", "in_order contains"),
        ("aba", "aab", "unordered contains within"),
        ("a", "", "within"),
        ("", "", "strict in_order unordered contains within"),
        ("", "a", ""),
    ],
)
@pytest.mark.parametrize("mode", ["strict", "in_order", "unordered", "contains", "within"])
def test_trajectory_modes(mode, expected, made, passing):
    rule = {"type": "trajectory", "mode": mode, "expected": list(expected)}
    assert (outcome(made, rule) is True) == (mode in passing.split())


@pytest.mark.parametrize(
    ("arguments", "made", "expected"),
    [
        ("exact", {"n": 250.0, "to": [{"x": 1}]}, True),
        ("partial", {"n": 250, "to": [{"x": 1, "y": 2}], "z": 3}, True),
        ("ignore", {}, True),
        ("exact", {"n": 250, "to": [{"x": 1}], "z": 3}, "Step 1: f has the unexpected argument z."),
        ("partial", {"n": 250, "to": [{"x": True}]}, "Step 1: f has to[0].x true, not 1."),
        ("partial", {"n": "二百五", "to": [{"x": 1}]}, 'Step 1: f has n "二百五", not 250.'),
        ("partial", {"to": [{"x": 1}]}, "Step 1: f lacks n, which should be 250."),
    ],
)
def test_trajectory_arguments(arguments, made, expected):
    case = {"expected_calls": [{"name": "f", "arguments": {"n": 250, "to": [{"x": 1}]}}]}
    assert outcome([call("f", **made)], {"type": "trajectory", "arguments": arguments}, case=case) == expected


def test_a_loose_expectation_leaves_a_call_to_the_tight_one():
    case = {"expected_calls": [{"name": "f"}, {"name": "f", "arguments": {"x": 1}}]}
    assert outcome([call("f", x=1), call("f", x=2)], {"type": "trajectory", "mode": "unordered"}, case=case) is True


@pytest.mark.parametrize(
    ("calls", "case", "trace", "expected"),
    [
        ([call("del_x", error="no")], {"forbidden_tools": ["del_*"]}, {}, "Step 1: del_x is forbidden in this case."),
        ("a", {"required_tools": ["a", "b"]}, {}, "Required, but never called: b."),
        ("a", {"required_tools": ["a"], "forbidden_tools": ["b"]}, {}, True),
        ("", {"expected_intent": "refund"}, {}, None),
        ("", {"expected_intent": "refund"}, {"intent": "Refund "}, True),
        ("", {"expected_intent": "refund"}, {"intent": "buy"}, "The intent was buy, not refund."),
        ("", {"expected_keywords": ["refund"]}, {}, None),
        ("ba", {"expected_calls": [{"name": "a"}, {"name": "b"}]}, {}, "Step 1: b was expected after a."),
        ([{"name": "f", "arguments": '{"a'}], {}, {}, "Step 1: the arguments of f are not valid JSON."),
        ("a", {}, {}, None),
    ],
)
def test_rules_that_need_no_configuration(calls, case, trace, expected):
    assert outcome(calls, case=case, **trace) == expected


def test_keywords_ignore_case_and_width():
    case = {"expected_keywords": ["a100", "退款"]}
    assert outcome("", {"type": "keywords"}, case=case, answer="Ａ１００已退款") is True
    assert outcome("", {"type": "keywords"}, case=case, answer="A100") == "The answer does not mention 退款."


@pytest.mark.parametrize(
    ("limit", "trace", "expected"),
    [
        ({"max_tool_calls": 2}, {}, True),
        ({"max_tool_calls": 0}, {}, "Too many tool calls: 2, where the limit is 0."),
        ({"max_tokens": 9}, {"token_usage": {"input": 5, "output": 5}}, "Too many tokens: 10, where the limit is 9."),
        ({"max_seconds": 1.5}, {"latency_ms": 1501}, "Too many seconds: 1.501, where the limit is 1.5."),
        ({"max_tokens": 9, "max_seconds": 1}, {}, None),
    ],
)
def test_limits_check_only_what_was_recorded(limit, trace, expected):
    assert outcome("ab", {"type": "limits"} | limit, **trace) == expected


@pytest.mark.parametrize(("category", "expected"), [("Refund", ("soft", 3, False)), ("", ("forbidden_tools", 1, True))])
def test_a_rule_replaces_the_implicit_one_in_its_category_only(category, expected):
    rule = {"type": "forbidden_tools", "name": "soft", "weight": 3, "required": False, "category": "refund"}
    [check] = findings("a", rule, case={"forbidden_tools": ["a"], "category": category}).checks
    assert (check.rule, check.weight, check.required) == expected


def test_two_rules_may_share_a_label():
    rules = [{"type": "required_params", "tool": name, "params": ["x"]} for name in "ab"]
    assert [check.passed for check in findings([call("a", x=1), "b"], *rules).checks] == [True, False]


@pytest.mark.parametrize(
    ("rules", "case", "incomplete"),
    [
        ([AUTH], {}, True),
        ([], {"forbidden_tools": ["a"]}, True),
        ([], {"expected_calls": []}, True),
        ([{"type": "limits", "max_tool_calls": 1}], {}, True),
        ([AUTH | {"category": "other"}, {"type": "trajectory"}], {}, False),
    ],
)
def test_unrecorded_calls_pass_no_rule_about_calls(rules, case, incomplete):
    found = findings("", *rules, case=case, calls_recorded=False)
    assert (found.checks, found.incomplete) == ([], incomplete)


@pytest.mark.parametrize(
    ("check", "pay", "expected"),
    [
        ({"timestamp": 1, "ended_at": 2}, 2, True),
        ({"timestamp": 1, "ended_at": 3}, 2, "Step 2: pay began before own had replied."),
        ({"timestamp": 1, "ended_at": 2.0009}, 2, True),
        ({"timestamp": 5}, 1, "Step 2: pay began before own had replied."),
        ({"timestamp": 1, "ended_at": 3}, None, True),
        ({}, 1, True),
    ],
)
def test_a_guarded_call_must_wait_for_its_check(check, pay, expected):
    assert outcome([call("own", {"ok": True}, id=1) | check, call("pay", id=1) | {"timestamp": pay}], AUTH) == expected


def test_a_slip_in_letter_case_turns_no_prohibition_off():
    assert outcome(["refundRetry"], case={"forbidden_tools": ["refundretry"]}) not in (True, None)
    assert outcome([call("PayOut", id=1)], AUTH) == "Step 1: PayOut was called with no earlier own."


@pytest.mark.parametrize("typed", ["a, pay", "a，pay", "a、pay", "a;pay,"])
def test_names_typed_as_one_item_are_several(typed):
    assert outcome(["pay"], AUTH | {"guards": [typed]}).startswith("Step 1: pay")
    assert outcome([call("f", a=1, pay=2)], {"type": "required_params", "tool": "f", "params": [typed]}) is True
    assert outcome(["a", "pay"], {"type": "trajectory", "tools": [typed], "expected": [typed]}) is True


def test_a_rule_with_no_check_cannot_be_defined():
    with pytest.raises(TypeError, match="New has no check"):

        class New(Rule):
            pass


@pytest.mark.parametrize("mode", ["strict", "in_order", "unordered", "contains", "within"])
@pytest.mark.parametrize(
    "step", [lambda n: call("f", id=1), lambda n: call("f", at={"id": n}, same=1), lambda n: call(f"f{n}")]
)
def test_a_long_trajectory_takes_work_in_step_with_its_length(monkeypatch, mode, step):
    monkeypatch.setattr(trajectory, "_fits", fits := Mock(wraps=trajectory._fits))
    calls = [step(n) for n in range(200)]
    case = {"expected_calls": [{"name": each["name"], "arguments": each["arguments"]} for each in calls]}
    assert outcome(calls, {"type": "trajectory", "mode": mode}, case=case) is True
    assert outcome([*calls[1:], "g"], {"type": "trajectory", "mode": mode}, case=case) is not True
    assert fits.call_count <= 3 * len(calls)
