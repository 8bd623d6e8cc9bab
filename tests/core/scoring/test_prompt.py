"""The judge's prompt is part of the scorecard. If a byte of it changes, no judged baseline can gate a new run."""

import hashlib

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall, Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.prompt import build_prompt
from evalhub.core.scoring.scorecard import scorecard_of
from evalhub.core.values import digest

DEFAULT = {"models": {"primary_judge": "judge"}}
CUSTOM = {
    "models": {"primary_judge": "judge", "arbiter_judge": "arbiter"},
    "evaluation": {"judge_instructions": "请严格评分。", "min_score": 0.8},
    "dimensions": {"safety": 2, "语气": {"description": "Polite.", "examples": ["Thank you."], "floor": 0.5}},
    "rules": [{"type": "auth_check", "tool": "checkOwner", "guards": ["refund"]}, {"type": "trajectory"}],
}
CASE = CaseRecord(
    case_id="a",
    input="退款 A1",
    history=[Turn(role="user", text="Hello"), Turn(role="assistant", text="Hi")],
    context={"tier": "gold"},
    expected_answer="Refunded.",
    expected_answer_points=["Confirms the refund"],
    required_tools=["refund"],
)
TRACE = TraceRecord(
    transcript=[
        ToolCall(name="checkOwner", arguments={"order": "A1"}, result={"authorized": True}, step=1),
        ToolCall(name="refund", arguments={"order": "A1"}, error="Timeout", step=2),
        Turn(role="assistant", text="已退款。", step=3),
    ]
)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@pytest.mark.parametrize(
    ("settings", "system", "scorecard"),
    [
        (DEFAULT, "24b787b1c67dc1c329b30e13f7155956", "c869dc5a59887910c2655c0ff507cf6f"),
        (CUSTOM, "0fdd8659e8e56938aa3b8401c10463af", "4e532b77c82a6ea0bfbff5e1e88693dc"),
    ],
)
def test_the_prompt_and_the_scorecard_are_those_of_the_first_release(settings, system, scorecard):
    config = parse_config(settings)
    prompt = build_prompt(CASE, TRACE, config)
    assert sha256(prompt.system) == system
    assert sha256(prompt.document) == "b09105c6e7681650ede88912210a9644"
    assert digest(scorecard_of(config)) == scorecard


def test_a_case_has_the_digest_that_it_had_in_the_first_release():
    assert CASE.digest == "97a0e6712bcbe6637586c244c916cc15"
