"""The table of alert channels. A destination stores its channel's key, so never rename or remove one."""

from pkgutil import resolve_name

from evalhub.alerts.channels.base import AlertChannel

CHANNELS: dict[str, AlertChannel] = {
    service: resolve_name(f"{__name__}.{path}")()
    for service, path in {
        "email": "email:Email",
        "slack": "slack:Slack",
        "feishu": "feishu:Feishu",
        "dingtalk": "dingtalk:DingTalk",
        "wecom": "wecom:WeCom",
        "webhook": "webhook:Webhook",
    }.items()
}
