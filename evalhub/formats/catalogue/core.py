from evalhub.formats.catalogue.marking import gettext_noop as _

TEXTS = {
    "in_file": _("%(file)s: %(cause)s"),
    "at_line": _("%(file)s, line %(line)s: %(cause)s"),
    "config.invalid": _("%(key)s: %(problem)s"),
    "config.unknown_key": _("%(key)s is not a setting. Did you mean %(nearest)s?"),
    "config.unknown_rule": _("%(key)s: there is no rule of type %(type)s. Did you mean %(nearest)s?"),
    "config.unknown_zone": _("%(name)s is not a time zone. Use a name such as Asia/Shanghai or UTC."),
    "config.local_only": _("%(key)s belongs in a local evalhub.toml. A server does not take it."),
    "config.arbiter_alone": _("An arbiter needs a primary judge: set models.primary_judge."),
    "config.no_weight": _("At least one dimension needs a weight above 0."),
    "config.dimension_name": _("“%(name)s” cannot name a dimension: it is empty, used twice or a rating column."),
    "name.invalid": _("A name needs 1 to %(limit)s printable characters."),
    "project.name_taken": _("There is already a project named %(name)s."),
    "invitation.used": _("This link has already been used. Ask an admin for a new one."),
    "run.name_taken": _("There is already a run named %(name)s. Choose another name."),
    "run.unknown": _("There is no run named %(name)s in the project %(project)s."),
    "run.not_in_case_file": _("The case %(case_id)s is not in the case file."),
    "run.not_in_suite": _("The case %(case_id)s is not an active case of the suite %(suite)s."),
    "run.no_case": _("The case %(case_id)s is unknown. Give a case file, or an input in the trace."),
    "run.cannot_be_baseline": _("Only a finished run on the main line can be a baseline."),
    "run.interrupted": _("The run was interrupted."),
    "run.crashed": _("Scoring stopped on an internal error (%(error)s). The log has the details."),
    "run.cap_reached": _(
        "The judges have cost %(spent)s %(currency)s, and the cap is %(cap)s. Raise cost.cap_per_run to go on."
    ),
    "run.cap_needs_price": _(
        "The spending cap cannot be kept, because %(model)s has no price. Add one under cost.prices."
    ),
    "run.cap_needs_tokens": _(
        "The spending cap cannot be kept, because the endpoint reports no token counts for %(model)s."
    ),
    "suite.unknown": _("There is no suite named %(name)s."),
    "server.cannot_listen": _("Cannot listen on %(host)s, port %(port)s: %(cause)s. Choose another with --port."),
    "file.not_text": _("This is not a text file."),
    "run.diff_needs_baseline": _("A diff needs baseline_id or baseline_report."),
}
