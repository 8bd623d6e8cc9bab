"""Pages follow a run without a reload."""

from playwright.sync_api import expect

from evalhub.models import Result
from evalhub.models.schedules import Schedule, ScheduledRun
from evalhub.projects.projects import open_suite
from tests.factories import JUDGED, answers, scored, started_run, url

PATIENCE = {"timeout": 20_000}


def test_a_schedule_and_a_runs_rows_follow_the_scoring(page_for, project, lead, judge, monkeypatch):
    monkeypatch.setattr("evalhub.common.queue._send", lambda name, ids: None)  # the test plays the worker
    agent = project.agents.create(name="shop", model="shop")
    Schedule.objects.create(suite=open_suite(project), agent=agent)
    run = started_run(project, answers(5, 2, 5), config=JUDGED)

    page = page_for(lead, url("schedules", project))
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_text("Calling the agent")).to_be_visible()
    ScheduledRun.objects.update(is_running=False, run=run)
    expect(page.get_by_text("Running")).to_be_visible(**PATIENCE)

    rows = page_for(lead, run.get_absolute_url() + "?q=level+5")
    expect(rows.get_by_text("Waiting")).to_have_count(2)
    rows.get_by_role("link", name="c3").focus()
    Result.objects.filter(version__case__case_id="c1").update(pending=False, verdict="pass", score=1)
    expect(rows.locator("#rows .badge")).to_have_text(["Waiting", "Passed"], **PATIENCE)
    expect(rows.get_by_role("link", name="c3")).to_be_focused()

    rows.goto(rows.url.split("/runs/")[0] + "/runs/")
    expect(rows.get_by_text("Running")).to_be_visible()
    scored(run)
    expect(page.get_by_text("Finished")).to_be_visible(**PATIENCE)
    expect(rows.get_by_text("Running")).to_have_count(0, **PATIENCE)
