"""Counting what the OTLP endpoint turned away."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from evalhub.core.messages import Message
from evalhub.models import Project
from evalhub.models.spans import Rejection

SHOWN_FOR = timedelta(days=7)


def count_rejection(project: Project, reason: Message, count: int, unit: str = Rejection.Unit.SPANS) -> None:
    """The reason must quote nothing that was sent, since that is not masked."""
    today = timezone.localdate(timezone=project.config.zone)
    row, _ = project.rejections.get_or_create(day=today, code=reason.code, defaults={"reason": reason, "unit": unit})
    project.rejections.filter(pk=row.pk).update(count=F("count") + count)


def recent_rejections(project: Project) -> QuerySet[Rejection]:
    today = timezone.localdate(timezone=project.config.zone)
    return project.rejections.filter(day__gt=today - SHOWN_FOR).order_by("-day", "code")
