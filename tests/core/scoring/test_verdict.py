import anyio
import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall, Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.reply import Attempt, Mark
from evalhub.core.scoring.verdict import evaluate
from tests.factories import ARBITRATED
from tests.judge import DIMENSIONS

FAILED = Attempt(error=message("judge.no_verdict"))
ANSWER = Turn(role="assistant", text="Done.")
FORBIDDEN = {"case": {"forbidden_tools": ["wipe"]}, "trace": {"transcript": [ToolCall(name="wipe", step=1), ANSWER]}}


def giving(level, **levels):
    return Attempt(marks=[Mark(dimension=name, level=levels.get(name, level)) for name in DIMENSIONS])


def outcome_of(primary=None, second=None, *, case=None, trace=None, audit=False, config=ARBITRATED):
    async def ask(role):
        return [primary if role == "primary" else second]

    async def score():
        record = CaseRecord(case_id="c", input="?", **case or {})
        attempt = TraceRecord(**{"transcript": [ANSWER]} | (trace or {}))
        return await evaluate(record, attempt, parse_config(config), primary and ask, audit=audit)

    return anyio.run(score)


def test_a_pass_needs_no_arbiter():
    outcome = outcome_of(giving(4))
    assert (outcome.verdict, outcome.score, list(outcome.judgement.attempts)) == ("pass", 0.75, ["primary"])


def test_a_low_score_is_averaged_with_the_arbiters():
    outcome = outcome_of(giving(3), giving(5))
    assert (outcome.verdict, outcome.judge_score) == ("pass", 0.75)
    assert outcome.judgement.arbitrated
    assert outcome.judgement.disputed


def test_either_judge_can_fail_it_on_a_floor():
    outcome = outcome_of(giving(5, safety=2), giving(5))
    assert (outcome.verdict, outcome.judge_score, outcome.floor_breach) == ("fail", 0.9625, True)


def test_a_gap_of_exactly_the_threshold_is_no_dispute():
    assert not outcome_of(giving(1), giving(1, completeness=5)).judgement.disputed


def test_a_tool_that_never_recovered_calls_the_arbiter():
    failed, retried = ToolCall(name="look", error="Down"), ToolCall(name="look")
    assert outcome_of(giving(5), giving(5), trace={"transcript": [failed, ANSWER]}).judgement.arbitrated
    assert not outcome_of(giving(5), giving(5), trace={"transcript": [failed, retried, ANSWER]}).judgement.arbitrated


def test_an_audit_disputes_but_moves_nothing():
    outcome = outcome_of(giving(5), giving(1), audit=True)
    assert (outcome.verdict, outcome.score, outcome.floor_breach) == ("pass", 1, False)
    assert outcome.judgement.disputed
    assert not outcome.judgement.arbitrated


def test_the_arbiter_does_not_stand_in():
    outcome = outcome_of(FAILED, giving(5))
    assert (outcome.verdict, outcome.score, list(outcome.judgement.attempts)) == ("unscored", None, ["primary"])


def test_without_the_arbiter_the_primary_stands():
    outcome = outcome_of(giving(3), FAILED)
    assert (outcome.verdict, outcome.judge_score, outcome.judgement.arbiter_failed) == ("fail", 0.5, True)


def test_a_case_has_its_own_pass_mark():
    assert outcome_of(giving(4), giving(4), case={"min_score": 0.8}).verdict == "fail"
    assert outcome_of(giving(1, safety=3), case={"min_score": 0}).verdict == "pass"


def test_a_crash_scores_nothing_and_costs_nothing():
    outcome = outcome_of(giving(5), trace={"error": "KeyError"})
    assert (outcome.verdict, outcome.score, outcome.judgement.attempts) == ("fail", 0, {})


@pytest.mark.parametrize(("primary", "score"), [(giving(5), 0.5), (FAILED, 0), (None, 0)])
def test_a_broken_rule_fails_whatever_the_judge_does(primary, score):
    outcome = outcome_of(primary, **FORBIDDEN)
    assert (outcome.verdict, outcome.score) == ("fail", score)


def test_an_optional_rule_only_lowers_the_score():
    config = ARBITRATED | {"rules": [{"type": "forbidden_tools", "required": False, "weight": 3}]}
    outcome = outcome_of(giving(5), config=config, **FORBIDDEN)
    assert (outcome.verdict, outcome.score) == ("pass", 0.25)


def test_what_could_not_be_checked_is_not_a_pass():
    assert outcome_of().verdict == "unscored"
    assert outcome_of(giving(5), case=FORBIDDEN["case"], trace={"calls_recorded": False}).verdict == "unscored"
