"""What alert channels share.

Chat messages are plain text, so that users' words cannot become markup. A reply's text is never quoted, because an
error page often repeats the address, and the address is a secret.
"""

import base64
import hmac
import json
import re
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import httpx2

from evalhub.alerts.notices import Failure, Notice
from evalhub.core.http import retry_after
from evalhub.core.messages import Message, message

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_REPLY_BYTES = 16_384
HEADERS = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "EvalHub", "Accept-Encoding": "identity"}
CHAT_BYTES = 4000  # most services take 20 kB or more, far more than anyone reads in a chat
LOOK_ALIKES = {"<": "＜", "[": "［", "]": "］"}  # for services with mentions and links, but no way to escape them
# For codes with several meanings: Feishu's 9499 is "too many request", and also "Bad Request".
RATE_LIMIT_WORDS = re.compile(rb"too many|too fast|frequency limit|rate limit", re.IGNORECASE)
USUAL_RATE_LIMIT = 60  # seconds
BUSY = -1  # at DingTalk and WeCom


class AlertChannel(ABC):
    label: ClassVar["StrOrPromise"]
    address_help: ClassVar["StrOrPromise"]
    address_is_email = False  # otherwise it is a URL
    signs = False  # a destination may have a signing secret

    @abstractmethod
    async def send(self, address: str, secret: str, notice: Notice) -> Failure | None:
        """None if the message arrived."""

    def setup_problem(self) -> Message | None:
        """What this server lacks to use the channel."""
        return None


@dataclass(frozen=True)
class Post:
    url: str = field(repr=False)
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


class HttpChannel(AlertChannel):
    reads_body = True

    @abstractmethod
    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post: ...

    def is_confirmed(self, body: bytes) -> bool:
        """Whether a 2xx reply is the one that this service gives."""
        return True

    async def send(self, address: str, secret: str, notice: Notice) -> Failure | None:
        post = self.post(address, secret, notice, time.time())
        async with (
            httpx2.AsyncClient(headers=HEADERS, timeout=None, follow_redirects=False) as client,
            client.stream("POST", post.url, content=post.body, headers=post.headers) as response,
        ):
            body = await anext(response.aiter_raw(MAX_REPLY_BYTES), b"") if self.reads_body else b""
            return self.read_reply(response.status_code, body, retry_after(response.headers.get("retry-after", "")))

    def read_reply(self, status: int, body: bytes, wait: float = 0) -> Failure | None:
        if 200 <= status < 300:
            return None if self.is_confirmed(body) else Failure(message("delivery.unconfirmed"))
        if status == 429:
            return Failure(message("delivery.rate_limited"), retryable=True, wait=wait)
        if status == 408 or status >= 500:
            return Failure(message("delivery.out_of_order", code=status), retryable=True, wait=wait)
        if 300 <= status < 400:
            return Failure(message("delivery.redirected", code=status))
        if status in {401, 403}:
            return Failure(message("delivery.forbidden", code=status))
        return Failure(message("delivery.gone" if status in {404, 410} else "delivery.refused", code=status))


class BotChannel(HttpChannel):
    """A service that puts an error code in its JSON reply, even with HTTP 200."""

    code_field = "errcode"
    rate_limits: ClassVar[dict[int, int]] = {}  # how many seconds each lasts
    errors: ClassVar[dict[int, str]] = {}  # the message code for each

    def is_confirmed(self, body: bytes) -> bool:
        return self._code(body) == 0

    def read_reply(self, status: int, body: bytes, wait: float = 0) -> Failure | None:
        if not (code := self._code(body)):
            return super().read_reply(status, body, wait)
        if code in self.rate_limits or RATE_LIMIT_WORDS.search(body):
            wait = max(wait, self.rate_limits.get(code, USUAL_RATE_LIMIT))
            return Failure(message("delivery.rate_limited"), retryable=True, wait=wait)
        if status == 429:
            return super().read_reply(status, body, wait)
        if status == 408 or status >= 500 or code == BUSY:
            return Failure(message("delivery.out_of_order", code=code), retryable=True, wait=wait)
        return Failure(message(self.errors.get(code, "delivery.refused"), code=code))

    def _code(self, body: bytes) -> int | None:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return int(str(json.loads(body)[self.code_field]))  # DingTalk writes it as a number or as text
        return None


def as_json(data: dict[str, Any]) -> bytes:
    return json.dumps(data, ensure_ascii=False).encode()


def signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
