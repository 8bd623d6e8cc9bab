from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "fixture.bad_spec": _("agent.fixture must be written as module:function."),
    "fixture.bad_signature": _("%(spec)s must be a function that takes a case."),
    "fixture.not_loaded": _("The fixture cannot be loaded. %(cause)s"),
    "fixture.setup_failed": _("The fixture failed before the trial: %(error)s"),
    "fixture.teardown_failed": _("The fixture failed after the trial: %(error)s"),
    "fixture.state_gone": _(
        "With a fixture, a scorer can run only during its trial, because the state is gone afterwards. Run the agent again."
    ),
}
