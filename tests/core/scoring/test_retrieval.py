import json

import pytest

from evalhub.core.config.settings import Config
from evalhub.core.records.case import CaseRecord
from evalhub.core.scoring.prompt import build_prompt
from tests.core.scoring.checking import findings, trace_of


def ids(text):
    return [{"id": name, "text": "Words."} for name in text.split()]


@pytest.mark.parametrize(
    ("retrieved", "settings", "recall", "passed"),
    [
        (ids("b x a"), {}, 1, True),
        (ids("b x a"), {"k": 2}, 0.5, False),
        (ids("a a"), {"min_recall": 0.5}, 0.5, True),
        ([], {}, 0, False),
        (None, {}, None, None),
        ([*ids("a"), {"text": "Perhaps b."}], {}, None, None),
        ([*ids("a b"), {"text": "Another."}], {}, 1, True),
    ],
)
def test_recall_is_a_score_and_unknown_recall_is_no_verdict(retrieved, settings, recall, passed):
    case = {"expected_documents": ["a", "b", "a"]}
    found = findings([], {"type": "retrieval", **settings}, case=case, retrieved=retrieved)
    assert found.scores["recall"].value == recall
    assert ([check.passed for check in found.checks], len(found.undecided)) == (
        ([], 1) if passed is None else ([passed], 0)
    )


def test_a_case_that_expects_no_documents_has_no_recall():
    found = findings([], {"type": "retrieval"}, retrieved=ids("a"))
    assert (found.scores, found.checks, found.undecided) == ({}, [], [])


def test_the_judge_sees_passages_as_data():
    without, empty, shown = (
        build_prompt(CaseRecord(case_id="a", input="?"), trace_of([], "Yes.", retrieved=retrieved), Config())
        for retrieved in (None, [], ids("a"))
    )
    assert (without, without.system) == (empty, shown.system)
    assert json.loads(shown.document) == json.loads(without.document) | {"retrieved_passages": ids("a")}
    assert "Words." in shown.quotable
