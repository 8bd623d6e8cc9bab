import csv
import random
from collections import defaultdict

import pytest

from evalhub.core.stats.agreement import agreement
from evalhub.core.stats.reviewers import Answers, standings, too_fast
from tests.shared import shared


def answers_in(path):
    given = defaultdict(dict)
    for row in csv.DictReader(shared(path).read_text().splitlines()):
        case_id, reviewer = row.pop("case_id"), row.pop("reviewer")
        for dimension, level in row.items():
            given[case_id, dimension][reviewer] = int(level)
    return [Answers(case_id, dimension, levels) for (case_id, dimension), levels in given.items()]


def flags(answers, excluded=()):
    return {name: set(each.flags) for name, each in standings(answers, excluded).items() if each.flags}


@pytest.mark.parametrize(
    ("path", "top"), [("empathy/ratings.csv", 5), ("rag/gpt-ratings.csv", 4), ("rag/llama-ratings.csv", 4)]
)
def test_only_added_careless_reviewers_are_flagged(path, top):
    real, dice = answers_in(f"data/{path}"), random.Random(0)
    assert flags(real) == {}
    found = flags([each._replace(levels=each.levels | {"four": 4, "dice": dice.randint(1, top)}) for each in real])
    assert found == {"four": {"one_level", "chance"}, "dice": {"chance"}}


def test_with_one_other_reviewer_the_kappa_is_cohens():
    dice = random.Random(1)
    items = [{"a": level, "b": max(1, level - dice.randint(0, 2))} for level in dice.choices(range(1, 6), k=40)]
    found = standings([Answers(n, "d", each) for n, each in enumerate(items)])
    assert found["a"].kappa.value == pytest.approx(agreement(items, 5).pairs[0].weighted_kappa.value)


def test_nobody_is_flagged_where_everybody_rates_alike_or_by_chance():
    dice = random.Random(2)
    assert flags([Answers(n, "d", dict.fromkeys("abc", 5)) for n in range(50)]) == {}
    assert flags([Answers(n, "d", {name: dice.randint(1, 5) for name in "abc"}) for n in range(50)]) == {}


def test_an_excluded_reviewer_is_measured_and_moves_nobody_elses_kappa():
    found = standings([Answers(n, "d", {"a": n % 5 + 1, "b": n % 5 + 1, "four": 4}) for n in range(20)], ["four"])
    assert (found["a"].kappa.value, found["four"].kappa.value) == (1, pytest.approx(0))


def test_too_fast_is_seconds_that_nobody_could_read_in_or_a_small_share_of_the_others_time():
    assert too_fast([{"alone": 2}] * 10 + [{"new": 1}] * 9) == {"alone"}
    assert too_fast([{"hurried": 8, "quick": 40, "slow": 200}] * 10) == {"hurried"}
