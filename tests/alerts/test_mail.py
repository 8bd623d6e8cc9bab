import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from evalhub.models.alerts import Delivery

ADDRESS = "team@example.test"


class Mailbox:
    def __init__(self):
        self.mails, self.refusals = [], []

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.refusals:
            return self.refusals.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def mailbox(settings, destination):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, server_hostname="mail.test", auth_require_tls=False)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", str(port), False
    settings.DEFAULT_FROM_EMAIL = "evalhub@example.test"
    destination("email", address=ADDRESS)
    server.start()
    yield server.handler
    server.stop()


def outcome():
    delivery = Delivery.objects.get()
    assert ADDRESS not in str(delivery.problem)
    return delivery.state, delivery.problem and delivery.problem.code


def test_an_alert_arrives_as_plain_text_and_adds_no_header(mailbox, alert, tick):
    alert("通过率下降\r\nBcc: else@example.test")
    tick()
    tick(3600)
    [(recipients, mail)] = mailbox.mails
    assert recipients == [ADDRESS]
    assert mail["Subject"].strip() == "EvalHub · refunds: 通过率下降 Bcc: else@example.test"
    assert mail.get_content().splitlines()[1:] == ["• It was 90% (n = 50).", "http://evalhub.test/p/refunds/runs/7/"]


def test_a_greylisted_mail_goes_later(mailbox, alert, tick):
    mailbox.refusals = [f"451 {ADDRESS}: try again later"]
    alert()
    tick()
    assert outcome() == ("waiting", "delivery.out_of_order")
    tick(15)
    assert (outcome(), len(mailbox.mails)) == (("sent", None), 1)


def test_an_unknown_recipient_fails_for_good(mailbox, alert, tick):
    mailbox.refusals = [f"550 {ADDRESS}: no such user"]
    alert()
    tick()
    assert outcome() == ("failed", "mail.recipient")


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"EMAIL_HOST": ""}, "mail.unset"),
        ({"EMAIL_USE_TLS": True}, "mail.insecure"),
        ({"EMAIL_HOST_USER": "evalhub", "EMAIL_HOST_PASSWORD": "wrong"}, "mail.sign_in"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_sent(changes, code, mailbox, alert, tick, settings):
    for name, value in changes.items():
        setattr(settings, name, value)
    alert()
    tick()
    assert (outcome(), mailbox.mails) == (("failed", code), [])


def test_a_silent_mail_server_is_not_waited_for(mailbox, alert, tick, settings, monkeypatch):
    monkeypatch.setattr("evalhub.alerts.delivery.DEADLINE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT = silent.getsockname()[1]
        alert()
        tick()
    assert outcome() == ("waiting", "delivery.timed_out")
