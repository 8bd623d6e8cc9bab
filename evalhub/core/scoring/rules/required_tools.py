from typing import Literal

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.arguments import is_named
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed


class RequiredTools(Rule):
    title = _("Required tools")
    description = _("The agent must call the case’s required tools.")
    always_on = True
    reasons = {
        "rule.required.kept": _("Every required tool was called."),
        "rule.required.lacking": _("Required, but never called: %(tools)s."),
    }

    type: Literal["required_tools"]

    def needs_calls(self, trial: Trial) -> bool:
        return bool(trial.case.required_tools)

    def check(self, trial: Trial) -> Finding | None:
        required, calls = trial.case.required_tools, trial.trace.calls
        if lacking := [tool for tool in required if not any(is_named(call.name, [tool]) for call in calls)]:
            return failed("rule.required.lacking", tools=lacking)
        return passed("rule.required.kept") if required else None
