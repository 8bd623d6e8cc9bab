"""Sending messages to their services. This module does not use the database."""

import asyncio
import logging
import time
from collections.abc import Sequence

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal

from evalhub.alerts.mail import send_mail
from evalhub.alerts.notices import Failure, Notice
from evalhub.alerts.webhooks import post_for, read_reply
from evalhub.core.http import retry_after
from evalhub.core.messages import message
from evalhub.models.alerts import Destination

DEADLINE = 10.0  # seconds for a whole request, because a socket timeout does not stop a very slow reply
MAX_REPLY_BYTES = 16_384
HEADERS = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "EvalHub", "Accept-Encoding": "identity"}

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
            if destination.service == Destination.Service.EMAIL:
                return await anyio.to_thread.run_sync(send_mail, destination.address, notice, abandon_on_cancel=True)
            return await _post(destination, notice)
    except TimeoutError:
        return Failure(message("delivery.timed_out", seconds=DEADLINE), retryable=True)
    except httpx2.TransportError:
        return Failure(message("delivery.unreachable"), retryable=True)
    except Exception as error:
        # Only its type: an error's own text may hold the address.
        logger.error("Sending to destination %s raised %s.", destination.pk, type(error).__name__)
        return Failure(message("delivery.crashed", error=type(error).__name__))


async def _post(destination: Destination, notice: Notice) -> Failure | None:
    post = post_for(destination.service, destination.address, destination.secret, notice, time.time())
    async with (
        httpx2.AsyncClient(headers=HEADERS, timeout=None, follow_redirects=False) as client,
        client.stream("POST", post.url, content=post.body, headers=post.headers) as response,
    ):
        # A plain webhook's status is enough. Waiting for its body could turn a success into a retry.
        body = b"" if destination.service == Destination.Service.WEBHOOK else await _start_of(response)
        wait = retry_after(response.headers.get("retry-after", ""))
        return read_reply(destination.service, response.status_code, body, wait)


async def _start_of(response: httpx2.Response) -> bytes:
    return await anext(response.aiter_raw(MAX_REPLY_BYTES), b"")
