from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "notes.no_disagreements": _("There are no disagreements to draft notes from."),
    "notes.no_draft": _("The judge’s reply held no notes. Try again, or write them yourself."),
    "notes.personal_data": _(
        "The notes hold personal data, such as an email address or a phone number. Settings are never erased, so remove it."
    ),
    "notes.quote": _(
        "The notes repeat a conversation: “%(quote)s”. Settings are never erased, so write general guidance in other words."
    ),
    "notes.unchanged": _("This run was scored with these notes. Change them before you try them."),
    "notes.too_few_held_out": _(
        "A trial needs %(needed)s rated answers from held-out cases, and this run has %(n)s. Rate more answers first."
    ),
    "notes.not_finished": _("The trial has not finished."),
    "notes.dimension_changed": _(
        "This dimension has changed in Settings since the run was scored. Rescore the run, and try the notes again."
    ),
}
