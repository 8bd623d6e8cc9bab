from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "score.too_many": _("A trace can have at most %(limit)s scores."),
}
