from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "schedule.no_cases": _("The suite %(suite)s has no active case."),
    "schedule.busy": _("The agent is already being called for this suite."),
    "schedule.no_answer": _("The agent answered no case. The first error: %(error)s"),
    "schedule.keeps_stopping": _("The worker stopped several times while it was calling the agent."),
    "schedule.crashed": _(
        "Calling the agent stopped because of an internal error (%(error)s). The log has the details."
    ),
    "schedule.failed": _("The suite %(suite)s could not be run against %(agent)s."),
    "schedule.test_failed": _("The test call failed: %(error)s"),
    "schedule.new_model": _("%(agent)s now uses %(model)s. %(comparison)s"),
    "schedule.compared": _("The run %(run)s is compared with the run %(base)s, in the suite %(suite)s."),
    "schedule.pass_rate_change": _("The pass rate changed by %(change)s points (likely range %(low)s to %(high)s)."),
}
