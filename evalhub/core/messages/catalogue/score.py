from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "score.too_many": _("A trace can have at most %(limit)s scores."),
    "score.needs_rule": _("To decide the verdict by the score %(score)s, add a rule of the type score."),
    "score.changed": _(
        "%(score)s went from %(old)s to %(new)s on %(n)s shared cases (likely change %(low)s to %(high)s)."
    ),
    "score.changed_alike": _("%(score)s went from %(old)s to %(new)s on %(n)s shared cases."),
    "score.fell": _("The score %(score)s fell from %(old)s to %(new)s since %(day)s, on %(n)s shared cases."),
    "score.rose": _("The score %(score)s rose from %(old)s to %(new)s since %(day)s, on %(n)s shared cases."),
    "score.missing": _("The latest run does not have the score %(score)s, so that score was not checked."),
}
