from typing import Literal

from pydantic import Field

from evalhub.core.messages import some_of
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.records.scores import Score
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed, unscored
from evalhub.core.values import Count, Number


class Retrieval(Rule):
    title = _("Retrieval")
    description = _(
        "The agent must retrieve the case’s expected documents. The share that it found is the score “recall”."
    )
    reasons = {
        "rule.retrieval.unrecorded": _("The trace does not record which passages were retrieved."),
        "rule.retrieval.no_ids": _("Some passages have no id, so they cannot be compared with the expected documents."),
        "rule.retrieval.low": _("Retrieved %(found)s of the %(n)s expected documents. Missing: %(missing)s."),
        "rule.retrieval.low_at_k": _(
            "The first %(k)s passages include %(found)s of the %(n)s expected documents. Missing: %(missing)s."
        ),
        "rule.retrieval.ok": _("Retrieved %(found)s of the %(n)s expected documents."),
    }

    type: Literal["retrieval"]
    min_recall: Number = Field(1, ge=0, le=1, title=_("Minimum recall"))
    k: Count | None = Field(
        None, ge=1, title=_("Number of passages"), description=_("Only the first passages count. If empty, all count.")
    )

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def measure(self, trial: Trial) -> dict[str, Score]:
        if not (expected := set(trial.case.expected_documents)):
            return {}
        missing = self._missing(trial)
        return {"recall": Score(value=None if missing is None else (len(expected) - len(missing)) / len(expected))}

    def check(self, trial: Trial) -> Finding | None:
        if not (n := len(set(trial.case.expected_documents))):
            return None
        if (missing := self._missing(trial)) is None:
            return unscored("rule.retrieval.unrecorded" if trial.trace.retrieved is None else "rule.retrieval.no_ids")
        found = n - len(missing)
        if found / n >= self.min_recall:
            return passed("rule.retrieval.ok", found=found, n=n)
        if self.k:
            return failed("rule.retrieval.low_at_k", k=self.k, found=found, n=n, missing=some_of(missing))
        return failed("rule.retrieval.low", found=found, n=n, missing=some_of(missing))

    def _missing(self, trial: Trial) -> list[str] | None:
        """None if it cannot be known: a passage with no id could be any of the documents."""
        if trial.trace.retrieved is None:
            return None
        passages = trial.trace.retrieved[: self.k]
        ids = {passage.id for passage in passages}
        missing = [name for name in dict.fromkeys(trial.case.expected_documents) if name not in ids]
        return None if missing and "" in ids else missing
