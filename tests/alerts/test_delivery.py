import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import translation

from evalhub.alerts import delivery
from evalhub.alerts.destinations import save_destination
from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core import messages
from evalhub.core.messages import UserError
from evalhub.models.alerts import Alert, Delivery
from evalhub.projects.projects import create_project
from tests.receivers import PATHS, TOKEN, Receiver, Reply

pytestmark = pytest.mark.database_engine


def states():
    return list(Delivery.objects.values_list("state", flat=True))


def problem():
    return Delivery.objects.get().problem.code


@pytest.mark.parametrize("service", PATHS)
def test_an_alert_arrives_once_with_its_evidence_and_link(service, destination, alert, receiver, tick):
    destination(service)
    assert alert("通过率下降了。")
    assert alert("通过率下降了。") is None
    tick()
    tick(3600)
    link = "http://evalhub.test/p/refunds/runs/7/"
    assert receiver.shown == [f"EvalHub · refunds: 通过率下降了。\n• It was 90% (n = 50).\n{link}"]
    assert states() == ["sent"]


@pytest.mark.parametrize("service", PATHS)
def test_a_long_alert_arrives(service, destination, alert, tick):
    destination(service)
    alert(evidence=["退款" * 500] * 50)
    tick()
    assert states() == ["sent"]


@pytest.mark.parametrize("service", PATHS)
def test_a_wrong_address_fails_for_good_and_stays_secret(service, destination, alert, receiver, tick, caplog):
    caplog.set_level(logging.DEBUG)
    destination(service, address=receiver.address(service).replace(TOKEN, "mistyped-token"))
    alert()
    tick()
    tick(3600)
    assert (len(receiver.bodies), states()) == (1, ["failed"])
    assert "mistyped-token" not in caplog.text + str(Delivery.objects.get().problem)


@pytest.mark.parametrize(
    ("service", "code"),
    [
        ("feishu", "delivery.bad_signature"),
        ("dingtalk", "delivery.security_settings"),
        ("webhook", "delivery.forbidden"),
    ],
)
def test_a_wrong_secret_is_reported(service, code, destination, alert, tick):
    destination(service, secret="another")
    alert()
    tick()
    assert (states(), problem()) == (["failed"], code)


@pytest.mark.parametrize(
    ("service", "reply", "seconds"),
    [
        ("slack", Reply(429, "rate_limited", {"Retry-After": "120"}), 120),
        ("feishu", Reply(200, {"code": 11232}), 60),
        ("dingtalk", Reply(200, {"errcode": 410100}), 600),
        ("wecom", Reply(200, {"errcode": 45009}), 60),
        ("webhook", Reply(503, headers={"Retry-After": "1800"}), 1800),
    ],
)
def test_a_rate_limit_is_waited_out(service, reply, seconds, destination, alert, receiver, tick):
    destination(service)
    receiver.script = [reply]
    alert()
    tick()
    tick(seconds - 1)
    assert (len(receiver.bodies), states()) == (1, ["waiting"])
    tick(1)
    assert (len(receiver.shown), states()) == (1, ["sent"])


