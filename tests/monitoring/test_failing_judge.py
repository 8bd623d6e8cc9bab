from evalhub.alerts.raising import open_alerts
from evalhub.monitoring.periodic import follow_up
from evalhub.runs.states import resume
from tests.factories import JUDGED, scored
from tests.monitoring.histories import fails, play, ruled, told


def test_a_judge_that_fails_a_whole_run_is_an_alert_and_no_fall(project, judge):
    settings = JUDGED | {"channel": {"max_retries": 0}}
    for _ in range(4):
        play(project, ruled(12), fails({1, 2, 3}), settings)
    healthy, judge.reply = judge.reply, lambda request: "No scores today."
    run = play(project, ruled(12), fails({1, 2, 3}), settings)
    assert told(project) == ("unknown", ["Not enough data: the latest run scored 3 of 12 results."])
    assert list(map(str, open_alerts(project))) == [f"The judge gave no score for 12 of the 12 results of {run}."]

    judge.reply = healthy
    resume(run, run.config)
    follow_up(scored(run))
    assert not open_alerts(project).exists()


def test_a_judge_that_fails_on_the_bad_answers_hides_no_fall(project, judge):
    settings, healthy = JUDGED | {"channel": {"max_retries": 0}}, judge.reply
    judge.reply = lambda request: (
        "Too long." if '"tool": "wipe"' in request["messages"][-1]["content"] else healthy(request)
    )
    for last in [1, 1, 1, 1, 8, 8, 8]:
        play(project, ruled(12), fails(range(1, last + 1)), settings)
    assert told(project)[0] == "worse"
