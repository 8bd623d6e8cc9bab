from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "scale.yes": _("Yes"),
    "scale.no": _("No"),
}
