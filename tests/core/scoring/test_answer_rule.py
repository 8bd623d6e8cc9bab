import json
from datetime import UTC

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import case_row, parse_case
from evalhub.core.scoring.judging import Judgement
from evalhub.core.scoring.verdict import conclude
from tests.core.scoring.checking import findings

SCHEMA = {"type": "object", "required": ["a"]}


def concluded(answer, *rules, **case):
    return conclude(findings([], *rules, case=case, answer=answer), Judgement(), parse_config({}), 0.7)


@pytest.mark.parametrize(
    ("settings", "expected", "answer", "verdict"),
    [
        ({}, "Paris", " ｐａｒｉｓ\n", "pass"),
        ({}, "Paris", "Not Paris", "fail"),
        ({}, " ", "", "unscored"),
        ({"ignore": "nothing"}, "Paris", "paris", "fail"),
        ({"match": "contains", "value": "30 天"}, "other", "可在 30 天内退货", "pass"),
        ({"match": "not_contains"}, "sorry", "SORRY!", "fail"),
        ({"match": "not_contains"}, "sorry", "Done", "pass"),
        ({"match": "regex", "value": r"A\d+"}, "", "Order A1", "pass"),
        ({"match": "regex", "value": r"A\d+", "negate": True}, "", "Order A1", "fail"),
        ({"match": "regex", "negate": True}, "(", "x", "unscored"),
        ({"match": "number", "value": 1250.5}, "", "$1,250.50 for order A100.", "pass"),
        ({"match": "number", "value": 0}, "5", "0", "pass"),
        ({"match": "number", "tolerance": 0.1}, "1 kg", "1.1", "pass"),
        ({"match": "number", "tolerance": 0.1}, "1", "1.11", "fail"),
        ({"match": "number"}, "200", "原价100，200是现价", "pass"),
        ({"match": "number"}, "5", "−5", "fail"),
        ({"match": "number"}, "5", "3-5", "fail"),
        ({"match": "number"}, "2", "1/2", "fail"),
        ({"match": "number"}, "5", "1e999999999", "fail"),
        ({"match": "number"}, "9007199254740993", "9007199254740992", "fail"),
        ({"match": "number"}, "five", "5", "unscored"),
        ({"match": "json"}, "", "[1]", "pass"),
        ({"match": "json"}, "", "[NaN]", "fail"),
        ({"match": "json"}, '{"a": 1, "b": 2}', '{"b":2,"a":1.0}', "pass"),
        ({"match": "json"}, '{"a": 1}', '{"a": true}', "fail"),
        ({"match": "json", "schema": SCHEMA}, '{"a": 1}', '{"a": 2}', "pass"),
        ({"match": "json", "schema": SCHEMA}, "", "{}", "fail"),
    ],
)
def test_the_answer_rule(settings, expected, answer, verdict):
    outcome = concluded(answer, {"type": "answer", **settings}, expected_answer=expected)
    assert outcome.verdict == verdict
    assert all(str(check.reason) for check in outcome.checks)


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ({"type": "anser"}, "answer"),
        ({"type": "answer", "vaule": "x"}, "value"),
        ({"type": "answer", "match": "regex", "value": "("}, "regular expression"),
        ({"type": "answer", "match": "number", "value": "many"}, "not one number"),
        ({"type": "answer", "tolerance": 1}, "does not use"),
        ({"type": "answer", "match": "json", "schema": {"$ref": "other.json"}}, "other.json"),
        ("answer", "rules"),
    ],
)
def test_a_cases_rules_are_checked_when_read(rule, problem):
    with pytest.raises(UserError, match=f"case_rules: .*{problem}"):
        parse_case({"case_id": "a", "input": "?", "case_rules": [rule]}, UTC)


def test_a_cases_rules_have_one_form_and_no_rules_leave_the_digest_alone():
    plain = {"case_id": "a", "input": "?"}
    case = parse_case(plain | {"case_rules": json.dumps({"type": "answer", "weight": 1, "value": 7})}, UTC)
    assert case_row(case)["case_rules"] == [{"type": "answer", "value": "7"}]
    assert case_row(parse_case(plain | {"case_rules": []}, UTC)) == plain


def test_a_cases_rules_add_to_the_projects():
    own = [{"type": "answer", "match": "contains", "value": "b"}]
    shared = {"type": "answer", "match": "contains", "value": "a"}
    assert [concluded(answer, shared, case_rules=own).verdict for answer in ("a", "b", "ab")] == [
        "fail",
        "fail",
        "pass",
    ]


@pytest.mark.parametrize("rule", [{"type": "answer"}, {"type": "limits", "max_seconds": 1}, {"type": "unconverted"}])
def test_a_cases_rule_that_checks_nothing_is_no_pass(rule):
    assert concluded("a", {"type": "answer", "value": "a"}, case_rules=[rule]).verdict == "unscored"


def test_nothing_to_check_names_the_answer_rule():
    assert 'type = "answer"' in str(concluded("a", expected_answer="a").reasons[-1])
    assert len(concluded("a").reasons) == 1
