import csv
import json
from collections import defaultdict
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from evalhub.core.stats.agreement import AgreementStatus
from evalhub.core.stats.agreement import agreement as agreement_on_scale
from tests.shared import shared

SCALE = [1, 2, 3, 4, 5]
agreement = partial(agreement_on_scale, levels=len(SCALE))


@pytest.fixture(scope="module")
def examples():
    return {each["id"]: each for each in json.loads(shared("data/agreement/worked_examples.json").read_text())}


@pytest.fixture(scope="module")
def reference():
    return json.loads(shared("data/empathy/expected.json").read_text())["dimensions"]


def items_of(example):
    rows = example["data"]
    if example["layout"] == "contingency_table":
        rows = [(a, b) for a, row in enumerate(rows, 1) for b, count in enumerate(row, 1) for _ in range(count)]
    if example["layout"] == "items_x_category_counts":
        rows = [[level for level, count in enumerate(row, 1) for _ in range(count)] for row in rows]
    return [{f"r{place}": level for place, level in enumerate(row) if level} for row in rows]


def empathy(dimension):
    items = defaultdict(dict)
    for row in csv.DictReader(shared("data/empathy/ratings.csv").read_text().splitlines()):
        items[row["case_id"]][row["reviewer"]] = int(row[dimension])
    return list(items.values())


def two(*pairs):
    return [{"a": a, "b": b} for a, b in pairs]


def simulated(items, reviewers, each, offsets=0.0):
    luck = np.random.default_rng(3)
    seen = luck.normal(3, 1, (items, 1)) + luck.normal(0, 0.6, (items, reviewers)) + offsets
    rows = seen.round().clip(1, 5).astype(int).tolist()
    return [{f"r{who}": row[who] for who in luck.choice(reviewers, each, replace=False)} for row in rows]


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("fleiss_1971_diagnoses", "fleiss", "fleiss_kappa"),
        ("fleiss_wikipedia_14_raters", "fleiss", "fleiss_kappa"),
        ("gwet_raw_4raters", "fleiss", "fleiss_kappa_missing"),
        ("krippendorff_2011_missing", "alpha", "alpha_ordinal"),
        ("gwet_abstractors_3x3", "weighted_kappa", "cohen_quadratic"),
        ("gwet_diagnosis_4x4", "weighted_kappa", "cohen_quadratic"),
    ],
)
def test_published_examples(examples, name, ours, theirs):
    example = examples[name]
    found = getattr(agreement(items_of(example)), ours)
    assert found.value == pytest.approx(example["expected"][theirs], abs=example["tolerance"])


@pytest.mark.parametrize("name", ["gwet_abstractors_3x3", "gwet_diagnosis_4x4", "sas_3x3", "irr_anxiety_raters_2_3"])
def test_published_plain_kappas(examples, name):
    example = examples[name]
    (pair,) = agreement(items_of(example), levels=6).pairs
    assert pair.kappa.value == pytest.approx(example["expected"]["cohen"], abs=example["tolerance"])


def test_a_level_that_nobody_used_still_counts_as_a_step(examples):
    example = examples["irr_anxiety_raters_2_3"]
    (pair,) = agreement(items_of(example), levels=6).pairs
    assert pair.weighted_kappa.value == pytest.approx(example["computed_on_full_scale"]["cohen_quadratic"], abs=1e-6)


def test_the_experts_figures_match_the_reference(reference):
    assert len(reference) == 6
    for dimension, expected in reference.items():
        found = agreement(empathy(dimension))
        assert found.n == expected["n"]
        assert [found.fleiss.value, found.alpha.value] == pytest.approx(
            [expected["fleiss"], expected["alpha"]], abs=1e-6
        )
        for pair, wanted in zip(found.pairs, expected["pairs"], strict=True):
            ours = {"a": pair.a, "b": pair.b, "kappa": pair.kappa.value, "weighted_kappa": pair.weighted_kappa.value}
            assert ours == pytest.approx(wanted, abs=1e-6)


def test_the_experts_miss_the_threshold_on_three_dimensions(reference):
    below = {name for name in reference if agreement(empathy(name)).status(0.6) == AgreementStatus.BELOW}
    assert below == {"validates", "understands", "takes_seriously"}


