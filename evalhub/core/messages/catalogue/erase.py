from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "erase.no_id": _("Give the user_id to erase."),
    "erase.not_found": _(
        "Nothing in this project has the user_id %(user_id)s, so nothing was erased for it. Check the spelling, including upper and lower case."
    ),
    "erase.importing": _(
        "Feedback is being imported, and may contain this person’s data. Erase again when the import has finished."
    ),
    "erase.bytes_left": _(
        "The database was busy or the disk is full, so the database file may still contain the erased data. To remove it, erase again later with any user_id."
    ),
    "blanked.run": _("The text of this run was erased, so there is nothing left to read or score."),
    "blanked.trace": _("The text of this conversation was erased, so there is nothing left to read."),
    "delete.wrong_name": _("Type the project’s name exactly: %(name)s"),
}
