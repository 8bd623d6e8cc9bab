from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "store.newer": _("This store comes from a newer release of EvalHub. Upgrade to open it. Nothing was changed."),
    "backup.no_store": _("There is no store to back up. Check EVALHUB_HOME or DATABASE_URL."),
    "backup.exists": _("This file exists. Choose another name, or add --replace."),
    "backup.not_a_file": _("A backup needs the name of an ordinary file, in a folder that exists."),
    "restore.unreadable": _("This is not an EvalHub backup, or it was cut short or damaged. Nothing was restored."),
    "restore.newer": _("This backup comes from a newer release of EvalHub. Upgrade to restore it."),
    "restore.not_empty": _(
        "This store already holds data, and a restore never overwrites any. Point EVALHUB_HOME at a new folder, or "
        "DATABASE_URL at a new database."
    ),
    "restore.refused": _("The database refused the backup, and nothing was restored: %(cause)s"),
    "erase.no_id": _("Give the user_id to erase."),
    "erase.not_found": _(
        "Nothing in this project has the user_id %(user_id)s, so nothing was erased for it. Check its spelling and capitals."
    ),
    "key.not_admin": _("Only an admin key may erase. Make one with: evalhub key create NAME --admin"),
    "key.ingest_or_admin": _("A key that only sends traces cannot also be an admin key."),
    "erase.importing": _("Feedback is being imported, and may hold this person’s words. Erase when it has ended."),
    "erase.bytes_left": _(
        "The database was busy or the disk is full, so its file may still hold the old bytes. Erase again later, "
        "with any user_id, to clear them."
    ),
    "delete.wrong_name": _("Type the project’s name exactly: %(name)s"),
    "change.erased": _("Erased a person. Traces: %(traces)s, feedback: %(feedback)s, cases: %(cases)s."),
    "change.retention": _("Set the days after which text is erased to %(days)s."),
    "change.no_retention": _("Turned the retention period off."),
    "verdict.blanked": _("The words of this conversation were erased, so it cannot be scored."),
    "cause.blanked": _("The conversation was erased"),
    "blanked.run": _("The words of this run were erased, so there is nothing left to read or score."),
    "blanked.trace": _("The words of this conversation were erased, so there is nothing left to read."),
}
