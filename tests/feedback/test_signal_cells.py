import pytest

from evalhub.core.messages import UserError
from feedback.parsing.signal_cells import dwell_seconds, rating


@pytest.mark.parametrize("value", ["4/10", "4／10", "4  /  10"])
def test_a_rating_out_of_another_top_is_refused(value):
    assert rating(value, (0, 10)) == 4
    with pytest.raises(UserError):
        rating(value, (1, 5))


def test_minutes_may_be_spelled_out():
    assert dwell_seconds("2 minutes", "s", None) == 120
