"""The text of an alert for a destination: in its language, with absolute links."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import translation

from evalhub.alerts.notices import Notice
from evalhub.core.messages import message
from evalhub.models.alerts import Alert, Delivery, Destination


def notice_of(destination: Destination, deliveries: Sequence[Delivery]) -> Notice:
    """One alert with its evidence, or the headlines of several, with those that need a person first."""
    first = deliveries[0]
    if len(deliveries) == 1:
        headline, evidence, path = first.alert.headline, first.alert.evidence, first.alert.path
    else:
        alerts = sorted((delivery.alert for delivery in deliveries), key=lambda alert: alert.kind in Alert.NEWS)
        headline, evidence, path = message("alert.several", n=len(alerts)), [alert.headline for alert in alerts], ""
    with translation.override(destination.language):
        return Notice(
            # A service drops a repeated id, so a retry that has gained an alert must have a new one.
            id=uuid.uuid5(first.key, str([delivery.pk for delivery in deliveries])).hex,
            project=destination.project.name,
            headline=str(headline),
            evidence=[str(line) for line in evidence],
            link=_link(destination, path),
            alerts=[_as_data(destination, delivery) for delivery in deliveries],
        )


def sample_notice(destination: Destination) -> Notice:
    with translation.override(destination.language):
        return Notice(
            uuid.uuid4().hex, destination.project.name, str(message("alert.test")), [], _link(destination, "")
        )


def _as_data(destination: Destination, delivery: Delivery) -> dict[str, Any]:
    alert = delivery.alert
    return {
        "id": delivery.key.hex,
        "kind": alert.kind,
        "headline": str(alert.headline),
        "evidence": [str(line) for line in alert.evidence],
        "url": _link(destination, alert.path),
        "created_at": alert.created_at.isoformat(),
    }


def _link(destination: Destination, path: str) -> str:
    return (settings.PUBLIC_URL or destination.site_url) + (path or reverse("alerts", args=[destination.project.slug]))
