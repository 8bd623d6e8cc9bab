from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "verdict.agent_failed": _("The agent failed: %(error)s"),
    "verdict.test_failed": _("The test could not be completed. %(error)s"),
    "verdict.no_reply": _(
        "The case has no recorded reply for a call to %(tools)s, so the tool did not run. Add the reply to the case’s tool_replies."
    ),
    "verdict.under_floor": _("A judge scored %(dimension)s below its minimum of %(floor)s."),
    "verdict.answered_no": _("A judge answered no for %(dimension)s."),
    "verdict.no_passages": _(
        "The judges were not asked, because the trace has no retrieved passages. Passages are needed for %(dimensions)s."
    ),
    "verdict.low_score": _("The judges’ score of %(score)s is under the pass mark of %(min_score)s."),
    "verdict.incomplete_trace": _(
        "The rules about tool calls could not be checked, because the trace does not record all tool calls in a readable form."
    ),
    "verdict.judge_failed": _("The judge gave no score. %(cause)s"),
    "verdict.undecided": _("A check could not be made. %(cause)s"),
    "verdict.nothing_to_check": _("Nothing was checked: no rule applies, and no judge scored the answer."),
    "verdict.missing": _("There is no trace for this case."),
    "verdict.waiting": _("Not scored yet."),
    "verdict.blanked": _("The text of this conversation was erased, so it cannot be scored."),
    "cause.rule": _("Failed the rule %(rule)s"),
    "cause.under_floor": _("Below the minimum for %(dimension)s"),
    "cause.answered_no": _("A judge answered no for %(dimension)s"),
    "cause.no_passages": _("No retrieved passages"),
    "cause.low_score": _("The judges’ score is under the pass mark"),
    "cause.agent_failed": _("The agent crashed or timed out"),
    "cause.test_failed": _("The simulated user or the fixture failed"),
    "cause.no_reply": _("A call had no recorded reply"),
    "cause.judge_failed": _("The judge gave no score"),
    "cause.incomplete_trace": _("The trace is incomplete"),
    "cause.undecided": _("A check could not be made"),
    "cause.nothing_to_check": _("Nothing to check"),
    "cause.missing": _("No trace"),
    "cause.blanked": _("The conversation was erased"),
}
