import pytest

from benchmarks.win_rate import LEAST_COVERAGE, populations, simulate
from evalhub.core.stats.win_rate import PairObservation, corrected_win_rate, win_rate
from tests.shared import shared


def test_without_ties_it_is_the_interval_of_agresti_and_coull():
    found = win_rate(enumerate([1] * 31 + [0] * 13))
    assert (found.value, *found.interval) == pytest.approx((31 / 44, 0.5564, 0.8186), abs=1e-4)


def test_a_few_wins_prove_nothing_and_ties_do_not_hide_many():
    assert win_rate([]) is None
    assert win_rate(enumerate([1] * 3)).interval[0] < 0.5 < win_rate(enumerate([1] * 12 + [0.5] * 88)).interval[0]


def test_repeated_trials_add_no_certainty():
    once = list(enumerate([1, 1, 0, 1, 0.5, 1]))
    assert win_rate(once * 5).interval == pytest.approx(win_rate(once).interval)


def test_rating_every_pair_leaves_the_judge_out():
    people = [1, 0, 1, 1, 0.5] * 4
    found = corrected_win_rate([PairObservation(n, n % 2, value) for n, value in enumerate(people)])
    plain = win_rate(enumerate(people))
    assert (found.value, *found.interval) == pytest.approx((plain.value, *plain.interval))


def test_people_overrule_a_judge_that_is_always_wrong():
    pairs = [PairObservation(n, judge=1, people=0 if n < 20 else None) for n in range(100)]
    assert corrected_win_rate(pairs).value == 0


@pytest.mark.parametrize("judge", ["gpt-3.5", "gpt-4 lopsided"])
def test_the_intervals_cover(judge):
    found = simulate(populations(shared("data"))[judge], cases=92, trials=1, rated=30, draws=800)
    assert min(found.judge, found.corrected, found.these_pairs) >= LEAST_COVERAGE
