"""The judge is checked after every main-line run, and a reused reply never hides a change in it."""

import random
import re

import pytest

from evalhub.alerts.raising import open_alerts
from evalhub.models.drift import Incident, JudgeCheck
from evalhub.runs.results import summary_of
from evalhub.runs.runs import rescore
from tests.factories import JUDGED, client_for, scored, url
from tests.judge import DIMENSIONS, Raw, by_answer, verdict
from tests.monitoring.histories import cases, drift_alerts, play, poor, told

CASES = cases(20)
POOR = {1, 2, 3, 4}


def number(request):
    return int(re.search(r"Question (\d+)\?", request["messages"][-1]["content"])[1])


def harsh(request):
    return verdict(2) if number(request) > 12 else by_answer(request)


def lenient(request):
    return verdict(5)


@pytest.fixture
def day(project, judge):
    def one_run(failing=POOR, settings=JUDGED, **options):
        return play(project, CASES, poor(failing), settings, **{"repeat": True} | options)

    for _ in range(4):
        one_run()
    judge.requests.clear()
    return one_run


def test_a_steady_run_costs_ten_answers_with_the_failures_among_them(project, judge, day, lead, api):
    run = day()

    asked = [number(request) for request in judge.requests]
    assert (len(asked), len(set(asked)), set(asked) >= POOR) == (10, 10, True)
    assert told(project)[0] == "steady"
    assert told(project)[1][-1] == "The judge scored 10 old answers again, with no detectable change."
    assert "judge-check" not in client_for(lead).get(url("runs", project)).text
    assert api.get("/api/v1/runs").json()["items"][0]["name"] == run.name
    assert run.judge_checks.get().spot_check.get_absolute_url() in client_for(lead).get(run.get_absolute_url()).text


@pytest.mark.parametrize("repeat", [True, False])
def test_a_harsher_judge_is_named_once_and_marks_recover_when_it_is_mended(project, judge, day, repeat):
    judge.reply = harsh
    day(repeat=repeat)
    assert told(project)[1][0].endswith("The judge got stricter.")
    assert [summary_of(day(repeat=repeat)).pass_rate for _ in range(4)] == [0.4] * 4

    judge.reply = by_answer
    assert [summary_of(day(repeat=repeat)).pass_rate for _ in range(3)] == [0.8] * 3
    assert (Incident.objects.get().cause, len(drift_alerts(project))) == ("judge", 1)
    assert (told(project)[0], open_alerts(project).count()) == ("steady", 0)

    judge.requests.clear()
    day()
    day()
    assert len(judge.requests) <= 20 + 20 * (not repeat)  # replies are reused again


def test_rescoring_replaces_the_replies_that_hid_a_change(project, judge, day):
    judge.reply = harsh
    run = day()

    assert "reused 20 judge replies from before the change" in drift_alerts(project)[0][1]
    assert summary_of(scored(rescore(run, run.config))).pass_rate == 0.4


@pytest.mark.parametrize("lag", [0, 1])
def test_an_agent_and_a_judge_that_both_change_are_one_incident(project, judge, day, lag):
    judge.reply = harsh
    for n in range(5):
        day(range(1, 12) if n >= lag else POOR)

    [(headline, _)] = drift_alerts(project)
    assert headline.endswith("The agent got worse, and the judge got stricter.")
    assert (Incident.objects.get().cause, told(project)[1][0]) == ("both", headline)

    judge.reply = by_answer
    day(range(1, 12))
    assert told(project)[1][0].endswith("The agent got worse.")
    day()
    day()
    assert (open_alerts(project).count(), len(drift_alerts(project))) == (0, 1)


@pytest.mark.parametrize("repeat", [True, False])
def test_a_more_lenient_judge_cannot_hide_a_worse_agent(project, judge, day, repeat):
    judge.reply = lenient
    for _ in range(3):
        day(range(1, 13), repeat=repeat)
        assert told(project)[0] == "worse"
    [(headline, _)] = drift_alerts(project)
    assert headline.endswith("higher. The judge got more lenient, which can hide a worse agent.")

    judge.reply = by_answer
    for _ in range(3):
        day(range(1, 13), repeat=repeat)
    assert [str(alert).split(". ")[-1] for alert in open_alerts(project)] == ["The agent got worse."]


def test_a_lenient_judge_that_is_mended_is_no_fall(project, judge, day):
    for reply in [lenient] * 4 + [by_answer] * 3:
        judge.reply = reply
        day()

    assert (told(project)[0], len(drift_alerts(project)), open_alerts(project).count()) == ("steady", 1, 0)


def test_a_change_on_one_answer_is_doubted_and_then_confirmed(project, judge, day):
    judge.reply = lambda request: verdict(5) if number(request) == 1 else by_answer(request)
    statuses = []
    for _ in range(3):
        day()
        statuses.append(told(project)[0])

    assert statuses[0] == "doubtful"
    assert (statuses[-1], len(drift_alerts(project))) == ("worse", 1)


def test_failures_that_came_later_are_checked_too(project, judge):
    for failing in [(), (), (), (), POOR, POOR]:
        play(project, CASES, poor(failing), JUDGED)
    judge.reply = lenient
    play(project, CASES, poor(POOR), JUDGED)

    assert "The judge got more lenient" in told(project)[1][0]


@pytest.mark.parametrize("repeat", [True, False])
def test_a_noisy_judge_raises_no_alarm(project, judge, repeat):
    luck = random.Random(0)
    judge.reply = lambda request: verdict(**{name: luck.choice([2, 4, 4, 5, 5]) for name in DIMENSIONS})
    for _ in range(8):
        play(project, cases(14), poor(()), JUDGED | {"evaluation": {"concurrency": 1}}, repeat=repeat)

    assert not drift_alerts(project)
    assert set(JudgeCheck.objects.values_list("outcome", flat=True)) - {"doubtful"} == {"unchanged"}


def test_it_is_not_steady_until_the_judge_has_been_checked(project, judge, day):
    judge.reply = lambda request: Raw(401, {"error": {"message": "Bad key"}})
    day()
    assert told(project)[1][0] == "The results have not dropped, but the judge could not be checked."

    day(settle=False)
    assert told(project) == ("unknown", ["The results have not dropped. The judge is still being checked."])


def test_a_check_stops_at_the_spending_cap(project, judge, day):
    cost = {"cap_per_run": 0.002, "prices": {"judge": {"input": 1, "output": 0}}}
    day(settings=JUDGED | {"cost": cost, "evaluation": {"concurrency": 1}})

    assert len(judge.requests) == 2
    assert "could not be checked" in told(project)[1][0]


def test_a_branch_is_not_followed_by_a_check(judge, day):
    day(branch="risky")
    assert not judge.requests
