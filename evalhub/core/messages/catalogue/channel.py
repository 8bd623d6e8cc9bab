"""Problems with the judges' endpoint."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "channel.quoted": _("%(problem)s The endpoint said: %(words)s"),
    "channel.error_in_reply": _("The endpoint replied with an error: %(detail)s"),
    "channel.daily_quota_spent": _("The provider’s daily quota is used up. Resume the run after the quota resets."),
    "channel.azure_path": _(
        "The endpoint has no chat completions at this address. For Azure, %(variable)s should end with /openai/v1, or be a deployment’s address with its api-version."
    ),
    "channel.unset": _("No judge endpoint is set. Set %(variable)s, for example to https://api.openai.com/v1."),
    "channel.saved_address": _("“Address” (Settings, Judges)"),
    "channel.saved_key": _("“Key” (Settings, Judges)"),
    "channel.bad_address": _("%(variable)s is not an address that starts with http:// or https://."),
    "channel.untidy_key": _(
        "%(variable)s contains spaces, a line break or other characters that are not valid in a key. Copy the key again."
    ),
    "channel.no_key": _("The endpoint requires a key. Set %(variable)s."),
    "channel.wrong_key": _(
        "The endpoint rejected the key in %(variable)s. Check that the key is complete and is for this provider."
    ),
    "channel.quota_spent": _("The provider’s quota or balance is used up. Add credit, then resume the run."),
    "channel.unknown_model": _(
        "The endpoint does not know the model %(model)s. Correct the judge’s name in the settings, then rescore the run. Resuming does not help, because a run keeps the judges that it started with."
    ),
    "channel.long_wait": _("The endpoint asks EvalHub to wait %(minutes)s minutes. Resume the run after that."),
    "channel.rate_limited": _(
        "The endpoint keeps refusing calls because of its rate limit. Wait, or lower evaluation.concurrency."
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
}
