import json
import threading
from datetime import UTC, datetime, time, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.db import connection
from django.utils import timezone

from evalhub.alerts.raising import open_alerts
from evalhub.cases.cases import import_cases
from evalhub.core.records.case import CaseRecord
from evalhub.models import Run
from evalhub.models.schedules import Answer, Schedule, ScheduledRun
from evalhub.monitoring.periodic import follow_up, run_periodic
from evalhub.projects.projects import change_settings
from evalhub.runs.costs import spending_of
from evalhub.schedules import agent_runs
from evalhub.schedules.agents import save_agent
from evalhub.schedules.schedules import start_due_runs, start_scheduled_run
from tests.factories import JUDGED, client_for, scored, scored_run, url
from tests.judge import by_answer
from tests.monitoring.histories import fails, play, ruled

pytestmark = pytest.mark.database_engine

SECRET = "s3cret-of-the-agent"


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((request["case_id"], request["trial"]))
        given = self.headers["X-Pass"]
        reply = {"final_answer": f"About {request['query']}", "tool_calls": []} if given == SECRET else f"Not {given}"
        self.send_response(200 if given == SECRET else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


class Killed(BaseException):
    """Like the death of the process, nothing catches it."""


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/chat"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def agent(project, service):
    return project.agents.create(name="退款", url=service.url, header_name="X-Pass", header_value=SECRET)


@pytest.fixture
def schedule(project, agent):
    change_settings(project, {"evaluation": {"concurrency": 1}})
    import_cases(project, [CaseRecord(**case) for case in ruled(3)])
    schedule = Schedule(suite=project.suites.get(), agent=agent, trials=2)
    schedule.save()
    return schedule


def play_out(scheduled):
    agent_runs.ask_agent(scheduled.pk)
    scheduled.refresh_from_db()
    if scheduled.run:
        follow_up(scored(scheduled.run))
    return scheduled


def ask_until_killed(scheduled, monkeypatch, answers):
    save = agent_runs._save_answer

    def save_then_die(*args):
        saved = save(*args)
        if Answer.objects.count() == answers:
            raise Killed
        return saved

    with monkeypatch.context() as patch:
        patch.setattr(agent_runs, "_save_answer", save_then_die)
        with pytest.raises(Killed):
            agent_runs.ask_agent(scheduled.pk)


@pytest.mark.parametrize(
    ("zone", "every", "after", "slot"),
    [
        ("Asia/Shanghai", "day", "2026-05-01 16:30", "2026-05-01 18:30"),
        ("Asia/Shanghai", "day", "2026-05-01 18:30", "2026-05-02 18:30"),
        ("Asia/Shanghai", "week", "2026-05-03 18:30", "2026-05-10 18:30"),
        ("Europe/Berlin", "day", "2026-03-28 12:00", "2026-03-29 01:30"),  # 02:30 is skipped that night
        ("Europe/Berlin", "day", "2026-10-25 00:30", "2026-10-26 01:30"),  # and comes twice that one
    ],
)
def test_slots_follow_the_projects_clock(project, schedule, zone, every, after, slot):
    change_settings(project, {"project": {"time_zone": zone}})
    schedule.every, schedule.at = every, time(2, 30)

    assert schedule.next_slot(datetime.fromisoformat(f"{after}Z")) == datetime.fromisoformat(f"{slot}Z")


def test_a_new_time_zone_moves_the_next_slot(project, schedule):
    change_settings(project, {"project": {"time_zone": "Asia/Shanghai"}})

    schedule.refresh_from_db()
    assert schedule.next_at.astimezone(project.config.zone).time() == schedule.at


def test_after_downtime_it_runs_once_and_is_sampled_for_review(project, schedule, service):
    Schedule.objects.update(next_at=timezone.now() - timedelta(days=9))
    run_periodic()
    run = play_out(ScheduledRun.objects.get()).run
    run_periodic()

    assert ScheduledRun.objects.count() == 1
    assert Schedule.objects.get().next_at > timezone.now()
    assert run.results.filter(verdict="pass").count() == len(service.asked) == 6
    assert run.review_batches.count() == 1
    assert not Answer.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_workers_that_tick_together_make_one_run(project, schedule, service):
    Schedule.objects.update(next_at=timezone.now())

    def tick():
        start_due_runs()
        for scheduled in ScheduledRun.objects.all():
            agent_runs.ask_agent(scheduled.pk)
        connection.close()

    workers = [threading.Thread(target=tick) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert (project.runs.count(), len(service.asked)) == (1, 6)


def test_a_crash_neither_loses_the_slot_nor_repeats_a_saved_answer(project, schedule, service, monkeypatch):
    scheduled = start_scheduled_run(schedule, "clock")
    ask_until_killed(scheduled, monkeypatch, answers=4)
    assert play_out(scheduled).is_running  # the dead worker's lease still holds

    ScheduledRun.objects.update(lease_until=timezone.now())
    play_out(scheduled)
    play_out(scheduled)

    assert project.runs.get().results.filter(verdict="pass").count() == 6
    assert sorted(service.asked) == [(f"c{n}", trial) for n in (1, 2, 3) for trial in (1, 2)]


def test_a_scheduled_run_that_keeps_killing_its_worker_is_given_up(schedule, service):
    scheduled = start_scheduled_run(schedule, "clock")
    ScheduledRun.objects.update(stalled_attempts=agent_runs.MOST_STALLED_ATTEMPTS)

    assert "stopped several times" in str(play_out(scheduled).failure)
    assert not service.asked


def test_a_case_edited_meanwhile_is_asked_again_and_keeps_its_edit(project, schedule, monkeypatch):
    scheduled = start_scheduled_run(schedule, "button")
    ask_until_killed(scheduled, monkeypatch, answers=3)
    import_cases(project, [CaseRecord(case_id="c1", input="Edited?")])
    ScheduledRun.objects.update(lease_until=timezone.now())

    results = play_out(scheduled).run.results.filter(version__case__case_id="c1")
    assert [result.trace_record.final_answer for result in results] == ["About Edited?"] * 2
    assert project.cases.get(case_id="c1").record.input == "Edited?"


def test_a_failure_to_start_is_shown_once_without_the_secret_until_it_passes(project, schedule, lead):
    project.agents.update(header_value="a-wrong-but-secret-value")
    for _ in range(2):
        play_out(start_scheduled_run(schedule, "clock"))

    page = client_for(lead).get(url("schedules", project)).text
    assert "The agent answered no case." in page
    assert "401" in page
    assert "a-wrong-but-secret-value" not in page
    assert (open_alerts(project).count(), project.runs.count()) == (1, 0)

    project.agents.update(header_value=SECRET)
    play_out(start_scheduled_run(schedule, "clock"))
    assert not open_alerts(project).exists()


def test_a_model_with_no_channel_or_a_suite_with_no_cases_says_so(project, schedule):
    project.agents.update(url="", model="small")
    assert "OPENAI_BASE_URL" in str(play_out(start_scheduled_run(schedule, "clock")).failure)

    schedule.suite.cases.clear()
    assert "has no active case" in str(play_out(start_scheduled_run(schedule, "clock")).failure)


def test_changing_the_model_starts_a_run_and_reports_the_comparison(project, schedule, agent, judge):
    replies = {"big": "Fine.", "small": "At level 1."}
    judge.reply = lambda request: replies.get(request["model"]) or by_answer(request)
    change_settings(project, JUDGED)
    agent.url, agent.model = "", "big"
    [first] = save_agent(agent)
    base = play_out(first).run
    agent.model = "medium"
    save_agent(agent)
    agent.model = "small"
    [second] = save_agent(agent)
    run = play_out(second).run

    alert = project.alerts.get(kind="schedule")
    assert str(alert.headline).endswith("Worse, on the 3 cases that both runs scored.")
    assert alert.path == f"{url('compare', project, run.pk)}?base={base.pk}"
    assert ScheduledRun.objects.count() == 2
    agent.name = "renamed"
    assert save_agent(agent) == []


def test_a_live_run_is_sampled_once_its_day_is_over(project):
    traces = [{"case_id": f"c{n}", "final_answer": "Done.", **fails({})(n)} for n in (1, 2)]
    run = scored_run(project, traces, ruled(2))
    Run.objects.update(kind="live", suite=None)
    run_periodic()
    assert not run.review_batches.exists()

    Run.objects.update(created_at=datetime(2026, 1, 1, tzinfo=UTC))
    run_periodic()
    run_periodic()
    assert run.review_batches.count() == 1


def test_an_idle_tick_writes_nothing(project, schedule, django_assert_num_queries):
    play(project, ruled(2), fails({}))
    with django_assert_num_queries(6):
        run_periodic()


class TestPages:
    def test_a_lead_schedules_a_suite_and_a_double_click_starts_one_run(self, project, agent, lead):
        import_cases(project, [CaseRecord(case_id="c1", input="Hello?")])
        form = {"suite": project.suites.get().pk, "agent": agent.pk, "every": "week", "weekday": 2, "at": "06:00"}
        client = client_for(lead)
        client.post(url("new_schedule", project), form | {"trials": 1})
        assert Schedule.objects.get().next_at.weekday() == 2
        assert "already has a schedule" in client.post(url("new_schedule", project), form | {"trials": 1}).text

        client.post(url("run_schedule", project, Schedule.objects.get().pk))
        page = client.post(url("run_schedule", project, Schedule.objects.get().pk), follow=True)
        assert "already being called" in page.text
        assert ScheduledRun.objects.count() == 1

    def test_only_an_admin_of_the_project_handles_agents(self, project, schedule, agent, lead, reviewer, outsider):
        for name in ("edit_agent", "test_agent", "delete_agent"):
            assert client_for(lead).post(url(name, project, agent.pk)).status_code == 403
        assert client_for(reviewer).get(url("schedules", project)).status_code == 403
        theirs = outsider.memberships.get().project
        for name, pk in [("test_agent", agent.pk), ("edit_agent", agent.pk), ("run_schedule", schedule.pk)]:
            assert client_for(outsider).post(url(name, theirs, pk)).status_code == 404

    def test_the_test_call_shows_the_answer_and_no_page_the_secret(self, project, agent, admin):
        client = client_for(admin)
        page = client.post(url("test_agent", project, agent.pk), follow=True).text

        assert "The agent answered: “About Hello." in page
        assert "calls its real tools" in page
        assert SECRET not in page + client.get(url("edit_agent", project, agent.pk)).text

    def test_the_secret_is_kept_on_its_host_and_never_follows_to_another(self, project, agent, admin):
        edit, form = url("edit_agent", project, agent.pk), {"name": "a", "header_name": "X-Pass"}
        client_for(admin).post(edit, form | {"url": f"{agent.url}/v2"})
        assert project.agents.get(url__endswith="/v2").header_value == SECRET

        assert "Enter the header" in client_for(admin).post(edit, form | {"url": "http://localhost:1/"}).text

    @pytest.mark.parametrize(
        ("fields", "problem"),
        [
            ({}, "an address or a model name"),
            ({"url": "http://localhost/", "model": "m"}, "but not both"),
            ({"url": "my_agent:answer"}, "Enter the whole URL"),
            ({"url": "http://[::1"}, "Enter the whole URL"),
            ({"url": "http://me:pw@localhost/"}, "not in the address"),
            ({"url": "http://localhost/", "header_name": "X Key", "header_value": "v"}, "only letters"),
            ({"url": "http://localhost/", "header_name": "K", "header_value": "密钥"}, "one line of ASCII"),
            ({"url": "http://localhost/", "header_value": "v"}, "Enter the name of the header"),
        ],
    )
    def test_a_bad_agent_is_refused(self, project, admin, fields, problem):
        assert problem in client_for(admin).post(url("new_agent", project), {"name": "a", **fields}).text
        assert not project.agents.exists()


def test_a_schedule_holds_conversations_and_counts_their_cost(project, schedule, service, judge):
    judge.reply = lambda request: "More"
    cost = {"prices": {"user": {"input": 1000, "output": 0}}}
    change_settings(project, {"models": {"simulated_user": "user"}, "agent": {"max_turns": 2}, "cost": cost})
    rules = [{"type": "answer", "value": "About More"}]
    import_cases(project, [CaseRecord(case_id="talk", input="", user_scenario="Ask.", case_rules=rules)])
    scheduled = start_scheduled_run(Schedule.objects.get(), ScheduledRun.Trigger.BUTTON)
    agent_runs.ask_agent(scheduled.pk)
    run = scored(Run.objects.get())
    talks = run.results.filter(version__case__case_id="talk")
    assert [(each.verdict, each.trace_record.said_by("user")) for each in talks] == [("pass", ["More"] * 2)] * 2
    assert spending_of(run).total == 4
