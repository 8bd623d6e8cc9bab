from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels.base import LOOK_ALIKES, BotChannel, Post, as_json
from evalhub.alerts.notices import Notice

MAX_BYTES = 2048


class WeCom(BotChannel):
    label = _("WeCom")
    address_help = _("The webhook URL of a group’s robot.")
    rate_limits = {45009: 60}
    errors = {93000: "delivery.gone"}

    def post(self, address: str, secret: str, notice: Notice, now: float) -> Post:
        return Post(address, as_json({"msgtype": "text", "text": {"content": notice.fitted(MAX_BYTES, LOOK_ALIKES)}}))
