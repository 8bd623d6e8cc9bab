from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "cli.relayed": _("%(text)s"),
    "cli.unreadable": _("It cannot be read: %(cause)s."),
    "cli.too_large": _("It is larger than the limit of %(megabytes)s MB."),
    "cli.bad_toml": _("This is not valid TOML: %(cause)s"),
    "cli.bad_json": _("This is not valid JSON: %(cause)s"),
    "cli.needs_text": _("%(key)s must be text, in quotes."),
    "cli.would_overwrite": _("Nothing was written, because these exist: %(files)s."),
    "cli.no_server": _("The server at EVALHUB_URL could not be reached: %(cause)s"),
    "cli.not_evalhub": _(
        "The address in EVALHUB_URL answered %(status)s, and not as EvalHub does. Check its scheme, host and path."
    ),
    "cli.bad_key": _(
        "EVALHUB_API_KEY does not hold a key of this server. An admin makes one under Settings or, on the server’s machine, with: evalhub key create NAME"
    ),
    "cli.no_key": _("EVALHUB_URL is set, but EVALHUB_API_KEY is not."),
    "cli.request_too_large": _("The server, or a proxy before it, refuses a request of this size."),
    "cli.server_error": _(
        "EvalHub failed with status %(status)s. The details are in the server’s log, or in evalhub.log under EVALHUB_HOME."
    ),
    "cli.other_project": _("The file names the project %(named)s, but the key opens %(project)s, which is used."),
    "cli.overrides": _("For this command, %(file)s overrides the project’s stored %(keys)s."),
    "cli.traces_and_agent": _("Give --traces or --agent, not both."),
    "cli.trials_need_agent": _(
        "--trials goes with --agent. In a file of traces, the trial field tells the trials apart."
    ),
    "cli.no_source": _("Give --traces FILE or --agent SPEC, or set models.agent_model."),
    "cli.no_cases": _("The suite %(suite)s has no active cases. Give --cases FILE, or import some."),
    "cli.no_trace_files": _("This folder holds no JSONL, JSON, CSV, TSV or xlsx file."),
    "cli.no_baseline": _("%(name)s is neither a run in the project %(project)s nor a file."),
    "cli.not_a_report": _("This is not a report. Save one with: evalhub report RUN --json"),
    "cli.agent_died": _("The agent ended its whole process, with code %(code)s, so no run was started."),
    "cli.run_unfinished": _(
        "An interrupted run of this name has answers from the agent. To go on: evalhub resume %(name)s. To discard the answers: evalhub cancel %(name)s"
    ),
    "cli.run_in_use": _("Another command is asking the agent for the run %(name)s. Wait for that command, or stop it."),
    "cli.unusable_path": _("This path cannot be used: %(cause)s."),
}
