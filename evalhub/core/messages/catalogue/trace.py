from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "trace.unread": _(
        "EvalHub cannot read these parts of the trace, which may contain a tool call or message content: %(names)s. If they contain neither, remove them or move them into the trace’s metadata."
    ),
    "trace.call_as_text": _("Step %(step)s: the model wrote a tool call as text, and the trace records no such call."),
    "trace.repeated": _(
        "Trial %(trial)s of the case %(case_id)s is already in %(file)s, line %(line)s. Give each attempt its own trial number."
    ),
    "trace.no_outcome": _(
        "A trace needs final_answer, messages, tool_calls or error. The columns found are: %(found)s."
    ),
    "call.unread": _("%(column)s: EvalHub does not recognise %(names)s. Write each call as {name, arguments}."),
    "call.no_name": _("%(column)s: the call “%(value)s” has no tool name."),
    "conversation.unread": _(
        "%(column)s: EvalHub cannot read %(names)s, which may contain a tool call or message content. Remove that part, or use the OpenAI chat message format."
    ),
    "conversation.not_a_message": _("%(column)s: “%(value)s” is not a message. A message has a role and content."),
    "conversation.unknown_role": _("%(column)s: “%(role)s” is not a role. Use system, user, assistant or tool."),
}
