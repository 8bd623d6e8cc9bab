import ast
import re
from pathlib import Path

from evalhub.core.config.thresholds import TABLES, Thresholds
from evalhub.core.messages import Message, message
from evalhub.core.messages.catalogue import CATALOGUE, PARTS
from evalhub.core.scoring.failure_groups import KINDS
from evalhub.core.scoring.rules import RULES

ROOT = Path(__file__).parents[2]
STORED_BY_EARLIER_RELEASES = {"alert.quoted", "drift.judge_moved"}
NODES = [
    node
    for package in ["evalhub", "reviews", "feedback"]
    for path in (ROOT / package).rglob("*.py")
    if path.parent.name != "catalogue"
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]


def test_every_message_gets_the_parameters_that_it_names():
    for node in NODES:
        match node:
            case ast.Call(
                func=ast.Name(id="message" | "UserError"), args=[ast.Constant(value=code)], keywords=keywords
            ):
                given = {keyword.arg for keyword in keywords}
                assert None in given or set(re.findall(r"%\((\w+)\)", CATALOGUE[code])) <= given, code


def test_every_code_is_used_and_defined_once():
    thresholds = {f"gate.name.{name}" for name in Thresholds.model_fields if name not in TABLES}
    groups = {f"failure.{kind}" for kind in [*KINDS.values(), "failed"]}
    assert (
        thresholds | groups
        <= set(CATALOGUE) - STORED_BY_EARLIER_RELEASES
        <= thresholds | groups | {node.value for node in NODES if isinstance(node, ast.Constant)}
    )
    assert len(CATALOGUE) == sum(len(part.TEXTS) for part in PARTS) + sum(len(rule.reasons) for rule in RULES)


def test_no_prefix_is_in_two_files():
    prefixes = [prefix for part in PARTS for prefix in {code.partition(".")[0] for code in part.TEXTS}]
    assert len(prefixes) == len(set(prefixes))


def test_a_nested_message_survives_storage():
    nested = message("at_line", file="100%.csv", line=2, cause=message("run.name_taken", name="%(name)s"))
    assert str(Message.model_validate_json(nested.model_dump_json())).startswith(
        "100%.csv, line 2: There is already a run named %(name)s."
    )


def test_every_reason_of_a_rule_is_used_with_the_parameters_that_it_names():
    written = [node.value for node in NODES if isinstance(node, ast.Constant)]
    assert [code for rule in RULES for code in rule.reasons if written.count(code) < 2] == []
    for node in NODES:
        match node:
            case ast.Call(func=ast.Name(id="passed" | "failed"), args=[ast.Constant(value=str(code)), *call]):
                given = {keyword.arg for keyword in node.keywords} | ({"step", "tool"} if call else set())
                assert set(re.findall(r"%\((\w+)\)", CATALOGUE[code])) <= given, code
