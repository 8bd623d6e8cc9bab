"""JUnit and the CI step summary."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "ci.title.pass": _("EvalHub: the gate passed"),
    "ci.title.fail": _("EvalHub: the gate failed"),
    "ci.title.inconclusive": _("EvalHub: the gate is inconclusive"),
    "ci.run": _("Run %(run)s, with no baseline."),
    "ci.runs": _("Run %(run)s, against %(baseline)s."),
    "ci.counts": _(
        "Of %(total)s results: %(passed)s passed, %(failed)s failed, %(unscored)s unscored, %(missing)s missing."
    ),
    "ci.counts_and_rate": _(
        "Of %(total)s results: %(passed)s passed, %(failed)s failed, %(unscored)s unscored, %(missing)s missing. The pass rate is %(rate)s (95%% interval %(low)s to %(high)s)."
    ),
    "ci.newly_failing": _("Newly failing"),
    "ci.not_passing": _("Cases that did not pass"),
    "ci.conditions": _("Conditions"),
    "ci.case": _("Case"),
    "ci.change": _("What changed"),
    "ci.reason": _("Reason"),
    "ci.outcome": _("Outcome"),
    "ci.finding": _("Finding"),
    "ci.met": _("Met"),
    "ci.broken": _("Not met"),
    "ci.cannot_tell": _("Cannot tell"),
    "ci.more": _("Not shown here: %(n)s more. See the full report."),
    "ci.known_failure": _("Known failure, not counted by the gate. %(reason)s"),
    "ci.allowed_failure": _("Failed, but within the gate’s limits. %(reason)s"),
}
