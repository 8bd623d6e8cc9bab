import csv
import json
from collections import defaultdict

import pytest
from scipy import stats

from evalhub.core.stats.intervals import mean_interval, pass_hat_k, pass_rate_interval, wilson
from tests.shared import shared


@pytest.fixture
def airline():
    cases = defaultdict(list)
    for row in csv.DictReader(shared("data/airline/verdicts.csv").read_text().splitlines()):
        cases[row["case_id"]].append(row["rule_passed"] == "1")
    return list(cases.values())


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 2), (0, 10), (4, 50), (50, 50)])
def test_one_trial_each_gives_plain_wilson(k, n):
    expected = tuple(stats.binomtest(k, n).proportion_ci(method="wilson"))
    assert wilson(k, n) == pytest.approx(expected)
    assert pass_rate_interval([i < k] for i in range(n)) == pytest.approx(expected)


@pytest.mark.parametrize("passes", [0, 7, 20])
def test_trials_that_always_agree_add_nothing(passes):
    assert pass_rate_interval([i < passes] * 4 for i in range(20)) == pytest.approx(wilson(passes, 20))


def test_real_trials_are_worth_more_than_their_cases_and_less_than_their_number(airline):
    low, _ = pass_rate_interval(airline)
    assert wilson(87 / 4, 50)[0] < low < wilson(87, 200)[0]


def test_one_case_is_one_observation_however_often_it_is_tried():
    assert pass_rate_interval([[True, False] * 50]) == pytest.approx(wilson(0.5, 1))


def test_too_little_data_gives_no_figure():
    assert wilson(0, 0) is None
    assert pass_rate_interval([[]]) is None
    assert mean_interval([[0.2, 0.4], []]) is None
    assert pass_hat_k([[]]) == {}


def test_the_mean_interval_is_the_t_interval_of_the_cases_means():
    means = [0.4, 0.5, 0.7, 0.3, 0.6]
    expected = tuple(stats.ttest_1samp(means, 0).confidence_interval())
    assert mean_interval([mean - 0.1, mean + 0.1] for mean in means) == pytest.approx(expected)


def test_the_mean_interval_stays_on_the_scale():
    assert mean_interval([[0.0], [1.0]]) == (0, 1)


def test_equal_scores_do_not_claim_certainty():
    assert mean_interval([[1.0]] * 5) == pytest.approx(wilson(5, 5))


def test_pass_hat_k_matches_the_reference(airline):
    expected = json.loads(shared("data/airline/expected.json").read_text())["pass_hat_k"]
    assert pass_hat_k(airline) == pytest.approx({int(k): chance for k, chance in expected.items()})


def test_pass_hat_k_goes_as_far_as_half_the_cases_do():
    assert pass_hat_k([[True], [True, False], [True] * 9]) == pytest.approx({1: 2.5 / 3, 2: 0.5})
