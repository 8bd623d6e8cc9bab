from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "agent.bad_spec": _(
        "“%(spec)s” is not a valid agent. Write module:function, an HTTP URL, command:PROGRAM or model:NAME."
    ),
    "agent.bad_url": _("The address is not valid. Use an address such as http://127.0.0.1:8080/agent."),
    "agent.unreachable": _("The agent’s address could not be reached: %(cause)s"),
    "agent.no_module": _(
        "There is no module %(module)s in %(folder)s, or among the installed packages. If you meant an address, start it with http://."
    ),
    "agent.import_failed": _("Importing %(module)s failed: %(cause)s"),
    "agent.no_function": _("%(file)s has no function named %(name)s."),
    "agent.bad_signature": _("%(spec)s must be a function that takes query and context, and may take history."),
    "agent.no_channel": _("model:%(model)s needs an endpoint: set OPENAI_BASE_URL."),
    "agent.timeout": _("The agent timed out after %(seconds)s s."),
    "agent.too_many_calls": _("The agent went past the limit of %(limit)s tool calls (max_tool_calls)."),
    "agent.too_large": _("The agent’s reply is larger than %(limit)s MB."),
    "agent.old_python": _("%(python)s is Python %(version)s. An agent needs Python 3.10 or later."),
    "agent.no_program": _("There is no program %(program)s, or it is not executable."),
    "agent.cannot_start": _("%(program)s could not be started: %(cause)s"),
    "agent.needs_shell": _(
        "The command is not run by a shell, so it cannot have pipes, redirections or variables. Put it in a script."
    ),
    "agent.endpoint_in_file": _(
        "%(file)s sets %(variable)s, but the recording proxy needs that variable in the environment. Export it, then run the command again."
    ),
    "agent.exit_code": _("The agent’s command ended with exit code %(code)s. %(detail)s"),
    "agent.printed_nothing": _("The agent’s command printed no answer."),
    "agent.bad_header": _("Write each header as “Name: value”, in ASCII characters. The value cannot be empty."),
    "agent.header_needs_url": _("--header is only for an agent that is a URL."),
    "agent.header_not_saved": _(
        "The values of headers are not saved. To resume this run, give --header again for: %(names)s"
    ),
    "agent.status": _("The endpoint answered with status %(status)s. %(detail)s"),
    "agent.malformed": _("The agent’s reply is not a valid trace: %(cause)s"),
    "agent.not_an_answer": _("The agent’s address answered with a web page or an event stream, not text or a trace."),
    "agent.no_text": _("The model’s reply contains no text."),
}
