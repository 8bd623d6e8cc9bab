from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "store.disk_full": _("The server’s disk is full. What was saved is safe. Free some space, then try again."),
    "store.away": _("The database does not answer. What was saved is safe. Try again in a moment."),
    "team.needs_redis": _(
        "This command is one of several processes, which need REDIS_URL. For a single one, use evalhub serve."
    ),
    "team.has_owner": _("This server already has an owner, who can invite others."),
}
