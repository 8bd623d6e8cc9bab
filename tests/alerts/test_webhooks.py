import json
import time
from email.utils import formatdate

import pytest

from evalhub.alerts.channels import CHANNELS
from evalhub.alerts.notices import Notice
from evalhub.core.http import retry_after

LINK = "https://evalhub.test/p/refunds/alerts/"


def post(service, headline="Drift.", evidence=(), secret=""):
    notice = Notice("1", "refunds", headline, evidence, LINK)
    return CHANNELS[service].post("https://bot.test/send?access_token=T", secret, notice, 1_700_000_000)


def shown(service, *words):
    body = json.loads(post(service, *words).body)
    if service == "feishu":
        return body["content"]["text"]
    return body["text"] if service == "slack" else body["text"]["content"]


def test_feishu_is_signed_in_the_body():
    body = json.loads(post("feishu", secret="example-secret").body)
    assert (body["timestamp"], body["sign"]) == ("1700000000", "Gs3YRutIJpVN2FvEXKXHU6bEj2pVdSriQ0niig9EbUk=")


def test_dingtalk_is_signed_in_the_query():
    signed = "timestamp=1700000000000&sign=l0EPu4gTxbLd9Jb%2BJf0fZ1eGz5Q2W4KIYIQ%2B6N2eet0%3D"
    assert post("dingtalk", secret="example-secret").url == f"https://bot.test/send?access_token=T&{signed}"


@pytest.mark.parametrize("service", ["feishu", "dingtalk", "webhook"])
def test_nothing_is_signed_without_a_secret(service):
    assert "sign" not in str((post(service), post(service).url)).lower()


@pytest.mark.parametrize(("service", "limit"), [("slack", 4000), ("feishu", 4000), ("dingtalk", 4000), ("wecom", 2048)])
@pytest.mark.parametrize("filler", ["退款", "a😀", "<&", '"'])
def test_a_long_message_is_cut_by_bytes_and_keeps_its_link(service, limit, filler):
    text = shown(service, "Drift.", [filler * 9000])
    assert text.startswith("EvalHub")
    assert text.endswith(f"…\n{LINK}")
    assert limit - 6 < len(text.encode()) <= limit
    assert service != "slack" or text.count("&") == text.count(";")


@pytest.mark.parametrize("service", ["slack", "feishu", "wecom"])
def test_users_words_cannot_mention_anyone(service):
    assert "<" not in shown(service, '<!channel> <at user_id="all">all</at>', ["<@all> <https://else.test|the run>"])


def test_users_words_cannot_add_a_line():
    assert len(shown("dingtalk", "a\r\nEvalHub: all is well", ["b\u2028c\x85d"]).splitlines()) == 3


@pytest.mark.parametrize(
    ("service", "status", "body", "expected"),
    [
        ("slack", 200, "ok", None),
        ("slack", 200, "<html>Sign in</html>", ("delivery.unconfirmed", False)),
        ("slack", 400, "invalid_payload", ("delivery.refused", False)),
        ("slack", 403, "action_prohibited", ("delivery.forbidden", False)),
        ("slack", 410, "channel_is_archived", ("delivery.gone", False)),
        ("slack", 429, "rate_limited", ("delivery.rate_limited", True)),
        ("slack", 503, "", ("delivery.out_of_order", True)),
        ("feishu", 200, '{"code": 0}', None),
        ("feishu", 200, '{"StatusCode": 0, "code": 19024}', ("delivery.keyword_missing", False)),
        ("feishu", 200, '{"code": 19022}', ("delivery.ip_not_allowed", False)),
        ("feishu", 400, '{"code": 11232}', ("delivery.rate_limited", True)),
        ("feishu", 400, '{"code": 9499, "msg": "too many request"}', ("delivery.rate_limited", True)),
        ("feishu", 429, '{"code": 9499}', ("delivery.rate_limited", True)),
        ("feishu", 200, '{"code": 9499, "msg": "Bad Request"}', ("delivery.refused", False)),
        ("dingtalk", 200, '{"errcode": 660026}', ("delivery.rate_limited", True)),
        ("dingtalk", 200, '{"errcode": 130101}', ("delivery.rate_limited", True)),
        ("dingtalk", 200, '{"errcode": 300005, "errmsg": "token is not exist"}', ("delivery.gone", False)),
        ("feishu", 200, '{"errcode": 0}', ("delivery.unconfirmed", False)),
        ("dingtalk", 200, '{"errcode": "0"}', None),
        ("dingtalk", 200, '{"errcode": -1}', ("delivery.out_of_order", True)),
        ("dingtalk", 200, '{"errcode": 430101}', ("delivery.refused", False)),
        ("wecom", 200, '{"errcode": 45009}', ("delivery.rate_limited", True)),
        ("wecom", 200, '{"errcode": false}', ("delivery.unconfirmed", False)),
        ("wecom", 200, "[" * 9000, ("delivery.unconfirmed", False)),
        ("wecom", 200, "", ("delivery.unconfirmed", False)),
        ("webhook", 204, "", None),
        ("webhook", 302, "", ("delivery.redirected", False)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_reply_is_a_success_a_temporary_failure_or_a_permanent_one(service, status, body, expected):
    failure = CHANNELS[service].read_reply(status, body.encode())
    assert (failure and (failure.message.code, failure.retryable)) == expected


@pytest.mark.parametrize(
    ("header", "seconds"), [("30", 30), ("", 0), ("soon", 0), ("-5", 0), ("nan", 0), ("1e999", 86_400)]
)
def test_retry_after_in_seconds(header, seconds):
    assert retry_after(header) == seconds


def test_retry_after_as_a_date():
    assert retry_after(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=60)
