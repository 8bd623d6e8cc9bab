from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "judge.no_verdict": _("The reply contains no complete JSON verdict."),
    "judge.copied_verdict": _("The reply only repeats a verdict that is already in the conversation."),
    "judge.several_verdicts": _("The reply contains several different verdicts."),
    "judge.missing_dimension": _("The reply has no level for %(dimension)s."),
    "judge.bad_level": _("The reply gives %(dimension)s the level %(level)s, which is not one of 1 to 5."),
    "judge.off_scale": _("The reply gives %(dimension)s the level %(level)s, which is not one of 1 to %(n)s."),
    "judge.not_true_or_false": _("The reply gives %(dimension)s the score %(level)s, which is not true or false."),
    "judge.bad_checklist": _("The reply for %(dimension)s is not a list with one entry for each point (%(n)s in all)."),
    "judge.no_choices": _("The endpoint answered without “choices”, so its reply is not a chat completion."),
    "judge.timed_out": _(
        "No complete reply arrived within %(seconds)g seconds. For a slow model, raise channel.timeout."
    ),
    "judge.prompt_cut": _(
        "The endpoint truncated the prompt: it read only %(tokens)s tokens of a prompt with %(characters)s characters. Raise the model’s context length. For Ollama, set OLLAMA_CONTEXT_LENGTH."
    ),
    "judge.too_long": _("The request has too many tokens for this model. Use a judge with a higher limit."),
    "judge.out_of_tokens": _(
        "The model ran out of tokens before it finished its reply. Raise its token limit, or reduce its reasoning, under models.parameters."
    ),
    "judge.refused": _("The model refused to answer: %(words)s"),
    "judge.filtered": _("The endpoint’s content filter blocked the request or the reply."),
}
