from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "sdk.fault": _("EvalHub could not record part of a trace: %(cause)s"),
    "sdk.no_task": _("%(tool)s was called outside a task, so the call is not recorded in any trace."),
    "sdk.not_a_client": _("record() takes an openai or anthropic client, not %(type)s. Its calls are not recorded."),
    "sdk.shared_thread": _(
        "A thread that lives longer than its task made calls, so the trace is marked incomplete. Use carry() to pass work to the thread."
    ),
    "sdk.strayed": _(
        "A task started and ended in different contexts, so the trace is marked incomplete. To stream, use an async generator."
    ),
    "sdk.backlog": _("Traces are arriving faster than they can be saved, and some were dropped."),
    "sdk.disk_full": _("The disk is full, so a trace was not written to %(file)s."),
    "sdk.outbox_full": _("%(folder)s is full of unsent traces, so new ones are dropped."),
    "sdk.unsent": _("Traces could not be sent, and are saved in %(folder)s to be sent later: %(cause)s"),
    "sdk.rejected": _("The server rejected a trace, which is saved in %(folder)s: %(reason)s"),
    "sdk.unfinished": _("The call had not finished when the task ended."),
    "sdk.cut_short": _("The stream was cut short."),
    "sdk.unreadable_reply": _("The model’s reply could not be read."),
    "sdk.status": _("The endpoint answered with status %(status)s. %(detail)s"),
}
