"""The agents that an admin has registered. The server calls them over HTTP, and never runs their code."""

from contextlib import closing

from django.db import connection, transaction

from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.trace_rows import parse_trace
from evalhub.judges.endpoints import saved_channel
from evalhub.live.spans import spans_of_test
from evalhub.models.schedules import Agent, ScheduledRun
from evalhub.runner.remote import model_agent, url_agent
from evalhub.runner.trials import Caller, run_agent
from evalhub.schedules.schedules import remove_schedule, start_scheduled_run

TEST_CASE = CaseRecord(case_id="evalhub-test-call", input="Hello. This is a test call; please reply briefly.")
TEST_TIMEOUT = 30  # seconds that a page may be kept waiting
REACHED_BY = ["url", "header_name", "header_value", "model"]


@transaction.atomic
def save_agent(agent: Agent) -> list[ScheduledRun]:
    """A new model is run at once on each of the agent's suites, to be compared with the old one."""
    old = Agent.objects.select_for_update().filter(pk=agent.pk).first()
    agent.save()
    if old is None or all(getattr(old, name) == getattr(agent, name) for name in REACHED_BY):
        return []
    scheduled_runs = []
    for schedule in agent.schedules.all():
        # One run must not mix two agents' answers, so a scheduled run in progress starts again.
        cut_short = schedule.scheduled_runs.filter(is_running=True).first()
        schedule.scheduled_runs.filter(is_running=True).delete()
        if agent.model and agent.model != old.model:
            base = schedule.suite.runs.on_trend().order_by("created_at").last()
            scheduled_runs.append(start_scheduled_run(schedule, ScheduledRun.Trigger.NEW_MODEL, base))
        elif cut_short:
            scheduled_runs.append(start_scheduled_run(schedule, cut_short.trigger, cut_short.base))
    return list(filter(None, scheduled_runs))


@transaction.atomic
def remove_agent(agent: Agent) -> None:
    for schedule in agent.schedules.all():
        remove_schedule(schedule)
    agent.delete()


def caller_of(
    agent: Agent, settings: AgentSettings, models: Models, run_name: str, *, joins_spans: bool = True
) -> Caller:
    if agent.model:
        return model_agent(agent.model, settings, models, saved_channel(agent.project))
    headers = {agent.header_name: agent.header_value} if agent.header_value else {}
    project = agent.project

    def received_spans(trace_id: str) -> list[SpanRecord] | None:
        with closing(connection):  # each trial has a thread, and so a connection, of its own
            return spans_of_test(project, trace_id)

    received = received_spans if joins_spans and project.keys.exists() else None
    return url_agent(agent.url, settings, run_name=run_name, headers=headers, received_spans=received)


def try_agent(agent: Agent) -> str:
    """Its answer to one harmless question. Nothing is stored."""
    settings = agent.project.config.agent
    settings = settings.model_copy(update={"timeout": min(settings.timeout, TEST_TIMEOUT)})
    caller = caller_of(agent, settings, agent.project.config.models, "test-call", joins_spans=False)
    [row] = run_agent(caller, [TEST_CASE], trials=1, concurrency=1, settings=settings)
    if row.get("error"):
        raise UserError("schedule.test_failed", error=row["error"])
    return parse_trace(row, agent.project.config.zone).final_answer
