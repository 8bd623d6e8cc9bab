from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import CHAT_BYTES, HttpChannel, Post, as_json
from evalhub.alerts.notices import Notice

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Slack(HttpChannel):
    label = _("Slack")
    address_help = _("The URL of a Slack app’s incoming webhook.")

    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post:
        text = notice.fitted(CHAT_BYTES, ESCAPES)
        return Post(address, as_json({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}))

    def is_confirmed(self, body: bytes) -> bool:
        return body.strip() == b"ok"
