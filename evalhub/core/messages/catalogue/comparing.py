from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    # Thresholds
    "threshold.malformed": _("thresholds.%(name)s: “%(limit)s” is neither a number nor a sum like baseline * 1.2."),
    "threshold.not_a_share": _("thresholds.%(name)s runs from 0 to 1: write 85%% as 0.85, and 2 points as 0.02."),
    "threshold.out_of_range": _("thresholds.%(name)s must be a number from 0 to a million million."),
    "threshold.already_relative": _("thresholds.%(name)s is already counted against the baseline. Give a number."),
    "threshold.file_too_large": _("A thresholds file may have at most %(limit)s kB."),
    "threshold.unreadable": _("The thresholds cannot be read: %(problem)s"),
    "threshold.no_heading": _("Put the limits under one heading, thresholds, as one name and value to a line."),
    "threshold.outside_heading": _("%(name)s is outside the thresholds heading. Indent it."),
    "threshold.nested": _("Line %(line)s needs one value: a number, or a sum like baseline * 1.2."),
    "threshold.twice": _("%(name)s is set twice."),
    # Differences. They begin with a tool's name as often as not, and two can be joined, so they have no full stop.
    "diff.both": _("%(first)s, and %(second)s"),
    "diff.more": _("further changes to the calls: %(n)s"),
    "diff.dropped": _("%(tool)s was dropped"),
    "diff.dropped_one": _("one call to %(tool)s was dropped"),
    "diff.dropped_several": _("%(times)s calls to %(tool)s were dropped"),
    "diff.added": _("%(tool)s was added"),
    "diff.added_one": _("one more call to %(tool)s was added"),
    "diff.added_several": _("%(times)s calls to %(tool)s were added"),
    "diff.moved_earlier": _("%(tool)s now comes before %(other)s"),
    "diff.moved_later": _("%(tool)s now comes after %(other)s"),
    "diff.reordered": _("the calls to %(tool)s come in another order"),
    "diff.renamed": _("%(old)s became %(new)s"),
    "diff.argument_added": _("%(tool)s now gets %(argument)s %(new)s"),
    "diff.argument_dropped": _("%(tool)s no longer gets %(argument)s"),
    "diff.argument_changed": _("%(argument)s of %(tool)s changed from %(old)s to %(new)s"),
    "diff.arguments_changed": _("the arguments of %(tool)s changed from %(old)s to %(new)s"),
    "diff.arguments_not_json": _("the arguments of %(tool)s are no longer valid JSON"),
    "diff.call_fails": _("%(tool)s now fails with “%(error)s”"),
    "diff.call_succeeds": _("%(tool)s no longer fails"),
    "diff.calls_unrecorded": _("the trace no longer records tool calls"),
    "diff.agent_fails": _("the agent no longer finishes: %(reason)s"),
    "diff.intent": _("the intent changed from %(old)s to %(new)s"),
    "diff.rule_fails": _("the rule %(rule)s now fails: %(reason)s"),
    "diff.rule_passes": _("the rule %(rule)s now passes"),
    "diff.verdict": _("the verdict went from %(old)s to %(new)s"),
    "diff.verdict.pass": _("pass"),
    "diff.verdict.fail": _("fail"),
    "diff.verdict.unscored": _("unscored"),
    "diff.verdict.missing": _("missing"),
    "diff.trials": _("it passed %(old)s of %(old_n)s scored trials, and now passes %(new)s of %(new_n)s"),
    "diff.score": _("the score went from %(old)s to %(new)s"),
    "diff.dimension": _("%(dimension)s was judged %(old)s, and is now %(new)s"),
    "diff.tokens": _("tokens went from %(old)s to %(new)s"),
    "diff.latency": _("latency went from %(old)s ms to %(new)s ms"),
    "diff.case_new": _("the case is new, and its verdict is %(verdict)s"),
    "diff.case_gone": _("the case is no longer in the run"),
    "diff.case_edited": _("the case was edited"),
    # Two runs as a whole
    "compare.worse": _("Worse, on the %(n)s cases that both runs scored."),
    "compare.better": _("Better, on the %(n)s cases that both runs scored."),
    "compare.no_change": _("No detectable change, on the %(n)s cases that both runs scored."),
    "compare.unfinished": _("%(run)s is not finished: %(scored)s of its %(n)s results are scored."),
    "compare.few_scored": _("Only %(scored)s of the %(n)s results of %(run)s are scored."),
    "compare.partial": _("%(run)s holds only some of the results of another run."),
    "compare.cannot_tell": _("%(gap)s That is not enough to say whether the agent has changed."),
    "compare.worse_so_far": _("%(gap)s The %(n)s cases that both runs scored got worse."),
    "compare.too_few_shared": _("A comparison needs two unedited cases that both runs scored. These have %(n)s."),
    "compare.edits_fell": _(
        "Cases that were edited since the baseline now do worse, and either the edit or the agent may be the cause (%(n)s): %(cases)s. Run the baseline’s agent on the edited cases, and compare with that."
    ),
    "compare.other_scorecard": _(
        "The baseline was scored under other rules, judges or dimensions. Rescore it or, if it is a saved report, run its agent again under these settings."
    ),
    "run.not_the_baseline": _("%(run)s is not its suite’s baseline."),
    "run.cannot_delete": _(
        "Cancel or unpin this run before you delete it. Live traffic is removed by the retention period."
    ),
    "change.unpinned": _("Unpinned %(run)s as the baseline of %(suite)s"),
    "change.run_deleted": _("Deleted the run %(run)s"),
    # The gate
    # In English a threshold goes by its key. A translation explains the key.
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
    "gate.only_known_failures": _("Every case is a known failure, which leaves nothing to gate."),
    "gate.partial": _("The run holds only some of the results of another run. Gate a run that has them all."),
    "gate.unfinished": _("The run has not finished. Wait for it, or use evalhub resume %(run)s."),
    "gate.not_all_scored": _("Not every result is scored: %(unscored)s unscored and %(missing)s missing (n = %(n)s)."),
    "gate.all_scored": _("Every gated result is scored (n = %(n)s)."),
    "gate.no_figure": _("%(name)s cannot be computed: no result records what it needs."),
    "gate.no_baseline_figure": _("%(name)s cannot be computed for the baseline on the cases that both runs scored."),
    "gate.needs_baseline": _("The limit on %(name)s needs a baseline. Give one with --baseline."),
    "gate.needs_same_scorecard": _("The limit on %(name)s needs a baseline that was scored in the same way."),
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
        "The %(figure)s dropped: %(change)s points on %(n)s shared cases"
        " (95%% interval %(low)s to %(high)s, one-sided p %(p)s)."
    ),
    "gate.held": _(
        "No drop in the %(figure)s was detected: %(change)s points on %(n)s shared cases"
        " (95%% interval %(low)s to %(high)s, one-sided p %(p)s)."
    ),
    "gate.dropped_alike": _("The %(figure)s dropped: %(change)s points in each of %(n)s shared cases."),
    "gate.held_alike": _("No drop in the %(figure)s was detected: %(change)s points in each of %(n)s shared cases."),
    "gate.slipped": _(
        "The %(figure)s is lower, but not clearly enough to block: %(change)s points on %(n)s shared cases (95%% interval %(low)s to %(high)s, one-sided p %(p)s, where under %(alpha)s blocks)."
    ),
    "gate.baseline_has_gaps": _(
        "The baseline did not score %(gaps)s of the %(n)s cases that it shares with this run. Resume it, or use another."
    ),
    "gate.needs_the_judge": _("%(name)s cannot be told until the judge has scored the rest. Resume the run."),
    "gate.not_checked": _("%(name)s was not checked: it applies to no result."),
    "gate.detectable": _(
        "This run would catch a drop of %(points)s points in the pass rate four times in five."
        " More cases or trials catch smaller ones."
    ),
    "gate.detectable_unknown": _(
        "The cases are too few, or moved too much alike, to say what drop this run would catch. To block on any case that stops passing, set newly_failing = 0 under thresholds."
    ),
    "gate.known_failures": _("Known failures, reported but not gated: %(cases)s."),
    "gate.not_compared": _(
        "Not compared with the baseline, being new, edited or not scored in both (%(n)s cases, of which %(failing)s failed): %(cases)s."
    ),
    "gate.gone": _("In the baseline, but not in this run: %(cases)s."),
    # JUnit and the step summary
    "ci.title.pass": _("EvalHub: the gate passed"),
    "ci.title.fail": _("EvalHub: the gate failed"),
    "ci.title.inconclusive": _("EvalHub: the gate is inconclusive"),
    "ci.run": _("Run %(run)s, with no baseline."),
    "ci.runs": _("Run %(run)s, against %(baseline)s."),
    "ci.counts": _(
        "Of %(total)s results: %(passed)s passed, %(failed)s failed, %(unscored)s unscored, %(missing)s missing."
    ),
    "ci.counts_and_rate": _(
        "Of %(total)s results: %(passed)s passed, %(failed)s failed, %(unscored)s unscored, %(missing)s missing."
        " The pass rate is %(rate)s (95%% interval %(low)s to %(high)s)."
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
    "ci.broken": _("Broken"),
    "ci.cannot_tell": _("Cannot tell"),
    "ci.more": _("Not shown here: %(n)s more. The report has them all."),
    "ci.known_failure": _("Known failure, not gated. %(reason)s"),
    "ci.allowed_failure": _("Failed, within what the gate allows. %(reason)s"),
}
