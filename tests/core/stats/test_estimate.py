from math import sqrt

import pytest
from scipy import stats

from benchmarks.estimate import simulate
from evalhub.core.stats.estimate import HumanVerdict, Observation, estimate, project, shortfall
from tests.shared import shared


def rated(stratum, judge, human, sampled=True):
    return Observation(stratum, judge, HumanVerdict(human, human >= 0.7, sampled))


def unrated(stratum, judge, count):
    return [Observation(stratum, judge)] * count


RUN = [
    *(rated("failed", judge, human) for judge, human in [(0.1, 0.3), (0.2, 0.3), (0.3, 0.6)]),
    *unrated("failed", 0.4, 3),
    *(rated("passed", judge, human) for judge, human in [(0.7, 0.7), (0.8, 0.8), (0.9, 0.8)]),
    *unrated("passed", 0.8, 11),
]


def test_a_worked_example():
    # The pooled slope is (0.03 + 0.01) / (0.02 + 0.02) = 1, which leaves sums of squares of 0.02 and 0.02 / 3.
    value = 0.3 * (0.2 + 0.3) + 0.7 * (-0.1 / 3 + 0.8)
    variance = 0.3**2 * (0.02 + 0.0625) / 9 * (1 - 3 / 6) + 0.7**2 * (0.02 / 3 + 0.0625) / 9 * (1 - 3 / 14)
    half = stats.t.ppf(0.975, 3) * sqrt(variance)
    found = estimate(RUN)
    assert (found.score.value, *found.score.interval) == pytest.approx((value, value - half, value + half))
    assert (found.rated, found.total, found.census) == (6, 20, False)


def test_ratings_that_all_agree_still_leave_doubt_about_the_pass_rate():
    half = stats.t.ppf(0.975, 3) * sqrt(0.16 / 3 * (0.3**2 * (1 - 3 / 6) + 0.7**2 * (1 - 3 / 14)))
    found = estimate(RUN).pass_rate
    assert (found.value, *found.interval) == pytest.approx((0.7, 0.7 - half, 1))


def test_a_fully_rated_run_is_its_plain_mean_however_it_was_chosen():
    run = [rated("failed", 0.1, 0.2, False), rated("passed", 0.9, 0.8, False), rated("passed", None, 0.5, False)]
    found = estimate(run)
    assert found.census
    assert (found.score.value, *found.score.interval) == pytest.approx((0.5, 0.5, 0.5))
    assert found.pass_rate.value == pytest.approx(1 / 3)


def test_an_item_picked_by_hand_does_not_sway_a_sample():
    assert estimate([*RUN[:-1], rated("passed", 0.8, 0.0, sampled=False)]) == estimate(RUN)


def test_strata_with_too_few_ratings_are_named():
    run = [*RUN, *unrated("disputed", 0.5, 1), rated("unscored", None, 1), *unrated("unscored", None, 4)]
    assert estimate(run) is None
    assert shortfall(run) == {"disputed": 1, "unscored": 1}
    assert estimate([]) is None


def test_without_a_judge_it_is_the_stratified_mean():
    run = [rated("failed", None, 0.2)] * 2 + unrated("failed", None, 6) + [rated("passed", None, 1.0)] * 2
    assert estimate(run).score.value == pytest.approx(0.8 * 0.2 + 0.2)


def test_a_judge_that_runs_against_people_is_ignored():
    run = [rated("passed", 0.7, 0.9), rated("passed", 0.8, 0.6), rated("passed", 0.9, 0.3), *unrated("passed", 1, 9)]
    assert estimate(run).score.value == pytest.approx(0.6)


def test_two_ratings_fit_no_slope():
    run = [rated("passed", 0.80, 0.2), rated("passed", 0.81, 0.8), *unrated("passed", 1, 9)]
    assert estimate(run).score.value == pytest.approx(0.5)


def test_the_projection_starts_at_the_present_interval_and_ends_at_a_census():
    now, more, every = (project(RUN, {"failed": n, "passed": n}) for n in (0, 5, 99))
    found = estimate(RUN).score
    assert now.score == pytest.approx(found.value - found.interval[0])
    assert now.score > more.score > every.score == every.pass_rate == 0
    assert not more.assumed


def test_before_any_rating_the_projection_assumes_a_wide_spread():
    run = unrated("passed", 0.8, 1000)
    found = project(run, {"passed": 100})
    assert found.assumed
    assert (found.score, found.pass_rate) == pytest.approx((0.047, 0.094), abs=0.001)
    assert project(run, {"passed": 1}) is None


@pytest.mark.parametrize("name", ["hanna", "mtrag"])
def test_on_real_ratings_it_covers_the_truth_and_beats_a_plain_sample(name):
    score, passes = simulate(shared("data"), name, "judge_a", budget=30, draws=500)
    assert min(score.coverage, passes.coverage) >= 0.93
    assert score.efficiency >= 1.2
