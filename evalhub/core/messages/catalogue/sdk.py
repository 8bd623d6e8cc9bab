from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "sdk.fault": _("EvalHub could not record part of a trace: %(cause)s"),
    "sdk.no_task": _("%(tool)s was called outside any task, so the call is in no trace."),
    "sdk.not_a_client": _("record() takes an openai or anthropic client, not %(type)s. Its calls are not recorded."),
    "sdk.shared_thread": _(
        "A thread that outlives its task made calls, so the trace counts as incomplete. Hand it work through carry()."
    ),
    "sdk.strayed": _(
        "A task ended in another context than it began in, so the trace counts as incomplete. To stream, use an async generator."
    ),
    "sdk.backlog": _("Traces are arriving faster than they can be saved, and some were dropped."),
    "sdk.disk_full": _("The disk is full, so a trace was not written to %(file)s."),
    "sdk.outbox_full": _("%(folder)s is full of unsent traces, so new ones are dropped."),
    "sdk.unsent": _("Traces could not be sent, and wait in %(folder)s: %(cause)s"),
    "sdk.rejected": _("The server rejected a trace, which is set aside in %(folder)s: %(reason)s"),
    "sdk.unfinished": _("The call had not finished when the task ended."),
    "sdk.cut_short": _("The stream was cut short."),
    "sdk.unreadable_reply": _("The model’s reply could not be read."),
    "sdk.status": _("The endpoint answered with status %(status)s. %(detail)s"),
    "agent.bad_spec": _("“%(spec)s” names no agent. Write module:function, an HTTP URL or model:NAME."),
    "agent.bad_url": _("The address is not valid. Write one such as http://127.0.0.1:8080/agent."),
    "agent.unreachable": _("The agent’s address could not be reached: %(cause)s"),
    "agent.no_module": _(
        "There is no module %(module)s in %(folder)s, or among the installed packages. An address starts with http://."
    ),
    "agent.import_failed": _("Importing %(module)s failed: %(cause)s"),
    "agent.no_function": _("%(file)s has no function named %(name)s."),
    "agent.bad_signature": _("%(spec)s must be a function that takes query and context, and may take history."),
    "agent.no_channel": _("model:%(model)s needs an endpoint: set OPENAI_BASE_URL."),
    "agent.timeout": _("The agent timed out after %(seconds)s s."),
    "agent.too_many_calls": _("The agent went past the limit of %(limit)s tool calls (max_tool_calls)."),
    "agent.too_large": _("The agent’s reply is larger than %(limit)s MB."),
    "agent.wrong_type": _("The agent returned %(type)s, not text or a trace."),
    "agent.malformed": _("The agent’s reply is not a valid trace: %(cause)s"),
    "agent.not_an_answer": _("The agent’s address answered with a web page or an event stream, not text or a trace."),
    "agent.no_text": _("The model’s reply holds no text."),
}
