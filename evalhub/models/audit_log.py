from typing import Any

from django.db import models
from django.utils import timezone

from evalhub.core.messages import Message
from evalhub.models.cases import Case, CaseVersion
from evalhub.models.fields import ValueField
from evalhub.models.projects import Project


class Change(models.Model):
    """Who changed settings, cases, members or keys."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="changes")
    actor = ValueField[Message](Message)  # not a key to a user, so that it outlives them
    summary = ValueField[Message](Message)
    before = ValueField[dict[str, Any]](dict[str, Any], default=dict)
    after = ValueField[dict[str, Any]](dict[str, Any], default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.summary)


class CaseChange(models.Model):
    """A line of a case's history: another version became current, or else what ``summary`` says. It quotes no text."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="changes")
    actor = ValueField[Message](Message)
    from_file = models.BooleanField(default=False)
    version = models.ForeignKey(CaseVersion, models.CASCADE, null=True, related_name="+")
    previous = models.ForeignKey(CaseVersion, models.CASCADE, null=True, related_name="+")
    summary = ValueField[Message | None](Message, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.summary or self.version)
