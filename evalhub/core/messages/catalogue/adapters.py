from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "call.unread": _("%(column)s: EvalHub does not know %(names)s. Write each call as {name, arguments}."),
    "conversation.unread": _(
        "%(column)s: %(names)s could hold a call or content, but EvalHub cannot read it. Remove it, or use OpenAI chat messages."
    ),
    "trace.unread": _(
        "EvalHub cannot read these parts of the trace, which could hold a tool call or content: %(names)s. If they hold neither, leave them out or move them into the trace’s metadata."
    ),
    "trace.call_as_text": _("Step %(step)s: the model wrote a tool call as text, and the trace records no such call."),
    "rule.call_as_text": _(
        "Step %(step)s: the answer is a tool call written as text. Check the tool call parser of the model server."
    ),
    "rule.schema.encoded_twice": _(
        "Step %(step)s: the arguments of %(tool)s are encoded twice: a JSON string that holds the JSON object."
    ),
    "rule.auth.same_message": _(
        "Step %(step)s: the model asked for %(tool)s before it had seen the reply of %(check)s."
    ),
}
