"""What monitoring still knows after a run is deleted."""

import pytest

from evalhub.alerts.raising import open_alerts
from evalhub.maintenance.deletion import delete_run
from evalhub.models.drift import Incident
from evalhub.runs.results import summary_of
from evalhub.runs.runs import rescore
from tests.factories import JUDGED, client_for, scored
from tests.judge import by_answer, verdict
from tests.monitoring.histories import cases, drift_alerts, fails, play, poor, ruled, told

pytestmark = pytest.mark.database_engine


def days(project, *failures):
    return [play(project, ruled(20), fails(range(1, n + 1))) for n in failures]


def judged_days(project, n, failing=(1, 2)):
    return [play(project, cases(12), poor(failing), JUDGED, repeat=True) for _ in range(n)]


def test_a_fall_lasts_until_the_last_run_that_shows_it_is_deleted(project, lead):
    bad = days(project, 1, 1, 1, 1, 12, 12, 12)[4:]
    for run in bad[:2]:
        delete_run(run)
        assert told(project)[1][0].startswith("Pass rate fell 55 points")
        assert client_for(lead).get(open_alerts(project).get().path).status_code == 200

    delete_run(bad[2])
    assert (told(project)[0], Incident.objects.count(), drift_alerts(project)) == ("steady", 0, [])


def test_deleting_the_bad_runs_leaves_no_fall_on_the_good_one_after_them(project):
    for run in days(project, 1, 1, 1, 1, 12, 12, 1)[4:6]:
        delete_run(run)
    assert (told(project)[0], open_alerts(project).count()) == ("steady", 0)


def test_deleting_the_runs_that_showed_a_recovery_brings_the_fall_back(project):
    recovered = days(project, 1, 1, 1, 1, 12, 12, 1, 1)[6:]
    for run in recovered:
        delete_run(run)
    assert told(project)[0] == "worse"


@pytest.mark.parametrize("later_runs", [0, 1])
def test_a_changed_judge_and_its_stale_replies_outlast_the_run_that_found_it(project, judge, later_runs):
    good = judged_days(project, 4)
    judge.reply = lambda request: verdict(2)
    delete_run(judged_days(project, 1 + later_runs)[0])

    assert summary_of(scored(rescore(good[1], good[1].config))).pass_rate == 0
    judged_days(project, 1)
    assert told(project)[1][0].endswith("The judge got stricter.")
    assert len(drift_alerts(project)) == 1

    judge.reply = by_answer
    judged_days(project, 2)
    assert (told(project)[0], open_alerts(project).count()) == ("steady", 0)


def test_the_judge_is_still_checked_after_the_old_answers_are_deleted(project, judge):
    delete_run(judged_days(project, 4)[0])
    assert not project.runs.filter(kind="watch").exists()

    judge.reply = lambda request: verdict(5)
    judged_days(project, 3)
    assert "The judge got more lenient" in told(project)[1][0]


def test_a_watch_does_not_keep_a_deleted_runs_answers(project, judge):
    judged_days(project, 2, failing=())
    [run] = judged_days(project, 1, failing=(1,))
    judged_days(project, 1, failing=())
    traces = project.traces.filter(pk__in=list(run.results.values_list("trace", flat=True)))
    assert traces.filter(results__run__kind="watch").exists()

    delete_run(run)
    assert not traces.exists()
    assert all(summary_of(watch).total == watch.results.count() for watch in project.runs.filter(kind="watch"))
