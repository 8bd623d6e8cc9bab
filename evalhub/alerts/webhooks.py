"""What Slack, Feishu, DingTalk, WeCom and a plain webhook are sent, and what their replies mean.

Chat messages are plain text, so that users' words cannot become markup. A reply's own words are never
quoted, because an error page often repeats the address, and the address is a secret.
"""

import base64
import hmac
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

from evalhub.alerts.notices import Failure, Notice
from evalhub.core.messages import Message, message

# WeCom's limit is its own. The others take 20 kB or more, far past what anyone reads in a chat.
WECOM_BYTES = 2048
CHAT_BYTES = 4000

SLACK_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
LOOK_ALIKES = {"<": "＜", "[": "［", "]": "］"}  # for services with mentions and links, but no way to escape them

CODE_FIELDS = {"feishu": "code", "dingtalk": "errcode", "wecom": "errcode"}
RATE_LIMITS = {  # and how many seconds each lasts
    ("feishu", 11232): 60,
    ("dingtalk", 130101): 600,
    ("dingtalk", 410100): 600,
    ("dingtalk", 660026): 600,
    ("wecom", 45009): 60,
}
# For codes with several meanings: Feishu's 9499 is "too many request", and also "Bad Request".
RATE_LIMIT_WORDS = re.compile(rb"too many|too fast|frequency limit|rate limit", re.IGNORECASE)
USUAL_RATE_LIMIT = 60  # seconds
BUSY = -1  # at DingTalk and WeCom


@dataclass(frozen=True)
class Post:
    url: str = field(repr=False)
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


def post_for(service: str, address: str, secret: str, notice: Notice, now: float) -> Post:
    build = {"slack": _slack, "feishu": _feishu, "dingtalk": _dingtalk, "wecom": _wecom, "webhook": _plain}[service]
    return build(address, secret, notice, now)


def read_reply(service: str, status: int, body: bytes, wait: float = 0) -> Failure | None:
    """None if the message arrived. Three of the services report a failure inside HTTP 200."""
    code = _code_in(body, CODE_FIELDS[service]) if service in CODE_FIELDS else None
    if code and ((service, code) in RATE_LIMITS or RATE_LIMIT_WORDS.search(body)):
        lasts = RATE_LIMITS.get((service, code), USUAL_RATE_LIMIT)
        return Failure(message("delivery.rate_limited"), retryable=True, wait=max(wait, lasts))
    if status == 429:
        return Failure(message("delivery.rate_limited"), retryable=True, wait=wait)
    if status == 408 or status >= 500 or code == BUSY:
        return Failure(message("delivery.out_of_order", code=code or status), retryable=True, wait=wait)
    if code:
        return Failure(_meaning(code))
    if not 200 <= status < 300:
        return Failure(_refusal(status))
    confirmed = service == "webhook" or code == 0 or (service == "slack" and body.strip() == b"ok")
    return None if confirmed else Failure(message("delivery.unconfirmed"))


def _slack(address: str, secret: str, notice: Notice, now: float) -> Post:
    text = notice.fitted(CHAT_BYTES, SLACK_ESCAPES)
    return Post(address, _json({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}))


def _feishu(address: str, secret: str, notice: Notice, now: float) -> Post:
    body = {"msg_type": "text", "content": {"text": notice.fitted(CHAT_BYTES, LOOK_ALIKES)}}
    if secret:
        seconds = str(int(now))
        body |= {"timestamp": seconds, "sign": _signature(key=f"{seconds}\n{secret}", message="")}
    return Post(address, _json(body))


def _dingtalk(address: str, secret: str, notice: Notice, now: float) -> Post:
    if secret:
        milliseconds = int(now * 1000)
        signed = urlencode({"timestamp": milliseconds, "sign": _signature(secret, f"{milliseconds}\n{secret}")})
        parts = urlsplit(address)
        address = parts._replace(query=f"{parts.query}&{signed}".lstrip("&")).geturl()
    text = notice.fitted(CHAT_BYTES, {})  # its mentions are a field of their own
    return Post(address, _json({"msgtype": "text", "text": {"content": text}, "msgUuid": notice.id}))


def _wecom(address: str, secret: str, notice: Notice, now: float) -> Post:
    return Post(address, _json({"msgtype": "text", "text": {"content": notice.fitted(WECOM_BYTES, LOOK_ALIKES)}}))


def _plain(address: str, secret: str, notice: Notice, now: float) -> Post:
    body = _json({"project": notice.project, "text": notice.text, "alerts": notice.alerts})
    if not secret:
        return Post(address, body)
    seconds = str(int(now))
    signature = _signature(secret, f"{seconds}.{body.decode()}")
    return Post(address, body, {"X-EvalHub-Timestamp": seconds, "X-EvalHub-Signature": signature})


def _json(data: dict[str, Any]) -> bytes:
    return json.dumps(data, ensure_ascii=False).encode()


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _code_in(body: bytes, name: str) -> int | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return int(str(json.loads(body)[name]))  # DingTalk writes it as a number or as text
    return None


def _meaning(code: int) -> Message:
    match code:
        case 19021:
            return message("delivery.bad_signature", code=code)
        case 19022:
            return message("delivery.ip_not_allowed", code=code)
        case 19024:
            return message("delivery.keyword_missing", code=code)
        case 310000:
            return message("delivery.security_settings", code=code)
        case 300005 | 400013 | 400101 | 400102 | 400106 | 93000:
            return message("delivery.gone", code=code)
    return message("delivery.refused", code=code)


def _refusal(status: int) -> Message:
    if 300 <= status < 400:
        return message("delivery.redirected", code=status)
    if status in {401, 403}:
        return message("delivery.forbidden", code=status)
    return message("delivery.gone", code=status) if status in {404, 410} else message("delivery.refused", code=status)
