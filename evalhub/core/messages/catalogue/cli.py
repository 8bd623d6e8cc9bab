from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "cli.relayed": _("%(text)s"),
    "cli.unreadable": _("The file cannot be read: %(cause)s."),
    "cli.too_large": _("The file is larger than the limit of %(megabytes)s MB."),
    "cli.bad_toml": _("This is not valid TOML: %(cause)s"),
    "cli.bad_json": _("This is not valid JSON: %(cause)s"),
    "cli.needs_text": _("%(key)s must be text, in quotes."),
    "cli.would_overwrite": _("Nothing was written, because these files already exist: %(files)s."),
    "cli.no_server": _("The server at EVALHUB_URL could not be reached: %(cause)s"),
    "cli.not_evalhub": _(
        "The address in EVALHUB_URL answered with status %(status)s, but the reply is not from EvalHub. Check the address’s scheme, host and path."
    ),
    "cli.bad_key": _(
        "EVALHUB_API_KEY is not a valid key for this server. An admin can create a key under Settings, or on the server’s machine with: evalhub key create NAME"
    ),
    "cli.no_key": _("EVALHUB_URL is set, but EVALHUB_API_KEY is not."),
    "cli.request_too_large": _("The request is too large for the server, or for a proxy in front of it."),
    "cli.server_error": _(
        "EvalHub failed with status %(status)s. The details are in the server’s log, or in evalhub.log under EVALHUB_HOME."
    ),
    "cli.other_project": _(
        "The file names the project %(named)s, but the API key belongs to %(project)s. The key’s project is used."
    ),
    "cli.overrides": _("For this command, %(file)s overrides the project’s stored %(keys)s."),
    "cli.traces_and_agent": _("Give --traces or --agent, not both."),
    "cli.trials_need_agent": _(
        "--trials can only be used with --agent. In a file of traces, number the trials in the trial field."
    ),
    "cli.no_source": _("Give --traces FILE or --agent SPEC, or set models.agent_model."),
    "cli.no_cases": _("The suite %(suite)s has no active cases. Give --cases FILE, or import cases first."),
    "cli.no_trace_files": _("This folder contains no JSONL, JSON, CSV, TSV or xlsx file."),
    "cli.no_baseline": _("%(name)s is neither a run in the project %(project)s nor a file."),
    "cli.not_a_report": _("This is not a report. Save one with: evalhub report RUN --json"),
    "cli.agent_died": _("The agent’s process exited with code %(code)s, so no run was started."),
    "cli.run_unfinished": _(
        "An interrupted run with this name has saved answers from the agent. To continue: evalhub resume %(name)s. To discard the answers: evalhub cancel %(name)s"
    ),
    "cli.run_in_use": _(
        "Another command is calling the agent for the run %(name)s. Wait for that command, or stop it."
    ),
    "cli.unusable_path": _("This path cannot be used: %(cause)s."),
}
