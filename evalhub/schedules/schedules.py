"""When a suite is run against its agent, and what is reported afterwards."""

from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.common.queue import enqueue
from evalhub.core.messages import Message, UserError, message
from evalhub.core.scoring.comparison import compare_reports
from evalhub.models import Run
from evalhub.models.alerts import Alert
from evalhub.models.schedules import Schedule, ScheduledRun
from evalhub.runs.outlines import outlined_run


@transaction.atomic
def remove_schedule(schedule: Schedule) -> None:
    """Whoever is asking its agent stops at the next answer."""
    end_failure_alert(schedule)
    schedule.delete()


def start_due_runs() -> None:
    now = timezone.now()
    for schedule in Schedule.objects.filter(next_at__lte=now):
        with transaction.atomic():
            # The worker that advances the time gets the slot. It advances from now, so slots missed in
            # downtime become one.
            unclaimed = Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at)
            if unclaimed.update(next_at=schedule.next_slot(now)):
                start_scheduled_run(schedule, ScheduledRun.Trigger.CLOCK)


def run_now(schedule: Schedule) -> None:
    if start_scheduled_run(schedule, ScheduledRun.Trigger.BUTTON) is None:
        raise UserError("schedule.busy")


def start_scheduled_run(schedule: Schedule, trigger: str, base: Run | None = None) -> ScheduledRun | None:
    """None while the agent is still being called for an earlier scheduled run."""
    try:
        with transaction.atomic():
            scheduled = schedule.scheduled_runs.create(trigger=trigger, base=base)
    except IntegrityError:
        return None
    enqueue("ask_agent", scheduled.pk)
    return scheduled


def raise_failure_alert(schedule: Schedule, reason: Message) -> None:
    """Once, however many slots in a row fail."""
    project = schedule.suite.project
    headline = message("schedule.failed", suite=schedule.suite.name, agent=schedule.agent.name)
    path = reverse("schedules", args=[project.slug])
    raise_alert(project, Alert.Kind.SCHEDULE, f"schedule {schedule.pk}", headline, [reason], path)


def end_failure_alert(schedule: Schedule) -> None:
    end_alerts(schedule.suite.project.alerts.filter(kind=Alert.Kind.SCHEDULE, subject=f"schedule {schedule.pk}"))


def report_new_model(scheduled: ScheduledRun, run: Run, base: Run) -> None:
    comparison = compare_reports(outlined_run(base), outlined_run(run))
    agent = scheduled.schedule.agent
    model = run.agent_model or agent.model
    headline = message("schedule.new_model", agent=agent.name, model=model, comparison=comparison.headline)
    evidence = [message("schedule.compared", run=run.name, base=base.name, suite=str(run.suite))]
    if (rate := comparison.pass_rate) and not rate.uniform:
        change, low, high = (f"{round(100 * value):+}" for value in (rate.change, *rate.interval))
        evidence.append(message("schedule.pass_rate_change", change=change, low=low, high=high))
    path = reverse("compare", args=[run.project.slug, run.pk], query={"base": base.pk})
    raise_alert(run.project, Alert.Kind.SCHEDULE, f"new model in run {run.pk}", headline, evidence, path)
