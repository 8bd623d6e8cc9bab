from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhub.core.stats.sampling import BudgetTooSmall, allocate, draw, smallest_budget, stratum_of


def test_a_dispute_comes_before_the_verdict_and_a_missing_result_is_left_out():
    assert stratum_of("fail", disputed=True) == "disputed"
    verdicts = ("fail", "unscored", "pass", "missing")
    assert [stratum_of(verdict, False) for verdict in verdicts] == ["failed", "unscored", "passed", None]


@pytest.mark.parametrize(
    ("passes", "rate", "drawn"), [(0, 0.15, 0), (4, 0.15, 4), (40, 0.15, 10), (101, 0.15, 16), (200, 0.07, 14)]
)
def test_by_default_only_the_passes_are_sampled(passes, rate, drawn):
    others = {"disputed": 3, "failed": 80, "unscored": 1}
    assert allocate({**others, "passed": passes}, rate) == {**others, "passed": drawn}


def test_a_budget_is_shared_in_proportion_after_the_minimums():
    sizes = {"disputed": 3, "failed": 300, "unscored": 20, "passed": 900}
    assert allocate(sizes, budget=48) == {"disputed": 3, "failed": 10, "unscored": 5, "passed": 30}


def test_a_budget_under_the_minimums_is_refused_with_the_least_that_works():
    with pytest.raises(BudgetTooSmall) as refusal:
        allocate({"disputed": 2, "failed": 30, "passed": 70}, budget=11)
    assert refusal.value.minimum == 12


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.dictionaries(st.sampled_from(["disputed", "failed", "unscored", "passed"]), st.integers(0, 60)),
    st.integers(0, 200),
)
def test_a_budget_is_spent_exactly(sizes, spare):
    budget = smallest_budget(sizes) + spare
    counts = allocate(sizes, budget=budget)
    assert sum(counts.values()) == min(budget, sum(sizes.values()))
    assert all(min(size, 5) <= counts[name] <= size for name, size in sizes.items())


def test_a_seed_gives_one_sample_with_its_strata_mixed():
    strata = {"failed": range(20), "unscored": [], "passed": range(20, 100)}
    counts = {"failed": 20, "passed": 20}
    sample = draw(strata, counts, seed=7)
    assert sample == draw(strata, counts, seed=7) != draw(strata, counts, seed=8)
    assert len({drawn.item for drawn in sample}) == 40
    assert {(drawn.stratum, drawn.probability) for drawn in sample[:20]} == {("failed", 1), ("passed", 0.25)}


def test_items_are_drawn_as_often_as_their_probability_says():
    seen = Counter(drawn.item for seed in range(1000) for drawn in draw({"passed": range(8)}, {"passed": 2}, seed))
    assert [seen[item] / 1000 for item in range(8)] == pytest.approx([0.25] * 8, abs=0.04)
