"""Falls that a comparison with recent runs alone would miss."""

from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.alerts.raising import open_alerts
from evalhub.core.messages import message
from evalhub.live.intake import receive_traces
from evalhub.models import Run
from evalhub.models.schedules import Agent, Schedule
from evalhub.monitoring.periodic import follow_up
from evalhub.projects.projects import change_settings
from evalhub.runs.states import pause, pin_baseline
from tests.factories import client_for, scored, scored_run, started_run
from tests.monitoring.histories import drift_alerts, fails, play, ruled, told


@pytest.fixture
def steady(project):
    for _ in range(4):
        play(project, ruled(20), fails({1}))
    assert told(project)[0] == "steady"


@pytest.fixture
def overview(project, lead):
    return lambda **filters: client_for(lead).get(project.get_absolute_url(), filters).text


@pytest.mark.parametrize("good_runs", [1, 2])
def test_a_fall_in_the_first_runs_alerts_once_and_keeps_its_size(project, good_runs):
    for n in range(10):
        play(project, ruled(20), fails(range(1, 9) if n >= good_runs else ()))
        assert told(project)[0] != "steady"

    [(headline, _)] = drift_alerts(project)
    assert headline == f"Pass rate fell 40 points since 2026-05-0{good_runs + 1}. The agent got worse."
    assert told(project)[1][0] == headline


@pytest.fixture
def short_memory(monkeypatch):
    """A decline that the CUSUM's reference follows takes hundreds of runs, so it is made to follow at once."""
    monkeypatch.setattr("evalhub.core.stats.drift.WINDOW", 1)
    monkeypatch.setattr("evalhub.monitoring.drift.readings.HISTORY", 5)
    monkeypatch.setattr("evalhub.monitoring.drift.detection.LIMIT", 100)
    monkeypatch.setattr("evalhub.core.stats.drift.LATEST_RUNS", 3)
    monkeypatch.setattr("evalhub.core.stats.drift.FIRST_RUNS", (2,))
    monkeypatch.setattr("evalhub.monitoring.drift.readings.FIRST_RUNS", (2,))


@pytest.mark.usefixtures("short_memory")
@pytest.mark.parametrize(("pinned", "alerts"), [(None, 1), (0, 1), (6, 0)])
def test_a_slow_decline_is_found_against_the_baseline_or_the_first_runs(project, pinned, alerts):
    for n in range(12):
        run = play(project, ruled(30), fails(range(1, n + 1)))
        if n == pinned:
            pin_baseline(run)

    assert len(drift_alerts(project)) == alerts
    assert all("compared with the runs from 2026-05-01 to 2026-05-02" in text for _, text in drift_alerts(project))


@pytest.mark.parametrize("trace", [{"error": "Connection refused"}, {"final_answer": " ", "tool_calls": []}])
@pytest.mark.parametrize("good_runs", [0, 4])
def test_runs_with_no_answer_are_one_alert_until_the_agent_is_back(project, trace, good_runs):
    for _ in range(good_runs):
        play(project, ruled(20), fails({1}))
    for _ in range(4):
        follow_up(scored_run(project, [{"case_id": f"c{n}", **trace} for n in range(1, 21)], ruled(20)))
        assert told(project)[0] == "worse"
        assert told(project)[1][0].startswith("The agent is not answering")
    assert open_alerts(project).count() == 1

    traces = [{"case_id": f"c{n}", "final_answer": "Done.", **fails({1})(n)} for n in range(1, 21)]
    follow_up(scored_run(project, traces, ruled(20)))
    assert (told(project)[0], open_alerts(project).count()) == ("steady" if good_runs else "unknown", 0)


@pytest.mark.usefixtures("steady")
@pytest.mark.parametrize(
    ("failure", "status", "words"),
    [
        (message("schedule.no_answer", error="Refused"), "worse", "The agent is not answering."),
        (message("schedule.keeps_stopping"), "unknown", "The suite is not being checked."),
    ],
)
def test_a_schedule_that_gets_no_run_is_not_steady(project, failure, status, words):
    agent = Agent.objects.create(project=project, name="bot", model="m")
    schedule = Schedule.objects.create(suite=project.suites.get(), agent=agent)
    for _ in range(3):
        schedule.scheduled_runs.create(is_running=False, failure=failure)

    assert told(project) == (status, [f"{words} Scheduled runs that could not start: 3.", str(failure)])


@pytest.mark.usefixtures("steady")
def test_a_paused_run_is_not_steady(project):
    pause(started_run(project, [{"case_id": "c1", "final_answer": "Done."}], name="late"), message("run.interrupted"))
    assert told(project)[1][0].startswith("The latest run, late, is paused")


@pytest.mark.usefixtures("steady")
def test_an_open_fall_comes_before_the_suite_that_ran_last(project, overview):
    for _ in range(2):
        play(project, ruled(20), fails(range(1, 12)))
    for _ in range(4):
        play(project, ruled(20, first=21), fails({}), suite="smoke")

    assert "<h1>Pass rate fell 50 points" in overview()
    assert "<h1>Steady" in overview(suite="smoke")


def live_days(project, first, failures, n=40):
    """A day for each number of failures, from so many days ago."""
    for age, failing in zip(range(first, -1, -1), failures, strict=False):
        when = (timezone.now() - timedelta(days=age)).isoformat()
        calls = [[{"name": "look"}] * (2 if place < failing else 1) for place in range(n)]
        receive_traces(
            project, [{"input": "Hi", "final_answer": "Done.", "tool_calls": c, "started_at": when} for c in calls]
        )
        follow_up(scored(project.runs.get(kind=Run.Kind.LIVE, status=Run.Status.RUNNING)))


@pytest.mark.parametrize("has_suite", [True, False])
def test_a_fall_in_live_traffic_alerts_once_leads_the_overview_and_ends(project, overview, request, has_suite):
    if has_suite:
        request.getfixturevalue("steady")
    change_settings(project, {"rules": [{"type": "limits", "max_tool_calls": 1}]})
    live_days(project, 20, [2, 1, 4, 0, 3])
    assert not drift_alerts(project)

    live_days(project, 15, [18, 18, 18])
    [(headline, evidence)] = drift_alerts(project)
    assert headline.startswith("Live traffic’s pass rate fell 40 points since")
    assert "The pass rate was 95% (n = 200) on earlier days, and is now 55% (n = 120)." in evidence
    assert f"<h1>{headline}" in overview()

    live_days(project, 12, [2, 2, 2])
    assert (len(drift_alerts(project)), open_alerts(project).count()) == (1, 0)
    live_days(project, 9, [20, 20])
    assert (len(drift_alerts(project)), open_alerts(project).count()) == (2, 1)
