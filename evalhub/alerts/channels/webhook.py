from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import HttpChannel, Post, as_json, signature
from evalhub.alerts.notices import Notice


class Webhook(HttpChannel):
    label = _("Webhook")
    address_help = _("Any URL that takes a JSON POST and answers with a status of 2xx.")
    signs = True
    reads_body = False  # the status is enough, and waiting for the body could turn a success into a retry

    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post:
        body = as_json({"project": notice.project, "text": notice.text, "alerts": notice.alerts})
        if not secret:
            return Post(address, body)
        seconds = str(int(now))
        signed = signature(secret, f"{seconds}.{body.decode()}")
        return Post(address, body, {"X-EvalHub-Timestamp": seconds, "X-EvalHub-Signature": signed})
