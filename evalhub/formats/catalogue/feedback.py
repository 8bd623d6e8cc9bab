from evalhub.formats.catalogue.marking import gettext_noop as _

TEXTS = {
    "masking.kind": _("%(kind)s cannot name a privacy pattern. Use up to 30 lower-case letters and underscores."),
    "masking.too_slow": _("The privacy pattern %(kind)s takes too long to match. Simplify it, then try again."),
}
