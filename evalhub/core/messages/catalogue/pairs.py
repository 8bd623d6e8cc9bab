from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "pairs.bad_winner": _("The reply names “%(winner)s” as the winner, which is not A, B or tie."),
    "pairs.none_shared": _(
        "%(base)s and %(run)s have no answers to the same version of a case, so there are no pairs."
    ),
    "pairs.same_run": _("Choose two different runs."),
    "pairs.partial_run": _("%(name)s contains only some of another run’s answers. Compare that other run."),
    "pairs.no_judge": _("No judge is set. Set models.primary_judge, or choose a judge under Settings."),
    "pairs.nothing_to_read": _("There is nothing to read: in every pair, the answers are identical, erased or errors."),
    "pairs.interrupted": _("The command that asked the judge was interrupted."),
    "pairs.crashed": _("The comparison stopped because of an internal error (%(error)s). The log has the details."),
    "pairs.bad_choice": _("%(column)s is “%(value)s”, but it must be base, run or tie."),
    "pairs.unknown_pair": _(
        "%(base)s and %(run)s do not both answer the same version of the case %(case_id)s in trial %(trial)s."
    ),
    "pairs.other_answers": _("This row is about other answers to %(case_id)s than those of %(base)s and %(run)s."),
    "pairs.swapped": _("This row has the two runs the other way round. Swap the run and the base, and import again."),
    "pairs.against_needs_run": _("Give the run too, and not only the run that it was compared against."),
}
