from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "run.not_the_baseline": _("%(run)s is not its suite’s baseline."),
    "run.cannot_delete": _(
        "Cancel or unpin this run before you delete it. Live traffic cannot be deleted here: the retention period removes it."
    ),
    "run.deleting": _("The run is being deleted."),
    "run.name_taken": _("There is already a run named %(name)s. Choose another name."),
    "run.unknown": _("There is no run named %(name)s in the project %(project)s."),
    "run.not_in_case_file": _(
        "The case %(case_id)s is not in the case file. The case file is the one that you gave or, by default, evaluation.cases_path."
    ),
    "run.not_in_suite": _("The case %(case_id)s is not an active case of the suite %(suite)s."),
    "run.no_case": _("The case %(case_id)s is unknown. Give a case file, or an input in the trace."),
    "run.cannot_be_baseline": _("Only a finished run on the main line can be a baseline."),
    "run.interrupted": _("The run was interrupted."),
    "run.idle_rules": _(
        "These rules applied to no result, so they checked nothing: %(rules)s. Check their tool names and categories."
    ),
    "run.kept_edits": _(
        "These cases were edited in the browser, and the file still has their old values. The edited values were used (%(n)s): %(cases)s."
    ),
    "run.not_current": _("These cases were scored in a version other than their current version (%(n)s): %(cases)s."),
    "run.retired": _("These cases are retired, but their results in this run are counted (%(n)s): %(cases)s."),
    "run.crashed": _("Scoring stopped because of an internal error (%(error)s). The log has the details."),
    "run.cap_reached": _(
        "The judges have cost %(spent)s %(currency)s, and the spending cap is %(cap)s. Raise cost.cap_per_run to continue."
    ),
    "run.cap_needs_price": _(
        "The spending cap cannot be enforced, because %(model)s has no price. Add a price under cost.prices."
    ),
    "run.cap_needs_tokens": _(
        "The spending cap cannot be enforced, because the endpoint reports no token counts for %(model)s."
    ),
    "run.diff_needs_baseline": _("A diff needs baseline_id or baseline_report."),
    "run.which_suite": _(
        "The cases of these traces belong to these suites: %(suites)s. Choose one suite, or give a case file."
    ),
    "run.partial_baseline": _("This run covers only part of %(source)s, so it cannot be a baseline."),
}
