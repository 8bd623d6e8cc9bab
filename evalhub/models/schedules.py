from datetime import UTC, datetime, time, timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from evalhub.core.messages import Message
from evalhub.models.cases import CaseVersion, Suite
from evalhub.models.fields import ValueField
from evalhub.models.leases import Leased
from evalhub.models.projects import Project
from evalhub.models.runs import Run


class Agent(models.Model):
    """An agent that the server may call: an address, or a bare model behind the default channel."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="agents")
    name = models.CharField(_("name"), max_length=100)
    url = models.CharField(_("address"), max_length=2000, blank=True)
    header_name = models.CharField(_("secret header"), max_length=100, blank=True)
    header_value = models.CharField(_("header value"), max_length=4000, blank=True)
    model = models.CharField(_("model name"), max_length=200, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_agent_per_name"),
            models.CheckConstraint(
                condition=models.Q(url="") ^ models.Q(model=""),
                name="an_address_or_a_model",
                violation_error_message=_("Give an address or a model name, but not both."),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def origin(self) -> str:
        """The address without its path and query, which may hold a token."""
        parts = urlsplit(self.url)
        return self.url and f"{parts.scheme}://{parts.netloc}"


class Schedule(models.Model):
    """A suite has one at most, because its trend follows one agent."""

    class Every(models.TextChoices):
        DAY = "day", _("Daily")
        WEEK = "week", _("Weekly")
        NEVER = "never", _("Only when started manually")

    suite = models.OneToOneField(Suite, models.CASCADE, related_name="schedule", verbose_name=_("suite"))
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="schedules", verbose_name=_("agent"))
    every = models.CharField(_("how often"), max_length=5, choices=Every, default=Every.DAY)
    weekday = models.PositiveSmallIntegerField(_("day of the week"), choices=WEEKDAYS, default=0)
    at = models.TimeField(_("time"), default=time(6))
    trials = models.PositiveSmallIntegerField(_("trials of each case"), default=1)
    next_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return f"{self.suite} against {self.agent}"

    def save(self, **options: Any) -> None:
        self.next_at = self.next_slot(timezone.now())
        super().save(**options)

    def next_slot(self, after: datetime) -> datetime | None:
        """By the project's wall clock, whatever summer time does."""
        if self.every == self.Every.NEVER:
            return None
        zone = self.suite.project.config.zone
        days = (after.astimezone(zone).date() + timedelta(days=n) for n in range(8))
        run_days = (day for day in days if self.every == self.Every.DAY or day.weekday() == self.weekday)
        slots = (datetime.combine(day, self.at, zone).astimezone(UTC) for day in run_days)
        return next(slot for slot in slots if slot > after)


class ScheduledRun(Leased):
    """Collects the agent's answers for a schedule, once. It ends with a run or a failure."""

    class Trigger(models.TextChoices):
        CLOCK = "clock", _("On schedule")
        BUTTON = "button", _("Started manually")
        NEW_MODEL = "new_model", _("The model changed")

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="scheduled_runs")
    trigger = models.CharField(max_length=10, choices=Trigger)
    is_running = models.BooleanField(default=True, db_index=True)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="scheduled_run")
    base = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # the old model's last run
    failure = ValueField[Message | None](Message, null=True)
    stalled_attempts = models.PositiveSmallIntegerField(default=0)  # leases taken since the last answer
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["schedule"], condition=models.Q(is_running=True), name="one_scheduled_run_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.schedule} at {self.created_at}"


class Answer(models.Model):
    """Kept until the run starts, so that a crash does not make the agent's tools run twice."""

    scheduled_run = models.ForeignKey(ScheduledRun, models.CASCADE, related_name="answers")
    version = models.ForeignKey(CaseVersion, models.CASCADE, related_name="+")
    trial = models.PositiveIntegerField()
    row = ValueField[dict[str, Any]](dict[str, Any])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scheduled_run", "version", "trial"], name="one_answer_per_trial")
        ]

    def __str__(self) -> str:
        return f"{self.version} #{self.trial}"
