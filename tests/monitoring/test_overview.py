import pytest
from django.utils import timezone

from evalhub.core.records.report import Figure
from evalhub.models import Run
from evalhub.projects.projects import change_settings
from reviews.models import StoredEstimate
from tests.factories import JUDGED, client_for
from tests.monitoring.histories import cases, fails, play, ruled

pytestmark = pytest.mark.database_engine

MIXED = ruled(4, category="退款", risk_level="high") + ruled(6, first=5, category="<b>other</b>")


@pytest.fixture
def show(project, lead):
    client = client_for(lead)
    return lambda **filters: client.get(project.get_absolute_url(), {"suite": ""} | filters)


def slots(page, title="Pass rate"):
    panels = [*page.context["main_panels"], *page.context["small_panels"]]
    [chart] = [panel.chart for panel in panels if panel.chart.title.startswith(title)]
    return [column.slot for column in chart.columns]


def values(page, title="Pass rate"):
    return [slot.point and slot.point.value for slot in slots(page, title)]


def test_a_reviewer_is_sent_to_rate_and_an_outsider_sees_nothing(project, reviewer, outsider):
    assert "rate" in client_for(reviewer).get(project.get_absolute_url()).url
    assert client_for(outsider).get(project.get_absolute_url()).status_code == 404


def test_a_new_project_shows_the_way_to_its_first_run(show):
    assert "/runs/new/" in show().text


def test_each_point_opens_its_run_on_the_projects_day(project, show):
    change_settings(project, {"project": {"time_zone": "Asia/Shanghai"}})
    run = play(project, MIXED, fails({1, 2}))

    [slot] = slots(show())
    assert (slot.label, slot.url) == ("05-02", run.get_absolute_url())
    assert slot.readout == "2026-05-02 · 80% (49%–94%, n = 10)"


def test_marks_where_model_cases_and_scorecard_changed(project, show):
    play(project, ruled(5), fails({}, model="a"))
    play(project, ruled(5), fails({}, model="b"))
    play(project, ruled(6), fails({}, model="b"))
    play(project, ruled(6), fails({}, model="b"), {"tools": {"error_pattern": "^Error"}})

    marks = [slot.mark for slot in slots(show())]
    assert marks == ["", "The agent’s model is now b.", "The suite’s cases changed.", "The scoring settings changed."]


def test_filters_come_from_the_url(project, show):
    play(project, MIXED, fails({1, 2}, model="a"))
    play(project, MIXED[4:], fails({}, model="a"))
    latest = play(project, MIXED, fails({1}, model="b"))
    play(project, MIXED, fails({}), suite="smoke")
    Run.objects.filter(pk=latest.pk).update(created_at=timezone.now())

    assert values(show()) == [0.8, 1, 0.9]
    assert values(show(suite="smoke")) == [1]
    assert values(show(category="退款")) == values(show(risk="high")) == [0.5, None, 0.75]
    assert values(show(category="退款", risk="high")) == [0.5, None, 0.75]
    assert values(show(category="退款", risk="low")) == [None, None, None]
    assert values(show(model="a")) == [0.8, 1]
    assert values(show(model="b", category="退款")) == [0.75]
    assert values(show(period=7)) == [0.9]
    assert "<b>other" not in show().text


@pytest.mark.parametrize(
    "filters",
    [{"suite": "gone"}, {"period": "9" * 30}, {"category": "\x00"}, {"risk": "x"}],
)
def test_a_bad_filter_is_named_and_draws_nothing(project, show, filters):
    play(project, MIXED, fails({}))

    page = show(**filters)
    assert 'role="alert"' in page.text
    assert not page.context["main_panels"]


def test_an_unknown_cost_is_a_gap_and_a_price_entered_later_fills_it(project, judge, show):
    play(project, cases(2), lambda n: {}, JUDGED)
    play(project, cases(2), lambda n: {}, {"models": {"primary_judge": "unpriced"}})
    change_settings(project, {"cost": {"prices": {"judge": {"input": 10, "output": 100}}}})

    assert values(show(), "Judges’ cost") == [0.04, None]


def test_peoples_points_are_drawn_only_on_their_own_scale(project, show):
    figure = Figure(value=0.5, ci=(0.3, 0.7), n=8)
    StoredEstimate.objects.create(run=play(project, MIXED, fails({})), pass_rate=figure, score=figure)

    assert slots(show())[0].second.value == 0.5
    assert slots(show(), "Score")[0].second is None
    assert slots(show(risk="high"))[0].second is None


def test_the_pass_rate_names_what_it_leaves_out(project, lead):
    play(project, ruled(5), lambda n: {"tool_calls": [] if n > 2 else None})
    assert "n = 3 · Not counted: 2 unscored, 0 missing." in client_for(lead).get("/p/refunds/?suite=default").text
    Run.objects.update(created_at=timezone.now())
    assert "Not counted: 2 unscored, 0 missing." in client_for(lead).get("/p/refunds/").text
