import pytest

from evalhub.models import Role
from tests.factories import JUDGED, answers, member, scored_run


@pytest.fixture
def second(project):
    return member(project, "second", Role.REVIEWER)


@pytest.fixture
def run(project, judge):
    """c1 and c2 fail, c3 and c4 pass."""
    return scored_run(project, answers(1, 2, 4, 5), config=JUDGED, name="nightly")


@pytest.fixture
def large_run(project, judge):
    """12 fail and 48 pass."""
    return scored_run(project, answers(*[1, 4, 5, 5, 4] * 12), config=JUDGED, name="large")
