"""An alert is raised once, and stays open until its problem ends or a lead dismisses it."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.core.messages import Message
from evalhub.models import Project
from evalhub.models.alerts import Alert, Delivery


@transaction.atomic
def raise_alert(
    project: Project, kind: str, subject: str, headline: Message, evidence: Sequence[Message] = (), path: str = ""
) -> Alert | None:
    """Returns None if the subject already has an alert. A destination that is added later does not get it."""
    content = {"headline": headline, "evidence": list(evidence), "path": path}
    alert, is_new = project.alerts.get_or_create(
        kind=Alert.Kind(kind), subject=subject, ended_at=None, defaults=content
    )
    if not is_new:
        return None
    listeners = [destination for destination in project.destinations.all() if kind in destination.kinds]
    Delivery.objects.bulk_create(Delivery(alert=alert, destination=destination) for destination in listeners)
    return alert


def open_alerts(project: Project) -> QuerySet[Alert]:
    return project.alerts.open()


def end_alerts(alerts: QuerySet[Alert]) -> None:
    alerts.filter(ended_at=None).update(ended_at=timezone.now())


def dismiss_alert(alert: Alert) -> None:
    alert.dismissed_at = alert.dismissed_at or timezone.now()
    alert.save(update_fields=["dismissed_at"])
