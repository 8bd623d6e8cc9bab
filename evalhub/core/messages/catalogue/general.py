from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "in_file": _("%(file)s: %(cause)s"),
    "at_line": _("%(file)s, line %(line)s: %(cause)s"),
    "and_more": _("%(names)s and %(n)s more"),
    "name.invalid": _("A name needs 1 to %(limit)s printable characters."),
    "project.name_taken": _("There is already a project named %(name)s."),
    "form.stale": _(
        "Nothing was done, because this was changed elsewhere after you opened the page. Check the current values and try again."
    ),
}
