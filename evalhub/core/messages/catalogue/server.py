from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "server.cannot_listen": _("Cannot listen on %(host)s, port %(port)s: %(cause)s. Choose another port with --port."),
    "store.disk_full": _("The server’s disk is full. Saved data is safe. Free some space, then try again."),
    "store.away": _("The database is not responding. Saved data is safe. Try again in a moment."),
    "store.newer": _(
        "This database was created by a newer release of EvalHub. Upgrade EvalHub to open it. Nothing was changed."
    ),
    "team.needs_redis": _(
        "This command is for a deployment with several processes, which needs REDIS_URL. For a single process, use evalhub serve."
    ),
    "team.has_owner": _("This server already has an owner, who can invite others."),
}