def test_retries_back_off_keep_their_id_and_end(destination, alert, receiver, tick, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_TRIES", 3)
    destination("dingtalk")
    receiver.script = [Reply(200, {"errcode": -1})] * 3
    raised = alert()
    tries = []
    for _ in range(6):
        tick(15)
        tries.append(len(receiver.bodies))
    assert (tries, states()) == ([1, 2, 2, 3, 3, 3], ["failed"])
    delivery.send_again(raised)
    tick(60)
    assert states() == ["sent"]
    assert len({body["msgUuid"] for body in receiver.bodies}) == 1


def test_a_redirect_is_not_followed(destination, alert, receiver, tick):
    destination("webhook")
    receiver.script = [Reply(307, headers={"Location": receiver.address("webhook")})]
    alert()
    tick()
    assert (len(receiver.bodies), problem()) == (1, "delivery.redirected")


def test_a_server_that_is_down_is_tried_again(destination, alert, receiver, tick):
    destination()
    receiver.shutdown()
    receiver.server_close()
    alert()
    tick()
    assert (states(), problem()) == (["waiting"], "delivery.unreachable")


def test_a_dripping_reply_is_cut_off_and_holds_up_no_one(destination, alert, receiver, tick, monkeypatch):
    monkeypatch.setattr("evalhub.alerts.delivery.DEADLINE", 2)
    with Receiver() as dripping:
        dripping.script = [Reply(drips=True)]
        slow = destination("slack", address=dripping.address("slack"))
        destination("wecom")
        alert()
        tick()
        dripping.shutdown()
    assert slow.deliveries.get().problem.code == "delivery.timed_out"
    assert len(receiver.shown) == 1


def test_workers_at_once_send_one_message(transactional_db, destination, alert, receiver):
    def work(_):
        delivery.deliver_due()
        connection.close()

    destination()
    alert()
    with ThreadPoolExecutor(6) as workers:
        list(workers.map(work, range(6)))
    assert len(receiver.shown) == 1


def test_a_message_outlives_a_worker_that_dies(destination, alert, receiver, tick, monkeypatch):
    destination()
    alert()
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "send_all", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tick()
    tick()
    assert not receiver.shown
    tick(120)
    assert len(receiver.shown) == 1


def test_a_bot_that_two_projects_share_is_paced_as_one(destination, alert, receiver, tick):
    destination()
    other = destination(project=create_project("other")).project
    raise_alert(other, Alert.Kind.DRIFT, "run 1", alert().headline)
    tick()
    tick(1)
    assert len(receiver.shown) == 1
    tick()
    assert len(receiver.shown) == 2


def test_a_backlog_goes_as_one_message_with_trouble_first(destination, alert, receiver, tick):
    destination("webhook")
    for n in range(30):
        alert(f"Run {n} finished.", kind=Alert.Kind.FINISHED_RUN)
    alert("The pass rate fell.")
    tick()
    tick()
    [body] = receiver.bodies
    assert body["text"].startswith("EvalHub · refunds: 31 alerts since the last message.\n• The pass rate fell.")
    assert body["alerts"][-1]["evidence"] == ["It was 90% (n = 50)."]
    assert set(states()) == {"sent"}


def test_a_destination_hears_only_its_kinds_and_no_old_news(destination, alert, receiver, tick):
    alert("Old.")
    destination(kinds=["drift"])
    alert("Unwanted.", kind=Alert.Kind.PAUSED_RUN)
    tick()
    assert not receiver.bodies


def test_trouble_that_has_passed_is_not_sent_but_may_return(project, destination, alert, receiver, tick):
    destination()
    alert()
    end_alerts(project.alerts.all())
    tick()
    assert alert()
    tick()
    assert (len(receiver.shown), states()) == (1, ["dropped", "sent"])


def test_the_public_url_makes_the_links(destination, alert, receiver, tick, settings):
    settings.PUBLIC_URL = "https://public.test"
    destination()
    alert()
    tick()
    assert receiver.shown[0].endswith("\nhttps://public.test/p/refunds/runs/7/")


def test_each_destination_reads_its_own_language(destination, alert, receiver, tick, monkeypatch):
    monkeypatch.setattr(messages, "_translate", lambda text: f"{translation.get_language()} {text}")
    destination(language="zh-hans")
    alert()
    tick()
    assert "zh-hans The pass rate fell." in receiver.shown[0]


def test_a_test_that_arrives_ends_the_back_off(destination, alert, receiver, tick, wait):
    slack = destination()
    receiver.script = [Reply(503, headers={"Retry-After": "900"})]
    alert()
    tick()
    slack.refresh_from_db()
    with pytest.raises(UserError, match="few seconds"):
        delivery.send_test(slack)
    wait(seconds=5)
    assert delivery.send_test(slack) is None
    tick()
    assert states() == ["sent"]


def test_a_mended_address_gets_what_waited(destination, alert, receiver, tick):
    slack = destination(address=receiver.address("slack") + "/old")
    receiver.script = [Reply(503, headers={"Retry-After": "900"})]
    alert()
    tick()
    save_destination(slack, name="Team", address=receiver.address("slack"))
    tick()
    assert states() == ["sent"]
