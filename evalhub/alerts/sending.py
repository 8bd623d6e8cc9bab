"""Sending messages to their services. This module does not use the database."""

import asyncio
import logging
from collections.abc import Sequence

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal

from evalhub.alerts.channels import CHANNELS
from evalhub.alerts.notices import Failure, Notice
from evalhub.core.messages import message
from evalhub.models.alerts import Destination

DEADLINE = 10.0  # seconds for a whole request, because a socket timeout does not stop a very slow reply

logger = logging.getLogger(__name__)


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
