from typing import Literal

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, normalised, passed


class Keywords(Rule):
    title = _("Expected keywords")
    description = _("The answer must contain the case’s expected keywords.")
    reasons = {
        "rule.keywords.kept": _("The answer has every expected keyword."),
        "rule.keywords.lacking": _("The answer does not mention %(keywords)s."),
    }

    type: Literal["keywords"]

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def check(self, trial: Trial) -> Finding | None:
        answer, keywords = normalised(trial.trace.final_answer), trial.case.expected_keywords
        if lacking := [keyword for keyword in keywords if normalised(keyword) not in answer]:
            return failed("rule.keywords.lacking", keywords=lacking)
        return passed("rule.keywords.kept") if keywords else None
