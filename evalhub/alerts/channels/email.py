"""Alerts by e-mail. The mail server's own words are never quoted, because they repeat the address."""

import smtplib
import ssl
from contextlib import suppress
from email.utils import parseaddr

import anyio
from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import AlertChannel
from evalhub.alerts.notices import Failure, Notice
from evalhub.core.messages import Message, message

SUBJECT_LENGTH = 150
SILENCE = 30  # seconds, after which a connection that outlived its deadline is closed


class Email(AlertChannel):
    label = _("E-mail")
    address_help = _("One address. For several people, use a mailing list or add a destination for each.")
    address_is_email = True

    def setup_problem(self) -> Message | None:
        return None if settings.EMAIL_HOST and settings.DEFAULT_FROM_EMAIL else message("mail.unset")

    async def send(self, address: str, secret: str, notice: Notice) -> Failure | None:
        if problem := self.setup_problem():
            return Failure(problem)
        return await anyio.to_thread.run_sync(_send, address, notice, abandon_on_cancel=True)


def _send(address: str, notice: Notice) -> Failure | None:
    subject = Truncator(notice.title).chars(SUBJECT_LENGTH)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    headers = {"Message-ID": f"<{notice.id}@{domain}>", "Auto-Submitted": "auto-generated"}
    connection = get_connection(timeout=SILENCE)
    try:
        connection.open()
        connection.send_messages([EmailMessage(subject, notice.text, to=[address], headers=headers)])
    except OSError as error:
        return _failure(error)
    finally:
        with suppress(OSError):  # an error while closing does not mean that the message was lost
            connection.close()
    return None


def _failure(error: OSError) -> Failure:
    match error:
        case smtplib.SMTPRecipientsRefused():
            [(code, _text)] = error.recipients.values()
            return _by_code(code, message("mail.recipient", code=code))
        case smtplib.SMTPAuthenticationError(smtp_code=code):
            return _by_code(code, message("mail.sign_in", code=code))
        case smtplib.SMTPSenderRefused(smtp_code=code):
            return _by_code(code, message("mail.sender", code=code))
        case smtplib.SMTPResponseException(smtp_code=code):
            return _by_code(code, message("delivery.refused", code=code))
        case smtplib.SMTPNotSupportedError() | ssl.SSLCertVerificationError():
            return Failure(message("mail.insecure"))
    return Failure(message("mail.unreachable"), retryable=True)


def _by_code(code: int, refusal: Message) -> Failure:
    """In SMTP, a 5xx error is permanent and a 4xx error is temporary."""
    return Failure(refusal) if code >= 500 else Failure(message("delivery.out_of_order", code=code), retryable=True)
