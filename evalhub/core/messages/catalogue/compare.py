from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "compare.worse": _("Worse, on the %(n)s cases that both runs scored."),
    "compare.better": _("Better, on the %(n)s cases that both runs scored."),
    "compare.no_change": _("No detectable change, on the %(n)s cases that both runs scored."),
    "compare.unfinished": _("%(run)s is not finished: %(scored)s of its %(n)s results are scored."),
    "compare.few_scored": _("Only %(scored)s of the %(n)s results of %(run)s are scored."),
    "compare.partial": _("%(run)s contains only some of the results of another run."),
    "compare.cannot_tell": _("%(gap)s That is not enough to say whether the agent has changed."),
    "compare.worse_so_far": _("%(gap)s The %(n)s cases that both runs scored got worse."),
    "compare.too_few_shared": _(
        "A comparison needs at least 2 unedited cases that both runs scored. These runs have %(n)s."
    ),
    "compare.edits_fell": _(
        "Cases that were edited after the baseline now do worse (%(n)s): %(cases)s. The cause may be the edit or the agent. Run the baseline’s agent on the edited cases, and compare with that run."
    ),
    "compare.other_scorecard": _(
        "The baseline was scored with different rules, judges or dimensions. Rescore the baseline. If it is a saved report, run its agent again with the current settings."
    ),
}
