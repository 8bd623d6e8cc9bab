from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.models.fields import ValueField

SILENCE = timedelta(seconds=45)  # after which a process, or the tick, counts as gone


@dataclass(frozen=True)
class LoggedError:
    """Enough to find it in the log, and nothing that could quote a customer."""

    at: datetime
    source: str
    kind: str


class ProcessQuerySet(models.QuerySet["Process"]):
    def alive(self) -> Self:
        return self.filter(stopped=False, seen_at__gt=timezone.now() - SILENCE)

    def ticking(self) -> Self:
        return self.filter(ticked_at__gt=timezone.now() - SILENCE)


class Process(models.Model):
    """A long-lived process of this server, as it last described itself."""

    class Role(models.TextChoices):
        SERVER = "server", _("Web, worker and scheduler")
        WEB = "web", _("Web")
        WORKER = "worker", _("Worker")
        BEAT = "beat", _("Scheduler")

    id = models.UUIDField(primary_key=True)
    role = models.CharField(max_length=10, choices=Role)
    host = models.TextField()
    pid = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField()
    ticked_at = models.DateTimeField(null=True)
    stopped = models.BooleanField(default=False)
    errors = ValueField[list[LoggedError]](list[LoggedError], default=list)

    objects = ProcessQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"

    @property
    def is_silent(self) -> bool:
        return self.seen_at <= timezone.now() - SILENCE


class Submission(models.Model):
    """A form that was sent, so that it acts only once. It holds nothing of the form or of the reply."""

    key = models.CharField(max_length=64, primary_key=True)
    led_to = models.TextField(blank=True)  # empty while its request is being handled
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key
