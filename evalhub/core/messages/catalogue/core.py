from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "in_file": _("%(file)s: %(cause)s"),
    "and_more": _("%(names)s and %(n)s more"),
    "at_line": _("%(file)s, line %(line)s: %(cause)s"),
    "config.at_least": _("%(key)s must be at least %(limit)g."),
    "config.above": _("%(key)s must be above %(limit)g."),
    "config.at_most": _("%(key)s must be at most %(limit)g."),
    "config.too_long": _("%(key)s may have %(limit)s characters at most."),
    "config.one_of": _("%(key)s must be one of %(choices)s."),
    "config.needed": _("%(key)s is needed."),
    "config.needs_list": _(
        "%(key)s needs a list: values in square brackets or, for rules, a [[rules]] heading above each."
    ),
    "config.wrong_kind": _("%(key)s cannot take a value such as %(value)s."),
    "config.unknown_key": _("%(key)s is not a setting. Did you mean %(nearest)s?"),
    "config.unknown_rule": _("%(key)s: there is no rule of type %(type)s. Did you mean %(nearest)s?"),
    "config.unknown_region": _("%(name)s is not a country code. Use two letters, such as CN or US."),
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
    "run.not_in_case_file": _(
        "The case %(case_id)s is not in the case file, which is the one given or else evaluation.cases_path."
    ),
    "run.not_in_suite": _("The case %(case_id)s is not an active case of the suite %(suite)s."),
    "run.no_case": _("The case %(case_id)s is unknown. Give a case file, or an input in the trace."),
    "run.cannot_be_baseline": _("Only a finished run on the main line can be a baseline."),
    "run.interrupted": _("The run was interrupted."),
    "run.idle_rules": _(
        "These rules applied to no result, so they checked nothing: %(rules)s. Check their tool names and categories."
    ),
    "run.kept_edits": _(
        "These cases were edited in the browser, and the file still has their old values. "
        "The edits were used (%(n)s): %(cases)s."
    ),
    "run.not_current": _("These cases were scored in a version that is not their current one (%(n)s): %(cases)s."),
    "run.retired": _("These cases are retired, but have results here, which are counted (%(n)s): %(cases)s."),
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
    "role.reviewer": _("reviewer"),
    "role.lead": _("lead"),
    "role.admin": _("admin"),
    "account.unknown": _("There is no account named %(name)s."),
    "account.beyond_admin": _(
        "%(name)s also belongs to a project that you do not administer. Ask the server’s owner for the link."
    ),
    "account.sso_failed": _("Single sign-on did not succeed. Try again; the server’s log has the cause."),
    "account.sso_unknown": _(
        "No account here is linked to that identity. Open an invitation, or sign in with your password and link it from the menu."
    ),
    "account.sso_taken": _("That identity is linked to another account."),
    "key.ingest_only": _("This key may only send traces."),
    "key.too_fast": _("A key may make %(limit)s requests a minute. Wait, or send more rows in each."),
    "request.too_large": _("A JSON request may hold %(megabytes)s MB. Upload a file, or send fewer rows in each."),
    "import.kept_edits": _(
        "These cases were edited in the browser, and the file still has their old values. "
        "The edits were kept (%(n)s): %(cases)s."
    ),
    "push.kept_edits": _(
        "These settings were edited in the browser, and the file has not changed them. The edits were kept: %(keys)s."
    ),
    "history.status": _("Status changed to %(status)s"),
    "history.marked": _("Marked as a known failure"),
    "history.unmarked": _("No longer marked as a known failure"),
    "history.suites": _("Suites changed to: %(suites)s"),
    "history.no_suites": _("Removed from every suite"),
    "form.stale": _(
        "Nothing was done, because this was changed elsewhere after you opened it. Check it and try again."
    ),
    "actor.person": _("%(name)s"),
    "actor.key": _("Key %(name)s"),
    "actor.link": _("Invitation link"),
    "actor.machine": _("The server’s machine"),
    "change.settings": _("Changed %(keys)s"),
    "change.cases": _("Added or edited cases (%(n)s): %(cases)s"),
    "change.case_status": _("Set cases to %(status)s (%(n)s): %(cases)s"),
    "change.case_suites": _("Set the suites of %(case_id)s to: %(suites)s"),
    "change.known_failures": _("Marked as known failures (%(n)s): %(cases)s"),
    "change.baseline": _("Pinned %(run)s as the baseline of %(suite)s"),
    "change.invited": _("Made an invitation for the role %(role)s"),
    "change.role": _("%(name)s has the role %(role)s"),
    "change.removed": _("Removed %(name)s"),
    "change.password_link": _("Made a password link for %(name)s"),
    "change.key_made": _("Made the key %(name)s"),
    "change.key_revoked": _("Revoked the key %(name)s"),
    "status.draft": _("draft"),
    "status.active": _("active"),
    "status.retired": _("retired"),
    "status.rejected": _("rejected"),
    "run.which_suite": _("These traces answer cases of: %(suites)s. Name one of those suites, or give a case file."),
    "export.run_has_no_feedback": _("Feedback belongs to a project, not to a run. Export it without one."),
    "run.partial_baseline": _("This run covers only part of %(source)s, so it cannot be a baseline."),
}
