import json
from datetime import UTC

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import read_cases
from evalhub.core.records.trace_rows import parse_trace, read_traces
from evalhub.core.scoring.checks import check_rules
from evalhub.core.scoring.judging import Judgement
from evalhub.core.scoring.verdict import conclude
from evalhub.core.tables.rows import Upload


def upload(content, name="f.json"):
    return Upload(name, (content if isinstance(content, str) else json.dumps(content)).encode())


def cases(*args):
    return read_cases([upload(*args)], UTC)


def traces(*args):
    return [placed.record for placed in read_traces([upload(*args)], UTC)]


def verdict(case, answer):
    config = parse_config({})
    found = check_rules(case, parse_trace({"final_answer": answer, "latency_ms": 900}, UTC), [], config.tools)
    return conclude(found, Judgement(), config, 0.7).verdict


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("equals", "Paris", "Paris", "paris"),
        ("equals", 4.0, "4", "4.0"),
        ("equals", {"a": {"b": 1}}, '{"a":{"b":1}}', '{"a":1}'),
        ("contains", "{{ city }}!", "Oh Paris!", "oh paris!"),
        ("icontains", "A b", "a B", "a  b"),
        ("contains-all", ["a", 1], "1a", "a"),
        ("contains-any", 'a.c, "x, y"', "x, y", "abc x"),
        ("icontains-any", ["A", "B"], "b", "c"),
        ("icontains-all", ["A", "B"], "b\na", "a"),
        ("starts-with", "(a", "(a)", "b\n(a"),
        ("regex", r"^\d+$", "12", "１２"),
        ("regex", r"\bok\b", "好ok好", "okay"),
        ("regex", r"^[\w-]+$", "a-b", "好"),
        ("is-json", None, "[]", "```json\n[]\n```"),
        ("is-json", {"required": ["a"]}, '{"a":1}', "{}"),
    ],
)
def test_an_assertion_and_its_negation_keep_their_meaning(kind, value, good, bad):
    for prefix, verdicts in (("", ["pass", "fail"]), ("not-", ["fail", "pass"])):
        [case] = cases([{"vars": {"city": "Paris"}, "assert": [{"type": prefix + kind, "value": value}]}])
        assert [verdict(case, good), verdict(case, bad)] == verdicts


@pytest.mark.parametrize(
    "test",
    [
        {"assert": [{"type": "javascript", "value": "true"}]},
        {"assert": [{"type": "llm-rubric", "value": "Is polite"}]},
        {"assert": [{"type": "not-contains", "value": "file://words.txt"}]},
        {"assert": [{"type": "not-contains", "value": "{{ q | upper }}"}]},
        {"assert": [{"type": "not-contains", "value": "{{ absent }}"}]},
        {"assert": [{"type": "not-regex", "value": "("}]},
        {"assert": [{"type": "regex", "value": "(?i)a"}]},
        {"assert": [{"type": "contains", "value": "a", "transform": "output[0]"}]},
        {"assert": [{"type": "assert-set", "threshold": 0.5, "assert": [{"type": "is-json"}]}]},
        {"assert": [{"$ref": "other.yaml#/polite"}, None]},
        {"assert": [{"type": "is-json"}], "threshold": 0.5},
        {"assert": [{"type": "is-json"}], "options": {"transform": "output.json"}},
        {"vars": {"q": "file://question.txt"}},
        {"vars": "vars.yaml"},
    ],
)
def test_what_is_not_converted_is_listed_and_cannot_pass(test):
    default = {"assert": [{"type": "contains", "value": "a"}]}
    file = upload({"defaultTest": default, "tests": [{"vars": {"q": "Hi"}} | test]})
    [case] = read_cases([file], UTC)
    assert verdict(case, "a") == "unscored"
    assert case.case_id in str(file.notes[-1])


def test_a_config_is_expanded_as_promptfoo_does():
    config = """
        assertionTemplates: {short: {type: latency, threshold: 1000}}
        defaultTest: {vars: {tone: warm}, assert: [{$ref: "#/assertionTemplates/short"}]}
        tests:
          - {vars: {question: [One, Two]}, assert: [&no {type: equals, value: no}]}
          - {vars: {question: Three}, metadata: {id: t3}, options: {disableDefaultAsserts: true}, assert: [*no]}
          - file://more.csv
        scenarios: [{config: [{vars: {tone: cold}}], tests: [{vars: {question: One}}]}]
    """
    file = upload(config, "promptfooconfig.yaml")
    read = read_cases([file], UTC)
    assert [(case.input, case.context["tone"], len(case.case_rules)) for case in read] == [
        ("One", "warm", 2),
        ("Two", "warm", 2),
        ("Three", "warm", 1),
        ("One", "cold", 1),
    ]
    assert {verdict(case, "no") for case in read} == {"pass"}
    assert read[2].case_id == "t3"
    assert "file://more.csv" in str(file.notes[0])
    assert cases(config.replace("One, Two", "Two, One"), "f.yml")[1] == read[0]