def test_each_pair_matches_scikit_learn_on_the_items_that_it_shares():
    items = simulated(120, reviewers=4, each=2)
    pairs = agreement(items).pairs
    assert len(pairs) == 6
    for pair in pairs:
        a, b = zip(*((item[pair.a], item[pair.b]) for item in items if {pair.a, pair.b} <= set(item)), strict=True)
        assert (pair.n, pair.raw) == (len(a), pytest.approx(np.mean(np.equal(a, b))))
        assert pair.kappa.value == pytest.approx(cohen_kappa_score(a, b, labels=SCALE))
        assert pair.weighted_kappa.value == pytest.approx(cohen_kappa_score(a, b, labels=SCALE, weights="quadratic"))
        assert np.array_equal(pair.confusion, confusion_matrix(a, b, labels=SCALE))


def test_rotating_pairs_give_the_kappa_of_a_full_panel():
    rotating, full = agreement(simulated(400, 20, each=2)), agreement(simulated(400, 20, each=20))
    assert rotating.weighted_kappa.value == pytest.approx(full.weighted_kappa.value, abs=0.05)


def test_the_interval_is_as_wide_as_the_published_standard_error(examples):
    example = examples["sas_3x3"]
    low, high = agreement(items_of(example) * 9).pairs[0].kappa.interval
    assert (high - low) / 3.92 == pytest.approx(example["expected"]["cohen_ase"] / 3, rel=0.1)


def test_the_order_of_items_changes_nothing():
    items = simulated(30, 3, each=2)
    assert agreement(items) == agreement(reversed(items))


@pytest.mark.parametrize("items", [[], [{}], [{"a": 3}, {"b": 4}], two((5, 5)) * 20])
def test_undefined_figures_are_none(items):
    found = agreement(items)
    assert (found.weighted_kappa.value, found.fleiss.value, found.alpha.value) == (None, None, None)
    assert "NaN" not in json.dumps(asdict(found))


def test_perfect_agreement_claims_no_interval():
    kappa = agreement(two((1, 1), (3, 3), (5, 5)) * 4).weighted_kappa
    assert (kappa.value, kappa.interval) == (1, None)


@pytest.mark.parametrize(
    ("items", "status"),
    [
        (two((1, 1), (5, 5)) * 2, AgreementStatus.TOO_FEW),
        (two((1, 1), (5, 5), (2, 2), (4, 4), (3, 3)) * 2 + two((1, 5)), AgreementStatus.TOO_FEW),
        (two((5, 5)) * 30, AgreementStatus.ALIKE),
        (two((5, 5)) * 48 + two((5, 4), (4, 5)), AgreementStatus.ALIKE),
        (two((1, 1), (5, 5), (3, 4)) * 5, AgreementStatus.MEETS),
        (two((1, 5), (5, 1), (3, 3)) * 5, AgreementStatus.BELOW),
        (two((5, 1)) * 15, AgreementStatus.BELOW),
    ],
)
def test_status(items, status):
    assert agreement(items).status(0.6) == status


def test_only_the_strict_reviewer_is_called_strict():
    found = agreement(simulated(300, 6, each=2, offsets=np.array([-0.8, 0, 0, 0, 0, 0])))
    assert [each.reviewer for each in found.strictness if each.stricter] == ["r0"]


def test_being_given_the_bad_answers_is_not_strictness():
    items = [{"a": 1, "b": 1}, {"b": 5, "c": 5}, {"a": 1}] * 12
    assert [(each.offset.value, each.offset.n) for each in agreement(items).strictness] == [(0, 12), (0, 24), (0, 12)]


def test_a_steady_gap_makes_one_stricter_and_the_other_gentler():
    a, b = agreement(two((1, 2), (3, 4)) * 6).strictness
    assert (a.stricter, a.gentler, b.stricter, b.gentler) == (True, False, False, True)


def test_a_level_off_the_scale_is_refused():
    with pytest.raises(ValueError, match="1 to 5"):
        agreement(two((0, 5)))
