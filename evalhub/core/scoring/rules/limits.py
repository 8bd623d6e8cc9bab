from typing import Literal, Self

from pydantic import Field, model_validator

from evalhub.core.messages import UserError, message
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed
from evalhub.core.values import Count, Number


class Limits(Rule):
    title = _("Usage limits")
    description = _("The agent must stay within a maximum number of tool calls, tokens or seconds.")
    may_not_apply = False
    reasons = {
        "rule.no_limit": _("The rule %(rule)s has no limit. Set max_tool_calls, max_tokens or max_seconds."),
        "rule.limits.calls": _("tool calls"),
        "rule.limits.tokens": _("tokens"),
        "rule.limits.seconds": _("seconds"),
        "rule.limits.kept": _("Within the limit on %(figures)s."),
        "rule.limits.over": _("Too many %(figure)s: %(used)s, where the limit is %(limit)s."),
    }

    type: Literal["limits"]
    max_tool_calls: Count | None = Field(None, ge=0, title=_("Maximum tool calls"))
    max_tokens: Count | None = Field(None, ge=0, title=_("Maximum tokens"))
    max_seconds: Number | None = Field(None, ge=0, title=_("Maximum seconds"))

    @model_validator(mode="after")
    def limits_something(self) -> Self:
        if self.max_tool_calls is None and self.max_tokens is None and self.max_seconds is None:
            raise UserError("rule.no_limit", rule=self.label)
        return self

    def needs_calls(self, trial: Trial) -> bool:
        return self.max_tool_calls is not None

    def check(self, trial: Trial) -> Finding | None:
        """A figure that the trace did not record is not checked, and the reason names those that were."""
        trace = trial.trace
        seconds = None if trace.latency_ms is None else round(trace.latency_ms / 1000, 6)
        figures = [
            (message("rule.limits.calls"), len(trace.calls), self.max_tool_calls),
            (message("rule.limits.tokens"), self._tokens(trace), self.max_tokens),
            (message("rule.limits.seconds"), seconds, self.max_seconds),
        ]
        known = [(figure, used, limit) for figure, used, limit in figures if used is not None and limit is not None]
        for figure, used, limit in known:
            if used > limit:
                return failed("rule.limits.over", figure=figure, used=used, limit=limit)
        return passed("rule.limits.kept", figures=[figure for figure, *_rest in known]) if known else None

    def _tokens(self, trace: TraceRecord) -> int | None:
        """When the total is unknown, the known part counts only if it is already over the limit."""
        if trace.token_usage.total is not None:
            return trace.token_usage.total
        known = max(trace.token_usage.at_least, sum(call.usage.at_least for call in trace.model_calls))
        return known if self.max_tokens is not None and known > self.max_tokens else None