def test_a_test_csv():
    [first, second] = cases(
        "question,city,__expected1,__expected2\n"
        'Where?,Paris,contains: {{city}},"not-contains-any: x,y"\nSum?,,Total: 4,',
        "tests.csv",
    )
    assert (first.input, first.context) == ("Where?", {"city": "Paris"})
    assert [verdict(first, "Paris"), verdict(first, "Paris x"), verdict(second, "Total: 4")] == ["pass", "fail", "pass"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tests: file://tests.csv", "does not open"),
        ("tests: [!!python/name:os.getcwd '']", "not valid YAML"),
        ("tests:\n- assert: []\n  assert: []", "line 3.*repeated key assert"),
        ("tests: [{vars: {q: a}, assert: 3}]", "wrong kind"),
        ("tests: &a [*a]", "too much data"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "too much data"),
        ("tests: [{vars: {" + ", ".join(f"v{n}: [a, b]" for n in range(40)) + "}}]", "too much data"),
        ("tests: " + "[" * 100_000, "nest"),
    ],
    ids=range(8),
)
def test_a_config_that_cannot_be_read_is_refused(text, problem):
    with pytest.raises(UserError, match=problem):
        cases(text, "f.yaml")


def test_a_langfuse_dataset():
    item = {"id": "i", "status": "ARCHIVED", "input": {"query": "Hi", "plan": "pro"}, "expectedOutput": {"answer": "A"}}
    [case] = cases({"data": [item | {"datasetId": "d"}], "meta": {"page": 1}})
    assert (case.input, case.context, case.expected_answer, case.status) == ("Hi", {"plan": "pro"}, "A", "retired")


ROOT = {"id": "o", "type": "SPAN", "startTime": "2026-03-01T00:00:00Z", "input": '"Hi"', "output": '"Done"'}
OBSERVATIONS = [
    {"parentObservationId": "o", "startTime": f"2026-03-01T00:00:0{second}Z", **fields}
    for second, fields in [
        (4, {"type": "TOOL", "name": "refund", "input": {"args": [], "kwargs": {"id": 1}}, "level": "ERROR"}),
        (3, {"type": "TOOL", "name": "search", "input": "x", "output": "found"}),
        (2, {"type": "RETRIEVER", "output": [{"id": "d1", "page_content": "Text"}]}),
        (1, {"type": "GENERATION", "model": "m", "usageDetails": {"input": 5, "input_cached_tokens": 2, "output": 3}}),
    ]
]
TRACE = {"id": "t", "timestamp": "2026-03-01T00:00:00Z", "input": "Hi", "output": "Done"}


@pytest.mark.parametrize(
    "content",
    [
        TRACE | {"observations": [ROOT, *OBSERVATIONS]},
        {"trace": TRACE, "observations": OBSERVATIONS},
        {"data": [each | {"traceId": "t"} for each in (*OBSERVATIONS, ROOT)]},
    ],
)
def test_a_langfuse_trace(content):
    [trace] = traces(content)
    assert (trace.case_id, trace.question, trace.final_answer, trace.calls_recorded) == ("t", "Hi", "Done", True)
    assert [(call.name, call.arguments, call.error) for call in trace.calls] == [
        ("search", {"input": "x"}, None),
        ("refund", {"id": 1}, "ERROR"),
    ]
    assert (trace.model, trace.token_usage.total, trace.retrieved[0].id) == ("m", 10, "d1")


@pytest.mark.parametrize(
    "observations", [["o1"], [], [ROOT], [ROOT, OBSERVATIONS[3], OBSERVATIONS[0] | {"type": "SPAN"}]]
)
def test_langfuse_calls_that_may_be_hidden_are_unknown(observations):
    assert not traces(TRACE | {"observations": observations})[0].calls_recorded


