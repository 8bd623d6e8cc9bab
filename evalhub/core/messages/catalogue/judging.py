from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "verdict.agent_failed": _("The agent failed: %(error)s"),
    "verdict.under_floor": _("A judge put %(dimension)s under its floor of %(floor)s."),
    "verdict.low_score": _("The judges’ score of %(score)s is under the pass mark of %(min_score)s."),
    "verdict.incomplete_trace": _(
        "The trace does not record all tool calls in a form that can be read, so the rules about them could not be checked."
    ),
    "verdict.judge_failed": _("The judge gave no score. %(cause)s"),
    "verdict.nothing_to_check": _("Nothing was checked: no rule applies, and no judge scored it."),
    "verdict.missing": _("There is no trace for this case."),
    "verdict.waiting": _("Not scored yet."),
    "judge.no_verdict": _("The reply holds no complete JSON verdict."),
    "judge.copied_verdict": _("The reply only repeats a verdict that stands in the conversation."),
    "judge.several_verdicts": _("The reply holds several verdicts that differ."),
    "judge.missing_dimension": _("The reply has no level for %(dimension)s."),
    "judge.bad_level": _("The reply gives %(dimension)s the level %(level)s, which is not one of 1 to 5."),
    "judge.no_choices": _("The endpoint answered without “choices”, so its reply is not a chat completion."),
    "judge.timed_out": _("No whole reply came within %(seconds)g seconds. For a slow model, raise channel.timeout."),
    "judge.prompt_cut": _(
        "The endpoint cut the prompt: it read only %(tokens)s tokens of a prompt with %(characters)s characters. Raise the model’s context length. For Ollama, set OLLAMA_CONTEXT_LENGTH."
    ),
    "judge.too_long": _("The request has too many tokens for this model. Use a judge with a higher limit."),
    "judge.out_of_tokens": _(
        "The model ran out of tokens before it finished its reply. Raise its token limit, or reduce its reasoning, under models.parameters."
    ),
    "judge.refused": _("The model refused to answer: %(words)s"),
    "judge.filtered": _("The endpoint’s content filter blocked the request or the reply."),
    "channel.quoted": _("%(problem)s The endpoint said: %(words)s"),
    "channel.error_in_reply": _("The endpoint replied with an error: %(detail)s"),
    "channel.daily_quota_spent": _("The provider’s daily quota is spent. Resume when it has been reset."),
    "channel.azure_path": _(
        "The endpoint has no chat completions at this address. For Azure, %(variable)s should end with /openai/v1, or be a deployment’s address with its api-version."
    ),
    "config.reserved_parameter": _("models.parameters cannot set %(name)s for %(model)s, because EvalHub sets it."),
    "channel.unset": _("No judge endpoint is set. Set %(variable)s, for example to https://api.openai.com/v1."),
    "channel.bad_address": _("%(variable)s is not an address that starts with http:// or https://."),
    "channel.untidy_key": _(
        "%(variable)s holds spaces, a line break or other characters that no key has. Copy the key again."
    ),
    "channel.no_key": _("The endpoint wants a key. Set %(variable)s."),
    "channel.wrong_key": _(
        "The endpoint rejected the key in %(variable)s. Check that it is whole and from this provider."
    ),
    "channel.quota_spent": _("The provider’s quota or balance is spent. Top it up, then resume."),
    "channel.unknown_model": _(
        "The endpoint does not know the model %(model)s. Correct the judge’s name in the settings, and then rescore the run, which keeps the judges that it started with."
    ),
    "channel.long_wait": _("The endpoint asks for a wait of %(minutes)s minutes. Resume after that."),
    "channel.rate_limited": _(
        "The endpoint keeps refusing calls for its rate limit. Wait, or lower evaluation.concurrency."
    ),
    "channel.status": _("The endpoint answered %(status)s: %(detail)s"),
    "channel.dead_proxy": _(
        "The endpoint could not be reached through the proxy. Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY."
    ),
    "channel.unreachable": _("The endpoint could not be reached. Check %(variable)s, and that the server is running."),
    "channel.path_too_long": _(
        "The endpoint has no such path. %(variable)s should end with a single /v1, and nothing after it."
    ),
    "channel.path_lacks_v1": _(
        "The endpoint has no chat completions at this address. %(variable)s usually ends with /v1."
    ),
    "cause.rule": _("Broke the rule %(rule)s"),
    "cause.under_floor": _("Under the floor for %(dimension)s"),
    "cause.low_score": _("The judges’ score is under the pass mark"),
    "cause.agent_failed": _("The agent crashed or timed out"),
    "cause.judge_failed": _("The judge gave no score"),
    "cause.incomplete_trace": _("The trace is incomplete"),
    "cause.nothing_to_check": _("Nothing to check"),
    "cause.missing": _("No trace"),
    "estimate.no_judge": _("No judge is named, so the run costs nothing."),
    "estimate.unpriced": _(
        "Judging %(answers)s answers takes about %(tokens)s tokens. The cost is unknown, with no price for %(models)s."
    ),
    "estimate.amount": _("Judging %(answers)s answers costs about %(low)s %(currency)s."),
    "estimate.range": _(
        "Judging %(answers)s answers costs about %(low)s %(currency)s, and up to %(high)s if the arbiter sees them all."
    ),
    "estimate.basis": _(
        "That takes the answers to be as long as in the suite’s last run, which has %(known)s of the %(n)s cases. Any other counts without an answer, and will cost more."
    ),
}
