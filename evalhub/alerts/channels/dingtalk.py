from urllib.parse import urlencode, urlsplit

from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import CHAT_BYTES, BotChannel, Post, as_json, signature
from evalhub.alerts.notices import Notice


class DingTalk(BotChannel):
    label = _("DingTalk")
    address_help = _("The webhook URL of a group’s custom robot. If it needs a keyword, use EvalHub.")
    signs = True
    rate_limits = {130101: 600, 410100: 600, 660026: 600}
    errors = {
        310000: "delivery.security_settings",
        **dict.fromkeys([300005, 400013, 400101, 400102, 400106], "delivery.gone"),
    }

    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post:
        if secret:
            milliseconds = int(now * 1000)
            signed = urlencode({"timestamp": milliseconds, "sign": signature(secret, f"{milliseconds}\n{secret}")})
            parts = urlsplit(address)
            address = parts._replace(query=f"{parts.query}&{signed}".lstrip("&")).geturl()
        text = notice.fitted(CHAT_BYTES, {})  # its mentions are a field of their own
        return Post(address, as_json({"msgtype": "text", "text": {"content": text}, "msgUuid": notice.id}))
