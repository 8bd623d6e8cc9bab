from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "backup.no_store": _("There is no database to back up. Check EVALHUB_HOME or DATABASE_URL."),
    "backup.exists": _("This file already exists. Choose another name, or add --replace."),
    "backup.not_a_file": _("A backup needs the name of an ordinary file, in a folder that exists."),
    "restore.unreadable": _("This is not an EvalHub backup, or it is incomplete or damaged. Nothing was restored."),
    "restore.newer": _("This backup comes from a newer release of EvalHub. Upgrade to restore it."),
    "restore.not_empty": _(
        "This database already contains data, and a restore never overwrites data. Set EVALHUB_HOME to a new folder, or DATABASE_URL to a new database."
    ),
    "restore.refused": _("The database refused the backup, and nothing was restored: %(cause)s"),
}
