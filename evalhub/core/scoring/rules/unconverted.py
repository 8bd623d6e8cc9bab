from typing import Any, Literal

from pydantic import Field

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, unscored


class Unconverted(Rule):
    title = _("Not converted")
    description = _("A check from another tool that EvalHub cannot run. The case cannot pass while it has this rule.")
    is_offered = False
    reasons = {
        "rule.unconverted": _(
            "The imported check %(check)s was not converted, so this case cannot pass. Edit the case’s rules."
        ),
    }

    type: Literal["unconverted"]
    original: Any = Field(None, title=_("Original"))

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def check(self, trial: Trial) -> Finding | None:
        return unscored("rule.unconverted", check=self.label)
