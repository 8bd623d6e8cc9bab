from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "client.store_ended": _("The process that holds the store has ended. Its error is on standard error."),
    "client.unfinished": _(
        "The run %(run)s is stored, but did not finish. %(cause)s To continue: evalhub resume %(run)s"
    ),
}
