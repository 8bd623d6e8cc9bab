from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "scorer.true": _("The scorer %(score)s passed the answer."),
    "scorer.false": _("The scorer %(score)s failed the answer."),
    "scorer.false_because": _("The scorer %(score)s failed the answer: %(reason)s"),
    "scorer.failed": _("The scorer %(score)s gave no score: %(error)s"),
    "scorer.not_run": _("The scorer %(score)s did not run. Use evalhub resume on the machine that has the scorers."),
    "scorer.bad_spec": _("scorers.%(name)s must be written as module:function."),
    "scorer.bad_signature": _("The scorer %(name)s must be a function that takes a case and a trace."),
    "scorer.not_loaded": _("The scorer %(name)s cannot be loaded. %(cause)s"),
    "scorer.timeout": _("It did not return within %(seconds)s seconds. The limit is agent.timeout."),
    "scorer.too_large": _("It returned a number that is too large."),
    "scorer.died": _("It ended its process, with exit code %(code)s."),
    "scorer.needs_suite": _("Some suites have their own scorers, so name the suite with --suite."),
    "scorer.same_name": _("Two scorers are named %(name)s. Give the scorers as a dict from names to functions."),
    "scorer.changed": _("The scorers are not the ones that the run %(run)s started with. Rescore the run to use them."),
    "scorer.only_local": _(
        "These runs used different scorers, and a server cannot run scorers. Use evalhub rescore on the machine that has them."
    ),
}
