from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import CHAT_BYTES, LOOK_ALIKES, BotChannel, Post, as_json, signature
from evalhub.alerts.notices import Notice


class Feishu(BotChannel):
    label = _("Feishu")
    address_help = _("The webhook URL of a group’s custom bot, in Feishu or Lark. If it needs a keyword, use EvalHub.")
    signs = True
    code_field = "code"
    rate_limits = {11232: 60}
    errors = {19021: "delivery.bad_signature", 19022: "delivery.ip_not_allowed", 19024: "delivery.keyword_missing"}

    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post:
        body = {"msg_type": "text", "content": {"text": notice.fitted(CHAT_BYTES, LOOK_ALIKES)}}
        if secret:
            seconds = str(int(now))
            body |= {"timestamp": seconds, "sign": signature(key=f"{seconds}\n{secret}", message="")}
        return Post(address, as_json(body))
