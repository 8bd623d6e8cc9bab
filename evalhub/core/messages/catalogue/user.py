from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "user.no_model": _("The case %(case_id)s has a user_scenario, so it needs a model. Set models.simulated_user."),
    "user.failed": _("The simulated user failed: %(cause)s"),
    "user.said_nothing": _("It ended the conversation before its first message."),
    "user.cap_reached": _(
        "The simulated user has cost %(spent)s %(currency)s, and the spending cap is %(cap)s. Raise cost.cap_per_run to continue."
    ),
}
