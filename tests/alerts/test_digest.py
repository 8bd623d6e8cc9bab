from datetime import datetime

import pytest
from django.utils import timezone

from evalhub.common.files import rows_as_upload
from evalhub.models import Run
from evalhub.monitoring.alerting.digest import write_digest
from feedback.uploads import import_now
from tests.factories import JUDGED, answers, scored_run


@pytest.fixture
def digests_at(project, monkeypatch):
    project.config = project.config.overlaid({"project": {"time_zone": "Asia/Shanghai"}})

    def write(moment):
        monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(moment))
        write_digest(project)
        return [[str(alert), *map(str, alert.evidence)] for alert in project.alerts.filter(kind="weekly_digest")]

    return write


def run_at(project, moment, *levels, kind="suite", **options):
    run = scored_run(project, answers(*levels), config=JUDGED, **options)
    Run.objects.filter(pk=run.pk).update(created_at=moment, kind=kind)


def test_the_digest_tells_the_projects_own_week_with_each_n(project, judge, digests_at, alert):
    run_at(project, "2026-03-01T16:30Z", 5, 5, name="monday")
    run_at(project, "2026-03-08T15:30Z", 5, 5, 5, 1, name="sunday")
    run_at(project, "2026-03-08T16:30Z", 1, name="next-week")
    run_at(project, "2026-03-04T00:00Z", 1, branch="pull/7")
    run_at(project, "2026-03-04T00:00Z", 5, 1, kind="live")
    events = [{"id": n, "query": "Why?", "rating": n, "timestamp": "2026-03-04T00:00Z"} for n in range(2, 6)]
    import_now(project, rows_as_upload("feedback", events))
    alert("The pass rate fell.")

    assert digests_at("2026-03-09T08:59+08:00") == []
    digests_at("2026-03-09T09:00+08:00")
    [(headline, *open_alerts, suite, trend, live, feedback)] = digests_at("2026-03-12T09:00+08:00")
    assert headline == "The week from 2026-03-02 to 2026-03-08."
    assert open_alerts == ["Open alerts: 1.", "Still open: The pass rate fell."]
    assert ": 2. The latest run is sunday. The pass rate is 75% (n = 4, " in suite
    assert " today: " in trend
    assert live == "Live traffic: 50% passed (n = 2). Not scored: 0."
    assert feedback == "Feedback: 25% of events were flagged (n = 4)."


def test_missed_and_empty_weeks_get_none(project, judge, digests_at):
    run_at(project, "2026-03-04T00:00Z", 5)
    assert digests_at("2026-03-25T09:00Z") == []
