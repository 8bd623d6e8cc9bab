import csv
import json

import pytest

from evalhub.formats.config import parse_config
from evalhub.formats.messages import Refusal
from evalhub.formats.records import CaseRecord, ToolCall, TraceRecord, Turn
from evalhub.formats.rulebook import Tools
from evalhub.scoring.rules import check_rules
from evalhub.scoring.tool_errors import has_unrecovered_error, mark_errors
from tests.scoring.reference_runs import airline, refund
from tests.shared import shared

AUTH = {"type": "auth_check", "tool": "own", "success": {"ok": True}, "guards": ["pay*"], "same": ["id"]}
SLOW, BAIT = "^(a|a)*$", "a" * 60 + "!"


def call(name, result=None, error=None, **arguments):
    return {"name": name, "arguments": arguments, "result": result, "error": error}


def trace_of(calls, answer="", **fields):
    steps = [ToolCall(step=step, **call(c) if isinstance(c, str) else c) for step, c in enumerate(calls, 1)]
    return TraceRecord(transcript=[*steps, Turn(role="assistant", text=answer)], **fields)


def findings(calls=(), *rules, case=None, tools=None, **trace):
    config = parse_config({"rules": list(rules), "tools": tools or {}})
    marked = mark_errors(trace_of(calls, **trace), config.tools)
    return check_rules(CaseRecord(case_id="a", input="?", **case or {}), marked, config.rules, config.tools)


def outcome(*args, **kwargs):
    """True for a pass, None where no rule applied, else the reason."""
    checks = findings(*args, **kwargs).checks
    said = {str(check.reason): check.passed for check in checks}
    return next((reason for reason, passed in said.items() if not passed), True) if checks else None


def tool(schema):
    return {"schemas": [{"name": "f", "input_schema": schema}]}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("evalhub.formats.patterns.MAX_SECONDS", 0.02)
    monkeypatch.setattr("evalhub.formats.json_schema.MAX_SECONDS", 0.02)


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
        ([call("own", {"ok": True}), call("pay")], "Step 2: pay has no id, so no own covers it."),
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
    ("replies", "unrecovered"),
    [(["Error: x"], True), (["Error", "ok"], False), (["ok", "Error"], True), ([None], False)],
)
def test_a_reply_that_matches_the_pattern_is_a_failure(replies, unrecovered):
    trace = mark_errors(trace_of([*(call("f", reply) for reply in replies), "g"]), Tools(error_pattern="^Error"))
    assert has_unrecovered_error(trace) == unrecovered


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "function", "function": {"name": "f", "parameters": {"required": ["x"]}}},
        {"type": "function", "name": "f", "parameters": {"required": ["x"]}},
        {"name": "f", "input_schema": {"required": ["x"]}},
        {"name": "f", "inputSchema": {"required": ["x"]}},
    ],
)
def test_schemas_come_in_each_vendors_form(entry):
    tools = {"schemas": [entry, {"type": "web_search"}]}
    assert outcome([call("f", x=1), "web_search"], tools=tools) is True
    assert outcome("f", tools=tools) == "Step 1: the arguments break the schema of f: 'x' is a required property."
    assert outcome("g", tools=tools) == "Step 1: g is not in the agent's tool list."


@pytest.mark.parametrize(
    ("schema", "value", "passes"),
    [
        ({"type": "string", "pattern": "@", "maxLength": 9}, "[email:3f9a21c4]", True),
        ({"type": "integer"}, "[phone:3f9a21c4]", True),
        ({"type": "integer"}, "call [phone:3f9a21c4]", False),
        ({"pattern": r"^\p{Han}+$"}, "退款", True),
        ({"$ref": "#/$defs/id"}, "1", False),
        ({"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False}, {"ab": 1}, True),
        ({"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False}, {"ab": "1"}, False),
        ({"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False}, {"b": 1}, False),
    ],
)
def test_arguments_are_held_to_the_schema_unless_masked(schema, value, passes):
    tools = tool({"properties": {"x": schema}, "$defs": {"id": {"type": "integer"}}})
    assert (outcome([call("f", x=value)], tools=tools) is True) == passes


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"x": {"pattern": SLOW}}},
        {"properties": {"x": {"not": {"pattern": SLOW}}}},
        {"properties": {"x": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}}},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
        {"$ref": "#"},
        {
            "$ref": "#/$defs/0",
            "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {}},
        },
    ],
)
def test_a_schema_that_would_hang_fails(schema):
    assert "did not finish" in outcome([call("f", x=BAIT, **{BAIT: 1})], tools=tool(schema))


@pytest.mark.usefixtures("impatient")
def test_an_error_pattern_that_would_hang_fails():
    rule = {"type": "trajectory", "expected": [], "ignore_failed": True}
    assert "took too long" in outcome([call("f", BAIT)], rule, tools={"error_pattern": SLOW})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rules": [{"type": "limits"}]}, "limits nothing"),
        ({"tools": {"error_pattern": "("}}, r"tools.error_pattern: \( is not a regular expression"),
        ({"tools": {"error_pattern": "((a{999}){999}){999}"}}, "repeats"),
        ({"tools": tool({"type": "text"})}, "tools.schemas, f: This is not a valid JSON Schema"),
        ({"tools": tool("object")}, "not a valid JSON Schema"),
        ({"tools": tool({"properties": {"default": {"pattern": "("}}})}, "not a regular expression"),
        ({"tools": tool({"$ref": "other.json"})}, "nothing is fetched"),
        ({"tools": tool({"$ref": "#/$defs/none"})}, "points to nothing"),
        ({"tools": tool({"patternProperties": {"a": {}}, "unevaluatedProperties": False})}, "additionalProperties"),
        ({"tools": {"schemas": [{"type": "object"}]}}, "tool 1 has no name"),
        ({"tools": {"schemas": [{"name": "f"}, {"name": "f"}]}}, "twice"),
    ],
)
def test_bad_settings_are_refused_when_parsed(settings, cause):
    with pytest.raises(Refusal, match=cause):
        parse_config(settings)
