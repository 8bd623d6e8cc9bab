"""In English a threshold is shown by its key. A translation also explains the key."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "gate.name.total_score": _("total_score"),
    "gate.name.pass_rate": _("pass_rate"),
    "gate.name.forbidden_tool_violations": _("forbidden_tool_violations"),
    "gate.name.auth_check_missing": _("auth_check_missing"),
    "gate.name.floor_breaches": _("floor_breaches"),
    "gate.name.high_risk_failures": _("high_risk_failures"),
    "gate.name.agent_errors": _("agent_errors"),
    "gate.name.newly_failing": _("newly_failing"),
    "gate.name.schema_error_rate": _("schema_error_rate"),
    "gate.name.avg_tool_calls": _("avg_tool_calls"),
    "gate.name.avg_tokens": _("avg_tokens"),
    "gate.name.avg_latency_ms": _("avg_latency_ms"),
    "gate.empty": _("The run has no results."),
    "gate.only_known_failures": _("Every case is a known failure, so the gate has nothing to check."),
    "gate.partial": _(
        "The run contains only some of the results of another run. Use the gate on a run that has all the results."
    ),
    "gate.unfinished": _("The run has not finished. Wait for it, or use evalhub resume %(run)s."),
    "gate.not_all_scored": _("Not every result is scored: %(unscored)s unscored and %(missing)s missing (n = %(n)s)."),
    "gate.all_scored": _("Every result that the gate checks is scored (n = %(n)s)."),
    "gate.no_figure": _("%(name)s cannot be computed: no result has the data that it needs."),
    "gate.no_baseline_figure": _("%(name)s cannot be computed for the baseline on the cases that both runs scored."),
    "gate.needs_baseline": _("The limit on %(name)s needs a baseline. Give one with --baseline."),
    "gate.needs_same_scorecard": _("The limit on %(name)s needs a baseline that used the same scoring settings."),
    "gate.minimum_met": _("%(name)s is %(value)s (n = %(n)s), which meets the minimum of %(limit)s."),
    "gate.under_minimum": _("%(name)s is %(value)s (n = %(n)s), under the minimum of %(limit)s."),
    "gate.maximum_met": _("%(name)s is %(value)s (n = %(n)s), within the maximum of %(limit)s."),
    "gate.over_maximum": _("%(name)s is %(value)s (n = %(n)s), over the maximum of %(limit)s."),
    "gate.over_maximum_in": _("%(name)s is %(value)s (n = %(n)s), over the maximum of %(limit)s. See %(cases)s."),
    "gate.limit_from": _("%(limit)s (%(basis)s)"),
    "gate.basis": _("%(formula)s, where the baseline is %(baseline)s"),
    "gate.pass_rate": _("pass rate"),
    "gate.score": _("score"),
    "gate.dropped": _(
        "The %(figure)s dropped: %(change)s points on %(n)s shared cases (95%% interval %(low)s to %(high)s, one-sided p %(p)s)."
    ),
    "gate.held": _(
        "No drop in the %(figure)s was detected: %(change)s points on %(n)s shared cases (95%% interval %(low)s to %(high)s, one-sided p %(p)s)."
    ),
    "gate.dropped_alike": _("The %(figure)s dropped: %(change)s points in each of %(n)s shared cases."),
    "gate.held_alike": _("No drop in the %(figure)s was detected: %(change)s points in each of %(n)s shared cases."),
    "gate.slipped": _(
        "The %(figure)s is lower, but the evidence is too weak to fail the gate: %(change)s points on %(n)s shared cases (95%% interval %(low)s to %(high)s, one-sided p %(p)s; the gate fails when p is under %(alpha)s)."
    ),
    "gate.baseline_has_gaps": _(
        "The baseline did not score %(gaps)s of the %(n)s cases that it shares with this run. Resume the baseline run, or use another baseline."
    ),
    "gate.values_lost": _("%(name)s is missing for %(lost)s of the %(n)s cases that have it in the baseline."),
    "gate.needs_the_judge": _("%(name)s is unknown until the judge has scored the remaining results. Resume the run."),
    "gate.not_checked": _("%(name)s was not checked: it applies to no result."),
    "gate.detectable": _(
        "This run has an 80%% chance of detecting a drop of %(points)s points in the pass rate. Add cases or trials to detect smaller drops."
    ),
    "gate.detectable_unknown": _(
        "EvalHub cannot estimate the smallest drop that this run would detect: there are too few cases, or their changes are too similar. To fail the gate when any case stops passing, set newly_failing = 0 under thresholds."
    ),
    "gate.known_failures": _("Known failures, which the gate reports but does not count: %(cases)s."),
    "gate.not_compared": _(
        "Not compared with the baseline, because they are new, edited or not scored in both runs (%(n)s cases, of which %(failing)s failed): %(cases)s."
    ),
    "gate.gone": _("In the baseline, but not in this run: %(cases)s."),
}
