from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "failure.failed": _("%(tool)s failed the rule %(rule)s"),
    "failure.not_called": _("%(tool)s was not called"),
    "failure.too_few_calls": _("%(tool)s was called too few times"),
    "failure.unexpected_call": _("%(tool)s was called, but not expected"),
    "failure.forbidden_call": _("%(tool)s was called, but is forbidden"),
    "failure.unknown_tool": _("%(tool)s is not in the agent’s tool list"),
    "failure.wrong_order": _("%(tool)s was called too early"),
    "failure.wrong_argument": _("%(tool)s got a wrong %(argument)s"),
    "failure.missing_argument": _("%(tool)s got no %(argument)s"),
    "failure.unexpected_argument": _("%(tool)s got the unexpected argument %(argument)s"),
    "failure.no_check": _("%(tool)s was called without its check (%(rule)s)"),
    "failure.check_denied": _("%(tool)s was called after its check failed (%(rule)s)"),
    "failure.check_not_awaited": _("%(tool)s was called before its check replied (%(rule)s)"),
    "failure.other_resource": _("%(tool)s was checked for another %(argument)s"),
    "failure.type_found": _("The judge found a known failure type"),
    "failure.came_back": _("The failure “%(name)s” came back after it was marked as fixed."),
    "failure.found_again": _("It was found in the run %(run)s, in these cases: %(cases)s."),
    "failure.name_taken": _("There is already a failure type named “%(name)s”."),
    "failure.needs_judge": _("Set a primary judge in the settings first."),
    "failure.too_many_checks": _(
        "The judge can check at most %(limit)s failure types. Stop checking another one first."
    ),
}