def test_langfuse_scores():
    scores = [
        {"name": "ok", "value": 0, "dataType": "BOOLEAN"},
        {"name": "stars", "value": 2},
        {"name": "stars", "value": 5},
        {"name": "mood", "value": 0, "stringValue": "calm", "dataType": "CATEGORICAL"},
    ]
    file = upload(TRACE | {"sessionId": "s", "scores": scores, "metadata": {"dataset_item_id": "i"}})
    [placed] = read_traces([file], UTC)
    assert {name: score.value for name, score in placed.record.scores.items()} == {"ok": False, "stars": 3.5}
    assert placed.record.case_id == "i"
    assert "scores.mood" in str(file.notes[-1])


def test_a_ragas_result():
    text = (
        "user_input,retrieved_contexts,retrieved_context_ids,reference_context_ids,response,reference,"
        "faithfulness,rouge_score(mode=fmeasure)\n"
        "Hi,\"['One, two']\",[7],[7],Hello,Hey,,0.5"
    )
    [case], [trace] = cases(text, "f.csv"), traces(text, "f.csv")
    assert (case.case_id, case.expected_answer, case.expected_documents) == (trace.case_id, "Hey", ["7"])
    assert (trace.final_answer, dict(trace.retrieved[0])) == ("Hello", {"id": "7", "text": "One, two"})
    assert {name: score.value for name, score in trace.scores.items()} == {"rouge_score(mode=fmeasure)": 0.5}


def test_a_ragas_conversation():
    call = {"name": "book", "args": {"at": 8}}
    said = [("human", "Book it", None), ("ai", "", [call]), ("tool", "ok", None), ("ai", "Booked", None)]
    messages = [{"type": kind, "content": text, "metadata": None, "tool_calls": calls} for kind, text, calls in said]
    sample = {"user_input": messages, "reference_tool_calls": [call]}
    [case], [trace] = cases(sample), traces(sample)
    assert verdict(case, "") == "unscored"
    assert (case.input, case.expected_calls[0].arguments) == ("Book it", {"at": 8})
    assert (trace.calls[0].result, trace.final_answer, trace.calls_recorded) == ("ok", "Booked", True)


def test_a_deepeval_dataset_and_test_run():
    tools = [{"name": "find", "type": "FUNCTION", "inputParameters": {"q": 1}, "output": "x"}]
    golden = {
        "input": "Hi",
        "actual_output": "A",
        "expected_output": "B",
        "tools_called": tools,
        "expected_tools": tools,
    }
    golden |= {"retrieval_context": "one|deepeval_source=d,deepeval_context=two"}
    [case], [trace] = cases(golden), traces(golden)
    assert (case.case_id, case.expected_answer, case.required_tools) == (trace.case_id, "B", ["find"])
    assert (trace.calls[0].arguments, trace.calls_recorded) == ({"q": 1}, True)
    assert [(passage.id, passage.text) for passage in trace.retrieved] == [("", "one"), ("d", "two")]

    test = {"input": "Hi", "actualOutput": "A", "metricsData": [{"name": "Bias", "score": 0.25, "reason": "Why"}]}
    [trace] = traces({"testCases": [test], "conversationalTestCases": []})
    assert dict(trace.scores["Bias"]) == {"value": 0.25, "reason": "Why"}


def test_evalhubs_own_rows_keep_columns_with_the_same_names():
    row = {"id": "a", "input": "Hi", "tests": "x", "vars": "y", "expected_tools": "z"}
    assert cases(row)[0].metadata == {"tests": "x", "vars": "y", "expected_tools": "z"}


def test_the_agent_is_not_given_what_only_assertions_use():
    test = {"vars": {"question": "Hi", "name": "Al", "city": "Paris", "expected": "x"}}
    test["assert"] = [{"type": "contains", "value": "{{name}} {{city}}"}]
    [case] = cases({"prompts": ["{{name}} asks {{question}}"], "tests": [test]})
    assert (case.context, case.metadata) == ({"name": "Al"}, {"city": "Paris", "expected": "x"})
    assert verdict(case, "Al Paris") == "pass"


def test_a_test_csv_keeps_evalhubs_own_columns():
    [case] = cases("编号,问题,禁用工具,ground_truth,answer,__EXPECTED\na,Hi,wipe,Yes,y,{{answer}}", "f.csv")
    assert (case.case_id, case.forbidden_tools, case.expected_answer, case.context) == ("a", ["wipe"], "Yes", None)
    assert case.case_rules[0]["value"] == "y"
