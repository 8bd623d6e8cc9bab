from itertools import count
from types import SimpleNamespace

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.config.tools import Tools
from evalhub.core.messages import UserError
from evalhub.core.scoring.tool_errors import has_unrecovered_error, mark_errors
from tests.core.scoring.checking import call, outcome, trace_of

SLOW, BAIT = "^(a|a)*$", "a" * 60 + "!"


def tool(schema):
    return {"schemas": [{"name": "f", "input_schema": schema}]}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("evalhub.core.patterns.MAX_SECONDS", 0.02)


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
    assert (
        outcome("f", tools=tools) == "Step 1: the arguments do not match the schema of f: 'x' is a required property."
    )
    assert outcome("g", tools=tools) == "Step 1: g is not in the agent’s tool list."


@pytest.mark.parametrize(
    ("schema", "value", "passes"),
    [
        ({"type": "string", "pattern": "@", "maxLength": 9}, "[email:3f9a21c4]", True),
        ({"type": "integer"}, "[phone:3f9a21c4]", True),
        ({"type": "integer"}, "call [phone:3f9a21c4]", False),
        ({"pattern": r"^\p{Han}+$"}, "退款", True),
        ({"$ref": "#/$defs/id"}, "1", False),
        ({"uniqueItems": True}, [{"id": n} for n in range(5000)], True),
        ({"uniqueItems": True}, [1, True, [0], [False], {}, []], True),
        ({"uniqueItems": True}, [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}], False),
        ({"items": {}, "unevaluatedItems": False}, [0] * 10_001, False),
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
        ({"rules": [{"type": "limits"}]}, "has no limit"),
        ({"tools": {"error_pattern": "("}}, r"tools.error_pattern: \( is not a regular expression"),
        ({"tools": {"error_pattern": "((a{999}){999}){999}"}}, "repeats"),
        ({"tools": {"error_pattern": "(?x)((a{999}) # b\n {999}) # c)\n {9 9#\n9}"}}, "repeats"),
        ({"tools": {"error_pattern": "(?x)[#](a{999}[)])#\n{999}"}}, "repeats"),
        ({"tools": {"error_pattern": "(a{999})(?#b){999}"}}, "repeats"),
        ({"tools": {"error_pattern": "(" * 30 + "a" + ")+" * 30}}, "repeats"),
        ({"tools": {"error_pattern": "(" * 14 + "a" + "){2}" * 14}}, "repeats"),
        ({"tools": {"error_pattern": "a{9999}" * 99}}, "repeats"),
        ({"tools": {"error_pattern": f"({'ab' * 99}){{9999}}"}}, "repeats"),
        ({"tools": tool({"type": "text"})}, "tools.schemas, f: This is not a valid JSON Schema"),
        ({"tools": tool("object")}, "not a valid JSON Schema"),
        ({"tools": tool({"properties": {"default": {"pattern": "("}}})}, "not a regular expression"),
        ({"tools": tool({"$ref": "other.json"})}, "does not load external references"),
        ({"tools": tool({"$ref": "#/$defs/none"})}, "is not defined in this schema"),
        ({"tools": tool({"patternProperties": {"a": {}}, "unevaluatedProperties": False})}, "additionalProperties"),
        ({"tools": {"schemas": [{"type": "object"}]}}, "tool 1 has no name"),
        ({"tools": {"schemas": [{"name": "f"}, {"name": "f"}]}}, "twice"),
    ],
)
def test_bad_settings_are_refused_when_parsed(settings, cause):
    with pytest.raises(UserError, match=cause):
        parse_config(settings)


@pytest.mark.parametrize(
    "pattern", [r"(\d{4}-){3}(\w{64}:){40}(ab){500}", "a{20000}", "(?x) \\d{4} # year (a){99}\n -\\d{2}", "[(]{2}(a+)+"]
)
def test_ordinary_repeats_are_allowed(pattern):
    assert Tools(error_pattern=pattern).error_pattern == pattern


def test_the_time_for_an_error_pattern_is_for_the_whole_trace(monkeypatch):
    monkeypatch.setattr("evalhub.core.patterns.time", SimpleNamespace(thread_time=count(step=0.4).__next__))
    trace = mark_errors(trace_of([call("f", "ok")] * 5), Tools(error_pattern="^Error"))
    assert [bool(made.error) for made in trace.calls] == [False, False, True, False, False]
