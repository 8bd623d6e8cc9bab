from datetime import date, timedelta

from django.urls import reverse

from evalhub.projects.projects import change_settings
from feedback import health, trends
from tests.factories import answers, client_for, scored_run, url


def test_a_tenth_may_retire_those_that_passed_longest_and_never_a_high_risk_one(project, lead):
    cases = [{"case_id": f"c{n}", "input": f"Q{n}", "expected_keywords": ["yes"]} for n in range(20)]
    cases[0]["risk_level"] = "high"
    for passing in ({0, 1, 7, 9}, set(range(20)) - {1}, range(20), range(20)):
        traces = [{"case_id": f"c{n}", "final_answer": "yes" if n in passing else "no"} for n in range(20)]
        scored_run(project, traces, cases, {"rules": [{"type": "keywords"}]})
    assert not health.retirement(project).proposed  # they have passed for a moment only
    for days_ago, run in enumerate(project.runs.order_by("-pk")):
        project.runs.filter(pk=run.pk).update(created_at=run.created_at - timedelta(days=4 * days_ago))
    proposed = [streak.case for streak in health.retirement(project).proposed]
    assert [case.case_id for case in proposed] == ["c7", "c9"]

    client, page = client_for(lead), reverse("feedback:retirement", args=[project.slug])
    risky = project.cases.get(case_id="c0")
    assert b"c7" in client.get(page).content
    client.post(page, {"action": "retire", "cases": [case.pk for case in [*proposed, risky]]})
    assert (health.active(project).count(), health.retirement(project).proposed) == (18, [])
    assert b"Reactivate" in client.get(page).content
    client.post(page, {"action": "restore", "cases": proposed[0].pk})
    assert project.suites.get().cases.filter(status="active").count() == 19
    assert proposed[0] not in [streak.case for streak in health.retirement(project).proposed]


def test_a_rate_is_of_the_events_that_carry_its_signal_on_the_project_s_day(project, load, lead):
    change_settings(project, {"project": {"time_zone": "Asia/Shanghai"}})
    load(
        "query,timestamp,task_completion,rating\n"
        "A,2026-05-22T10:00:00Z,yes,\nB,2026-05-24T16:30:00Z,no,\nC,2026-05-25T01:00:00Z,,5\nD,2026-05-25T02:00:00Z,yes,\n"
    )
    _, gap, _, last = trends.recent_days(project)
    assert (last.date, last.events, last.flagged) == (date(2026, 5, 25), 3, trends.Rate(1, 3))
    assert [(rate.value, rate.n) for rate in last.rates] == [(0.5, 2), (None, 0), (None, 0), (0, 1)]
    assert gap.rates[0].value is None
    assert b"50%" in client_for(lead).get(reverse("feedback:trends", args=[project.slug])).content


def test_an_event_with_no_signal_is_not_counted_as_fine(project, load, lead):
    def headline():
        return client_for(lead).get(url("feedback:trends", project)).text

    load([{"id": "1", "query": "A", "timestamp": "2026-05-22T10:00:00Z", "rating": None}])
    assert "On 2026-05-22, no feedback record had a signal" in headline()
    load([{"id": "2", "query": "B", "timestamp": "2026-05-22T11:00:00Z", "retry_count": 9}])
    assert "1 of 1 feedback record with a signal was flagged" in headline()


def test_complaints_about_an_active_case_are_listed(project, load):
    scored_run(project, [], [{"case_id": "c1", "input": "Where is it?"}])
    load([{"id": str(n), "query": "Where is it?", "retry_count": 2 * n} for n in range(4)])
    assert [(case.case_id, count) for case, count in health.most_complained_of(project)] == [("c1", 2)]


def test_a_retired_case_breaks_no_job_that_still_sends_its_trace(project):
    scored_run(project, answers(5, 5), suite="core")
    health.retire(project, [project.cases.get(case_id="c2").pk])
    assert [scored_run(project, traces, suite="core").results.count() for traces in (answers(5, 5), answers(5))] == [
        2,
        1,
    ]
