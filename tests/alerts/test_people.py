from datetime import timedelta

from django.utils import timezone

from evalhub.alerts.raising import open_alerts
from evalhub.common.files import rows_as_upload
from evalhub.monitoring.alerting.periodic import run_periodic
from evalhub.projects.projects import create_project
from feedback.uploads import import_now
from reviews.importing import import_ratings
from tests.factories import answers, scored_run
from tests.judge import DIMENSIONS


def rate(project, *, agreeing):
    """Two reviewers rate 50 new answers alike, except perhaps for accuracy."""
    traces = [trace | {"final_answer": f"{timezone.now()}"} for trace in answers(*[5] * 50)]
    rows = []
    for n in range(1, 51):
        levels = dict.fromkeys(DIMENSIONS, n % 5 + 1)
        other = levels if agreeing else levels | {"accuracy": n // 5 % 5 + 1}
        rows += [{"case_id": f"c{n}", "reviewer": "a", **levels}, {"case_id": f"c{n}", "reviewer": "b", **other}]
    import_ratings(scored_run(project, traces), rows_as_upload("ratings", rows))


def send_feedback(project, *days_ago):
    times = [(timezone.now() - timedelta(days=days)).isoformat() for days in days_ago]
    rows = [{"id": at, "query": "Why?", "timestamp": at} for at in times]
    imported = import_now(project, rows_as_upload("feedback", rows))
    project.feedback_imports.filter(pk=imported.pk).update(created_at=timezone.now())


def test_low_kappa_is_raised_once_and_ends_when_reviewers_agree(project, wait):
    rate(project, agreeing=False)
    for _ in range(2):
        run_periodic()
        wait(hours=1)
    alert = open_alerts(project).get()
    assert str(alert) == "Reviewers do not agree enough on accuracy."
    assert str(alert.evidence[0]) == "accuracy: weighted kappa is 0.00 (n = 50). The required minimum is 0.60."
    for _ in range(3):
        rate(project, agreeing=True)
        wait(hours=1)
    run_periodic()
    assert not open_alerts(project)


def test_a_growing_gap_in_feedback_has_one_alert_until_it_is_filled(project, wait):
    send_feedback(project, 1)
    wait(days=1)
    send_feedback(project, 1)
    for _ in range(7):
        wait(days=3)
        run_periodic()
    alert = project.alerts.get(kind="missing_feedback")
    assert alert.is_open
    assert str(alert).startswith("No feedback came from the source ")
    send_feedback(project, *range(22))
    wait(hours=1)
    run_periodic()
    assert not open_alerts(project)


def test_each_project_is_checked_once_an_hour(project, wait, monkeypatch):
    checked = []
    monkeypatch.setattr("evalhub.monitoring.alerting.periodic.check_agreement", checked.append)
    other = create_project("other")
    for _ in range(2):
        for _ in range(4):
            run_periodic()
        wait(hours=1)
    assert checked == [other, project] * 2
