import numpy as np
import pytest
from scipy import stats

from evalhub.core.stats.paired import compare_paired


def test_it_matches_scipy():
    before, after = [0.9, 0.8, 0.7, 0.95, 0.6], [0.7, 0.75, 0.7, 0.8, 0.4]
    found = compare_paired(before, after, 0.05)
    assert (found.n, found.change) == (5, pytest.approx(-0.12))
    assert found.p_drop == pytest.approx(stats.ttest_rel(after, before, alternative="less").pvalue)
    assert found.interval == pytest.approx(tuple(stats.ttest_rel(after, before).confidence_interval()))
    assert found.dropped
    assert not compare_paired(before, after, 0.01).dropped
    assert not compare_paired(after, before, 0.05).dropped


def test_one_pair_is_no_comparison():
    assert compare_paired([1], [0], 0.05) is None


def test_equal_runs_show_no_drop_and_promise_no_sensitivity():
    found = compare_paired([0.1 + 0.2] * 9, [0.3] * 9, 0.05)
    assert (found.change, found.dropped, found.detectable_drop) == (0, False, None)


def test_every_case_lower_by_the_same_amount_is_a_drop():
    before, after = [0.9, 0.8, 0.3], [0.8, 0.7, 0.2]
    assert compare_paired(before, after, 0.01).dropped
    assert not compare_paired(after, before, 0.01).dropped


def test_no_drop_beyond_the_scale_is_called_detectable():
    assert compare_paired([0, 1], [1, 0], 0.05).detectable_drop is None


def test_the_detectable_drop_is_caught_four_times_in_five():
    noise = np.random.default_rng(0).normal(0, 0.1, (500, 30))
    before = [0.5] * 30
    drop = np.mean([compare_paired(before, list(0.5 + run), 0.05).detectable_drop for run in noise])
    caught = np.mean([compare_paired(before, list(0.5 - drop + run), 0.05).dropped for run in noise])
    assert caught == pytest.approx(0.8, abs=0.05)
