import pytest

from evalhub.common.charts import Point, Slot, chart, round_ticks


def drawn(*values, unit="percent"):
    points = [value if value is None or isinstance(value, Point) else Point(value) for value in values]
    return chart("Title", [Slot("day", "readout", point) for point in points], unit)


def test_an_unknown_value_breaks_the_line_and_a_zero_does_not():
    assert drawn(1, 0, None, 0.5).line == "M12.5,0.0 37.5,100.0 M87.5,50.0"


def test_the_band_follows_the_intervals_and_a_lone_point_draws_its_own():
    plot = drawn(Point(0.5, (0, 1)), Point(0.6, (0.4, 0.8)), None, Point(0.5, (0.2, 0.6)))

    assert plot.band.startswith("M12.5,0.0 37.5,20.0 37.5,60.0 12.5,100.0Z")
    assert [column.alone for column in plot.columns if column.point] == [False, False, True]


@pytest.mark.parametrize(("values", "ends"), [([0.99, 1], (0.8, 1)), ([0, 0], (0, 0.2)), ([0.5, 0.51], (0.4, 0.65))])
def test_the_axis_is_wide_enough_that_noise_looks_small(values, ends):
    ticks = round_ticks(values, "percent")
    assert (ticks[0], ticks[-1]) == ends


@pytest.mark.parametrize(
    ("top", "label"), [(0, "1"), (0.00004, "0.00004"), (900, "1000"), (38_000, "40k"), (2_400_000, "2.5M")]
)
def test_amounts_start_at_zero_and_are_written_plainly(top, label):
    labels = [text for _, text in drawn(top, unit="number").ticks]
    assert (labels[0], labels[-1]) == ("0", label)


def test_a_chart_of_nothing_has_an_axis_and_no_line():
    assert drawn().line == drawn(None).line == ""
    assert drawn().ticks
