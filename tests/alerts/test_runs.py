import pytest

from evalhub.alerts.raising import open_alerts
from evalhub.core.config.thresholds import Thresholds
from evalhub.core.messages import message
from evalhub.models import Run
from evalhub.monitoring.alerting.periodic import run_periodic
from evalhub.monitoring.alerting.runs import gate_decided
from evalhub.runs.comparing import gate
from evalhub.runs.states import pause, resume
from tests.factories import JUDGED, answers, scored_run, started_run

pytestmark = pytest.mark.usefixtures("judge")
NO_QUOTA = message("channel.quota_spent")


def told(project, kind):
    return [[str(alert), *map(str, alert.evidence)] for alert in project.alerts.filter(kind=kind)]


def gated(project, *levels, **options):
    run = scored_run(project, answers(*levels), config=JUDGED, **options)
    gate_decided(run, gate(run, None, Thresholds()))
    return run


def test_a_finished_run_is_news_with_its_n(project):
    cases = [{"case_id": f"c{n}", "input": f"Question {n}?"} for n in (1, 2, 3)]
    scored_run(project, answers(5, 1), cases, JUDGED, name="nightly")
    run_periodic()
    run_periodic()
    [(headline, evidence)] = told(project, "finished_run")
    assert headline == "The run nightly has finished."
    assert evidence.startswith("The pass rate is 50% (n = 2, 95% interval ")
    assert evidence.endswith("This rate does not include 0 unscored and 1 missing results.")
    assert not open_alerts(project)


def test_branches_live_traffic_and_old_runs_finish_quietly(project, wait):
    old = scored_run(project, answers(5))
    wait(hours=2)
    scored_run(project, answers(5), branch="pull/7")
    Run.objects.filter(pk=scored_run(project, answers(5)).pk).update(kind=Run.Kind.LIVE)
    run_periodic()
    assert old.status == Run.Status.FINISHED
    assert not told(project, "finished_run")


def test_a_paused_run_is_open_until_it_goes_on(project):
    run = started_run(project, answers(5, 5), name="nightly")
    pause(run, NO_QUOTA)
    run_periodic()
    run_periodic()
    assert told(project, "paused_run") == [
        ["The run nightly is paused.", str(NO_QUOTA), "Results not scored yet: 2 of 2."]
    ]
    resume(run, run.config)
    run_periodic()
    assert not open_alerts(project)
    pause(run, NO_QUOTA)
    run_periodic()
    assert open_alerts(project).count() == 1


def test_a_live_run_that_pauses_on_each_batch_has_one_alert(project):
    run = started_run(project, answers(5))
    for _ in range(3):
        Run.objects.update(kind=Run.Kind.LIVE, status=Run.Status.RUNNING)
        run_periodic()
        pause(run, NO_QUOTA)
        run_periodic()
    assert len(told(project, "paused_run")) == 1


def test_an_interrupted_run_and_a_branch_pause_quietly(project):
    pause(started_run(project, answers(5)), message("run.interrupted"))
    pause(started_run(project, answers(5), branch="pull/7"), NO_QUOTA)
    run_periodic()
    assert not told(project, "paused_run")


def test_a_failed_gate_is_open_until_a_newer_run_passes(project):
    older = gated(project, 5, 5)
    failing = gated(project, 1, 5, name="nightly")
    gate_decided(failing, gate(failing, None, Thresholds()))
    [lines] = told(project, "failed_gate")
    assert lines[0] == "The run nightly failed the gate."
    assert "pass_rate is 0.5 (n = 2), under the minimum of 0.85." in lines
    gate_decided(older, gate(older, None, Thresholds()))
    gated(project, 5, 5, branch="pull/7")
    assert open_alerts(project).get().path == failing.get_absolute_url()
    gated(project, 5, 5)
    assert not open_alerts(project)


def test_a_failing_branch_has_one_alert_and_asks_nothing_of_the_lead(project):
    gated(project, 1, 1, branch="pull/7")
    gated(project, 1, 2, branch="pull/7")
    assert len(told(project, "branch_gate")) == 1
    assert not open_alerts(project)


def test_an_idle_tick_only_reads(project, destination, django_assert_max_num_queries):
    destination(kinds=["drift"])
    for _ in range(3):
        scored_run(project, answers(5))
    run_periodic()
    with django_assert_max_num_queries(8) as made:
        run_periodic()
    assert all(query["sql"].startswith("SELECT") for query in made)
