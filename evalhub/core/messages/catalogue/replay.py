from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "replay.not_enforced": _(
        "These cases have tool_replies, but this kind of agent cannot replay them, so its tools will really run: %(cases)s."
    ),
}
