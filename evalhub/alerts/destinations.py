"""Adding and changing the places where alerts go."""

from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from evalhub.common.names import clean_name
from evalhub.core.messages import UserError
from evalhub.models.alerts import Delivery, Destination


def save_destination(destination: Destination, *, name: str, address: str, secret: str = "", **chosen: Any) -> None:
    """An empty address keeps the stored one. A new address is another bot, so the old secret is removed."""
    changes = {"name": clean_name(name, limit=100), **chosen}
    if address or secret:
        changes |= {"address": address or destination.address, "secret": secret}
        changes |= {"problem": None, "sent_at": None, "retry_at": timezone.now()}
    for field, value in changes.items():
        setattr(destination, field, value)
    try:
        with transaction.atomic():
            destination.save(update_fields=changes if destination.pk else None)  # a worker may hold its lease
    except IntegrityError:
        raise UserError("destination.name_taken", name=destination.name) from None
    waiting = destination.deliveries.filter(state=Delivery.State.WAITING)
    waiting.exclude(alert__kind__in=destination.kinds).update(state=Delivery.State.DROPPED)
