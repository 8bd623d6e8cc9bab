"""What a failed call means: a message that says how to fix it, followed by the endpoint's own words."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from evalhub.core.config.channels import Channel, is_azure_deployment
from evalhub.core.http import retry_after
from evalhub.core.messages import Message, message
from evalhub.core.values import storable

LONGEST_WAIT = 300  # seconds; an endpoint that asks for more pauses the run
LONGEST_QUOTE = 300  # characters
# With the back-off between them, these outlast a limit that is counted by the minute.
RATE_LIMIT_RETRIES = 7

# Where endpoints and gateways put an error's text, and its name.
TEXT_KEYS = ("error", "errors", "base_resp", "message", "msg", "status_msg", "detail", "metadata", "raw")
NAME_KEYS = ("code", "type")

SPENT = re.compile(
    r"insufficient[_ ](user_)?(quota|balance|credits)|balance is insufficient|credit balance|arrearage|余额不足"
    r"|budget_exceeded|exceeded.?budget|budget has been exceeded|api usage limits|key limit exceeded|额度(不足|已用尽)"
    r"|exceeded_current_quota|billing_hard_limit|free allocated quota|freetieronly"
)
# DashScope's limit on tokens a minute and OpenRouter's on calls in flight, which are worded like a spent budget.
THROTTLED = re.compile(r"#token-limit|(?<!free )allocated quota exceeded|in-flight")
FILTERED = re.compile(r"content[_ ](filter|policy|management|exists risk)|data_?inspection_?failed|flagged|敏感内容")
TOO_LONG = re.compile(r"context.(length|window|size)|too (long|large)|input length|\d tokens")
UNKNOWN_MODEL = re.compile("not[_ ]found|not exist")
# Gemini's, in the body. A gateway may have escaped its quotes.
RETRY_DELAY = re.compile(r'(?:retryDelay[\\":\s]+|retry in )(\d+(?:\.\d+)?)s')
DAILY_QUOTA = re.compile(r'quotaId[\\":\s]+\w*PerDay')


@dataclass(frozen=True)
class JudgeError:
    message: Message
    retries: int | None = None  # None leaves it to the settings
    fatal: bool = False  # every other call would end the same way
    of_channel: bool = False  # not caused by this answer; several in a row count as fatal
    rate_limit: bool = False
    bad_request: bool = False  # perhaps for a parameter that the endpoint does not take
    wait: float = 0


def of_response(response: httpx2.Response, channel: Channel, model: str) -> JudgeError:
    """For a response that holds no completion. A gateway may have sent its upstream's error with status 200."""
    body = channel.redacted(response.text)
    try:
        error = storable(json.loads(body))
    except (ValueError, RecursionError):
        error = "" if body.lstrip().startswith("<") else storable(body)  # a page of HTML is no explanation
    words, names = error if isinstance(error, str) else " ".join(_values(error, TEXT_KEYS)), _values(error, NAME_KEYS)
    status = response.status_code
    if response.is_success:
        if isinstance(error, str) or not (words or any(layer.get("error") for layer in _layers(error))):
            return JudgeError(wrong_path(channel) or message("judge.no_choices"))
        status = next((int(name) for name in names if re.fullmatch(r"[45]\d\d", name)), 502)

    wait = max(map(retry_after, [response.headers.get("retry-after", ""), *RETRY_DELAY.findall(body)]))
    if status == 429 and DAILY_QUOTA.search(body):  # its delay is of seconds all the same
        fault: JudgeError | None = JudgeError(message("channel.daily_quota_spent"), retries=0, fatal=True)
    else:
        fault = _known(status, " ".join([words, *names]).casefold(), wait, channel, model)
    if fault:
        return replace(fault, message=quoting(fault.message, words))

    detail = _shortened(words or " ".join(names)) or response.reason_phrase
    if response.is_success:
        cause = message("channel.error_in_reply", detail=detail)
    else:
        cause = message("channel.status", status=status, detail=detail)
    return JudgeError(
        cause,
        retries=None if status in {408, 409} or status >= 500 else 0,
        of_channel=status in {403, 404, 405, 407} or response.is_redirect,
        bad_request=status in {400, 422},
        wait=wait,
    )


def of_connection(channel: Channel) -> JudgeError:
    address = urlsplit(channel.base_url)
    proxied = getproxies().keys() & {address.scheme, "all"} and not proxy_bypass(address.hostname or "")
    cause = message("channel.dead_proxy") if proxied else message("channel.unreachable", variable=channel.url_variable)
    return JudgeError(cause, of_channel=True)


def wrong_path(channel: Channel) -> Message | None:
    address = urlsplit(channel.base_url)
    if is_azure_deployment(channel.base_url) or (address.hostname or "").endswith(".azure.com"):
        is_whole = "api-version=" in address.query or address.path.endswith("/openai/v1")
        return None if is_whole else message("channel.azure_path", variable=channel.url_variable)
    if address.path.endswith(("/v1/v1", "/chat/completions")):
        return message("channel.path_too_long", variable=channel.url_variable)
    return None if "/v" in address.path else message("channel.path_lacks_v1", variable=channel.url_variable)


def quoting(problem: Message, words: str) -> Message:
    return message("channel.quoted", problem=problem, words=_shortened(words)) if words.strip() else problem


def _known(status: int, said: str, wait: float, channel: Channel, model: str) -> JudgeError | None:
    """The failures that have a remedy of their own."""
    if wait > LONGEST_WAIT:
        return JudgeError(message("channel.long_wait", minutes=round(wait / 60)), retries=0, fatal=True)
    is_spent = status == 402 or SPENT.search(said)
    if status in {402, 429} and (wait or THROTTLED.search(said) or not is_spent):
        if "request too large" in said:  # for a whole minute's tokens, so no wait is long enough
            return JudgeError(message("judge.too_long"), retries=0)
        return JudgeError(
            message("channel.rate_limited"), RATE_LIMIT_RETRIES, of_channel=True, rate_limit=True, wait=wait
        )
    if is_spent:  # a 429 is confirmed first, since a gateway may have reworded a rate limit
        return JudgeError(message("channel.quota_spent"), retries=1 if status == 429 else 0, fatal=True)
    if status == 401 or (status == 400 and "api key not valid" in said):  # as Gemini says it
        code = "channel.wrong_key" if channel.api_key else "channel.no_key"
        return JudgeError(message(code, variable=channel.key_variable), retries=0, fatal=True)
    if status in {400, 404} and "model" in said and UNKNOWN_MODEL.search(said):
        return JudgeError(message("channel.unknown_model", model=model), retries=0, of_channel=True)
    if status in {404, 405} and (advice := wrong_path(channel)):
        return JudgeError(advice, retries=0, of_channel=True)
    if status in {400, 403, 422, 451} and FILTERED.search(said):
        return JudgeError(message("judge.filtered"), retries=0)
    if status == 413 or (status in {400, 422} and TOO_LONG.search(said)):
        return JudgeError(message("judge.too_long"), retries=0)
    return None


def _layers(error: Any, depth: int = 6) -> Iterator[dict[str, Any]]:
    """The objects in an error, however it is wrapped."""
    if isinstance(error, dict):
        yield error
        error = [error.get(key) for key in (*TEXT_KEYS, "choices")]
    if isinstance(error, list) and depth:
        for part in error:
            yield from _layers(part, depth - 1)


def _values(error: Any, keys: tuple[str, ...]) -> list[str]:
    return [str(value) for layer in _layers(error) for key in keys if isinstance(value := layer.get(key), str | int)]


def _shortened(words: str) -> str:
    return " ".join(words.split())[:LONGEST_QUOTE]
