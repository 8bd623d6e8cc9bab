import uuid
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.messages import Message
from evalhub.models.fields import ValueField
from evalhub.models.projects import Project


class AlertQuerySet(models.QuerySet["Alert"]):
    def active(self) -> Self:
        return self.filter(ended_at=None, dismissed_at=None)

    def open(self) -> Self:
        """Those that wait for a person."""
        return self.active().exclude(kind__in=Alert.NEWS)


class Alert(models.Model):
    class Kind(models.TextChoices):
        DRIFT = "drift", _("Drift")
        FAILED_GATE = "failed_gate", _("Failed gate")
        PAUSED_RUN = "paused_run", _("Paused run")
        JUDGE_FAILED = "judge_failed", _("Failing judge")
        SCHEDULE = "schedule", _("Scheduled run")
        LOW_KAPPA = "low_kappa", _("Reviewers disagree")
        MISSING_FEEDBACK = "missing_feedback", _("Missing feedback")
        WEEKLY_DIGEST = "weekly_digest", _("Weekly digest")
        FINISHED_RUN = "finished_run", _("Finished run")
        BRANCH_GATE = "branch_gate", _("Failed gate on a branch")

    NEWS = (Kind.WEEKLY_DIGEST, Kind.FINISHED_RUN, Kind.BRANCH_GATE)  # listed and sent, but nothing for a lead to do

    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=20, choices=Kind)
    subject = models.TextField()  # identifies the problem, so that it is raised once
    headline = ValueField[Message](Message)
    evidence = ValueField[list[Message]](list[Message], default=list)
    path = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    dismissed_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)  # the problem ended; if it returns, it gets a new alert

    objects = AlertQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "kind", "subject"], condition=models.Q(ended_at=None), name="one_alert_per_subject"
            )
        ]

    def __str__(self) -> str:
        return str(self.headline)

    @property
    def is_open(self) -> bool:
        return self.is_active and self.kind not in self.NEWS

    @property
    def is_active(self) -> bool:
        return not (self.ended_at or self.dismissed_at)

    @property
    def can_be_resent(self) -> bool:
        return self.is_active and any(each.state == Delivery.State.FAILED for each in self.deliveries.all())


class Destination(models.Model):
    """Where alerts go. Its address and secret are written once and never shown."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="destinations")
    name = models.CharField(max_length=100)
    service = models.CharField(max_length=40)  # a key of evalhub.alerts.channels.CHANNELS
    address = models.TextField()
    secret = models.TextField(blank=True)
    kinds = ValueField[list[str]](list[str], default=list)
    language = models.CharField(max_length=10, default="en")
    site_url = models.TextField(blank=True)  # where its admin reached EvalHub: for links, if there is no public URL
    problem = ValueField[Message | None](Message, null=True)  # why the last message did not arrive
    sent_at = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(default=timezone.now)  # a worker's lease, and then the pause between messages

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_destination_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def kind_labels(self) -> list[str]:
        return [str(kind.label) for kind in Alert.Kind if kind in self.kinds]


class Delivery(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Not delivered")
        DROPPED = "dropped", _("No longer needed")

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    key = models.UUIDField(default=uuid.uuid4)  # the same on every try, so that a receiver can tell a repeat
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    tries = models.PositiveIntegerField(default=0)
    problem = ValueField[Message | None](Message, null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["alert", "destination"], name="one_delivery_per_destination")]

    def __str__(self) -> str:
        return f"{self.alert_id} to {self.destination_id}"


class HourlyCheck(models.Model):
    """When a project's slow checks are next due. The worker that advances the time runs them."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="hourly_check")
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.project_id} at {self.due_at}"
