import pytest

from evalhub.core.figures import percent, percent_range, score, score_range


@pytest.mark.parametrize(
    ("interval", "expected"),
    [((0.712, 0.9), "71%–90%"), ((0.9962, 1), "99.6%–100.0%"), ((0, 0.0004), "0.00%–0.04%"), (None, "–")],
)
def test_a_narrow_interval_never_reads_as_a_certainty(interval, expected):
    assert percent_range(interval) == expected


def test_a_scores_interval_has_two_decimals_unless_it_needs_more():
    assert [score_range(ends) for ends in [(0.7, 0.9), (0.801, 0.804), (1, 1)]] == [
        "0.70–0.90",
        "0.801–0.804",
        "1.00–1.00",
    ]


def test_a_half_rounds_up_in_every_spelling():
    assert (percent(0.435), score(0.435), percent(0.245)) == ("44%", "0.44", "25%")
