from typing import Literal

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.arguments import is_named_in_any_case
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed


class ForbiddenTools(Rule):
    title = _("Forbidden tools")
    description = _("The agent must not call the case’s forbidden tools.")
    always_on = True
    reasons = {
        "rule.forbidden.kept": _("No forbidden tool was called."),
        "rule.forbidden.called": _("Step %(step)s: %(tool)s is forbidden in this case."),
    }

    type: Literal["forbidden_tools"]

    def needs_calls(self, trial: Trial) -> bool:
        return bool(trial.case.forbidden_tools)

    def check(self, trial: Trial) -> Finding | None:
        for call in trial.trace.calls:
            if is_named_in_any_case(call.name, trial.case.forbidden_tools):
                return failed("rule.forbidden.called", call)
        return passed("rule.forbidden.kept") if trial.case.forbidden_tools else None
