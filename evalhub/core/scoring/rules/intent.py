from typing import Literal

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, normalised, passed


class Intent(Rule):
    title = _("Expected intent")
    description = _("The intent that the agent reports must be the case’s expected intent.")
    always_on = True
    reasons = {
        "rule.intent.kept": _("The intent was %(intent)s, as expected."),
        "rule.intent.wrong": _("The intent was %(got)s, not %(wanted)s."),
    }

    type: Literal["intent"]

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def check(self, trial: Trial) -> Finding | None:
        got, wanted = trial.trace.intent, trial.case.expected_intent
        if not got or not wanted:
            return None
        if normalised(got) != normalised(wanted):
            return failed("rule.intent.wrong", got=got, wanted=wanted)
        return passed("rule.intent.kept", intent=got)
