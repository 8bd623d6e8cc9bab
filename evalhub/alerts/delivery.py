"""Getting each alert to its destinations: at least once, in order, and at a pace that every service allows.

A worker leases a destination, sends one message and records the outcome. If it dies in between, the lease
lapses and the message goes again.
"""

import asyncio
import logging
from collections.abc import Sequence
from datetime import timedelta

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from evalhub.alerts.channels import CHANNELS
from evalhub.alerts.notices import Failure, Notice
from evalhub.alerts.wording import notice_of, sample_notice
from evalhub.core.messages import UserError, message
from evalhub.models.alerts import Alert, Delivery, Destination

LEASE = timedelta(minutes=2)
PAUSE = timedelta(seconds=4)  # 15 messages a minute, where DingTalk and WeCom allow 20
FIRST_BACKOFF, LONGEST_BACKOFF = 15, 900  # seconds
MAX_TRIES = 100  # about a day
SENT_SINGLY = 3  # a longer backlog goes as one message
LARGEST_BUNDLE = 200
DESTINATIONS_AT_ONCE = 20
DEADLINE = 10.0  # seconds for a whole request, because a socket timeout does not stop a very slow reply

logger = logging.getLogger(__name__)


def deliver_due() -> None:
    now = timezone.now()
    due = Destination.objects.filter(pk__in=_waiting().values("destination"), retry_at__lte=now, busy_until__lte=now)
    batches = [
        (destination, deliveries)
        for destination in due.select_related("project").order_by("retry_at")[:DESTINATIONS_AT_ONCE]
        if _lease(destination) and (deliveries := _next_deliveries(destination))
    ]
    if batches:
        failures = send_all([(destination, notice_of(destination, deliveries)) for destination, deliveries in batches])
        for (destination, deliveries), failure in zip(batches, failures, strict=True):
            _record(destination, deliveries, failure)


def send_test(destination: Destination) -> Failure | None:
    """If the test message arrives, the destination's waiting alerts are retried at once."""
    if not _lease(destination):
        raise UserError("destination.busy", name=destination.name)
    [failure] = send_all([(destination, sample_notice(destination))])
    _record(destination, [], failure)
    return failure


def send_again(alert: Alert) -> None:
    alert.deliveries.filter(state=Delivery.State.FAILED).update(state=Delivery.State.WAITING, tries=0)


def _waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.WAITING)


@transaction.atomic
def _lease(destination: Destination) -> bool:
    """The same bot may serve several projects, and its rate limit covers them all."""
    now = timezone.now()
    sharing = list(Destination.objects.select_for_update().filter(address=destination.address).order_by("pk"))
    current = next((each for each in sharing if each == destination), None)
    if current is None or current.retry_at != destination.retry_at or any(each.busy_until > now for each in sharing):
        return False
    return bool(Destination.objects.filter(pk=destination.pk).update(busy_until=now + LEASE))


def _next_deliveries(destination: Destination) -> list[Delivery]:
    waiting = _waiting().filter(destination=destination)
    waiting.exclude(alert__in=destination.project.alerts.active()).update(state=Delivery.State.DROPPED)
    deliveries = list(waiting.select_related("alert")[:LARGEST_BUNDLE])
    if not deliveries:
        Destination.objects.filter(pk=destination.pk).update(busy_until=timezone.now())
    return deliveries if len(deliveries) > SENT_SINGLY else deliveries[:1]


@transaction.atomic
def _record(destination: Destination, deliveries: Sequence[Delivery], failure: Failure | None) -> None:
    now = timezone.now()
    stored = Destination.objects.filter(pk=destination.pk)
    tried = Delivery.objects.filter(pk__in=[delivery.pk for delivery in deliveries])
    if failure is None:
        stored.update(problem=None, sent_at=now, retry_at=now, busy_until=now + PAUSE)
        tried.update(state=Delivery.State.SENT, problem=None, tries=F("tries") + 1)
        return
    tries = max((delivery.tries for delivery in deliveries), default=0)
    backoff = min(FIRST_BACKOFF * 2**tries, LONGEST_BACKOFF) if failure.retryable else 0
    retry_at = max(now + timedelta(seconds=max(backoff, failure.wait)), destination.retry_at)
    stored.update(problem=failure.message, retry_at=retry_at, busy_until=now + PAUSE)
    tried.update(problem=failure.message, tries=F("tries") + 1)
    hopeless = tried.filter(tries__gte=MAX_TRIES) if failure.retryable else tried
    hopeless.update(state=Delivery.State.FAILED)


def send_all(notices: Sequence[tuple[Destination, Notice]]) -> list[Failure | None]:
    """Sends in parallel, so that a slow destination does not delay the others."""

    async def together() -> list[Failure | None]:
        return await asyncio.gather(*(_send(destination, notice) for destination, notice in notices))

    with start_blocking_portal() as portal:
        return portal.call(together)


async def _send(destination: Destination, notice: Notice) -> Failure | None:
    try:
        with anyio.fail_after(DEADLINE):
            return await CHANNELS[destination.service].send(destination.address, destination.secret, notice)
    except TimeoutError:
        return Failure(message("delivery.timed_out", seconds=DEADLINE), retryable=True)
    except httpx2.TransportError:
        return Failure(message("delivery.unreachable"), retryable=True)
    except Exception as error:
        # Only its type: an error's own text may hold the address.
        logger.error("Sending to destination %s raised %s.", destination.pk, type(error).__name__)
        return Failure(message("delivery.crashed", error=type(error).__name__))
