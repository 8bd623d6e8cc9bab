import csv
import json
from collections import defaultdict
from dataclasses import replace

import pytest

from evalhub.core.stats.calibration import RatedAnswer, calibrate
from tests.shared import shared


def lines(name):
    return shared(f"data/empathy/{name}").read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def empathy():
    people = defaultdict(dict)
    for row in csv.DictReader(lines("ratings.csv")):
        case, reviewer = row.pop("case_id"), row.pop("reviewer")
        people[case][reviewer] = {name: int(level) for name, level in row.items()}
    arbitrated = {row["case_id"] for row in csv.DictReader(lines("verdicts.csv")) if row["arbitrated"] == "1"}
    replies = list(map(json.loads, lines("judge-replies.jsonl")))

    answers = []
    for trace in map(json.loads, lines("traces.jsonl")):
        case, text = trace["case_id"], " ".join(message["content"] for message in trace["messages"])
        judges = {
            reply["model"]: {name: given["score"] for name, given in json.loads(reply["content"]).items()}
            for reply in replies
            if reply["match"] in text
        }
        primary = judges["gpt-4o"]
        second = judges["claude-3.7-sonnet"] if case in arbitrated else primary
        both = {name: (primary[name] + second[name]) / 2 for name in primary}
        answers.append(RatedAnswer(case, primary, both, people[case]))
    return answers


def answer(case, judge, **people):
    return RatedAnswer(str(case), {"d": judge}, {"d": judge}, {who: {"d": level} for who, level in people.items()})


def test_it_reaches_the_reference(empathy):
    found = calibrate(empathy, dict.fromkeys(empathy[0].primary, 5)).overall
    kappas = [found.primary.value, found.arbitrated.value, found.calibrated.value, found.people.value]
    assert kappas == pytest.approx([0.498, 0.518, 0.549, 0.546], abs=0.0005)
    assert found.gap.interval == pytest.approx((-0.08, 0.04), abs=0.015)
    assert found.gap.value == pytest.approx(0.518 - 0.546, abs=0.001)


def test_more_trials_of_the_same_cases_neither_leak_nor_add_certainty(empathy):
    once, thrice = (calibrate(empathy * times, {"validates": 5}).overall.calibrated for times in (1, 3))
    assert (thrice.value, *thrice.interval) == pytest.approx((once.value, *once.interval))


def test_a_harsh_judge_that_ranks_well_is_put_right():
    found = calibrate([answer(case, 1 + case % 3, a=3 + case % 3) for case in range(30)], {"d": 5}).dimensions["d"]
    assert found.primary.value == pytest.approx(0.25)
    assert found.calibrated.value == 1
    assert (found.people.value, found.gap.value) == (None, None)


def test_half_levels_round_up():
    answers = [answer(1, 2.5, a=3), answer(2, 4.5, a=5)]
    assert calibrate(answers, {"d": 5}).overall.arbitrated.value == 1


def test_two_cases_are_too_few_to_calibrate_on():
    assert calibrate([answer(1, 2, a=3), answer(2, 4, a=5)], {"d": 5}).overall.calibrated.value is None


def test_a_judge_that_always_says_the_same_gains_nothing():
    found = calibrate([answer(case, 5, a=1 + case % 5) for case in range(20)], {"d": 5}).overall
    assert found.calibrated.value == pytest.approx(0)


def test_only_answers_with_both_kinds_of_level_count():
    unjudged = replace(answer(9, 1, a=1), primary={}, arbitrated={})
    assert calibrate([unjudged, answer(8, 3)], {"d": 5}) is None
    found = calibrate([unjudged, answer(1, 2, a=2), answer(2, 4, a=4)], {"d": 5, "other": 5})
    assert (found.dimensions["d"].primary.n, found.dimensions["other"].primary.value) == (2, None)
