"""What a failed call means, in words that say how to mend it."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from evalhub.formats.base import storable
from evalhub.formats.messages import Message, say
from evalhub.formats.retry_after import retry_after
from evalhub.services.judges.channels import Channel

LONGEST_WAIT = 300  # seconds; an endpoint that asks for more pauses the run
SPENT = (
    *("insufficient_quota", "insufficient_user_quota", "insufficient balance", "credit balance", "arrearage"),
    *("budget_exceeded", "budget has been exceeded"),
)


@dataclass(frozen=True)
class Fault:
    message: Message
    retry: bool = True
    fatal: bool = False  # every other call would end the same way
    of_channel: bool = False  # not this answer's doing: a few in a row are as good as fatal
    rate_limit: bool = False
    wait: float = 0


def of_response(response: httpx2.Response, channel: Channel, model: str) -> Fault:
    status, body = response.status_code, response.text.casefold()
    if status == 401 and not channel.api_key:
        return Fault(say("channel.no_key", variable=channel.key_variable), retry=False, fatal=True)
    if status == 401 or (status == 400 and "api key not valid" in body):  # as Gemini says it
        return Fault(say("channel.wrong_key", variable=channel.key_variable), retry=False, fatal=True)
    if status == 402 or (status in {400, 403, 429} and any(sign in body for sign in SPENT)):
        return Fault(say("channel.quota_spent"), retry=False, fatal=True)
    if status in {400, 404} and "model" in body and any(s in body for s in ("not found", "not_found", "not exist")):
        return Fault(say("channel.unknown_model", model=model), retry=False, of_channel=True)

    wait = retry_after(response.headers.get("retry-after", ""))
    if wait > LONGEST_WAIT:
        return Fault(say("channel.long_wait", minutes=round(wait / 60)), retry=False, fatal=True)
    if status == 429:
        return Fault(say("channel.rate_limited"), of_channel=True, rate_limit=True, wait=wait)
    message = say("channel.status", status=status, detail=channel.redacted(_detail(response))[:300])
    if status in {404, 405}:
        return Fault(wrong_path(channel) or message, retry=False, of_channel=True)
    return Fault(message, retry=status in {408, 409} or status >= 500, of_channel=status in {403, 407}, wait=wait)


def of_connection(channel: Channel) -> Fault:
    address = urlsplit(channel.base_url)
    proxied = getproxies().keys() & {address.scheme, "all"} and not proxy_bypass(address.hostname or "")
    message = say("channel.dead_proxy") if proxied else say("channel.unreachable", variable=channel.url_variable)
    return Fault(message, of_channel=True)


def wrong_path(channel: Channel) -> Message | None:
    path = urlsplit(channel.base_url).path
    if path.endswith(("/v1/v1", "/chat/completions")):
        return say("channel.path_too_long", variable=channel.url_variable)
    return None if "/v" in path else say("channel.path_lacks_v1", variable=channel.url_variable)


def _detail(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        body = response.json()
        return str(storable((body[0] if isinstance(body, list) else body)["error"]["message"]))
    return response.reason_phrase
