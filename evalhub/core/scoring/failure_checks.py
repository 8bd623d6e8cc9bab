"""Asking the judge whether an answer shows one known type of failure. The reply is a score, and decides no verdict."""

from evalhub.core.config.settings import Config
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.rubric import Dimension
from evalhub.core.records.scales.yes_no import NO, YES
from evalhub.core.records.scores import Score
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.prompt import Prompt, build_prompt
from evalhub.core.scoring.reply import Attempt
from evalhub.core.values import Value

QUESTION = "shows_failure"
PREFIX = "type:"
ANCHORS = {NO: "The agent does not make this mistake.", YES: "The agent makes this mistake."}


class FailureCheck(Value):
    """A failure type as it was when a run started."""

    type_id: int
    name: str  # also the name of the score
    description: str = ""

    @property
    def cause(self) -> str:
        """Stored on the results that show the failure."""
        return f"{PREFIX}{self.type_id}"

    def prompt(self, case: CaseRecord, trace: TraceRecord, config: Config) -> Prompt:
        question = f"Does the agent make this mistake? {self.name}\n{self.description}".strip()
        dimension = Dimension.model_validate(
            {"name": QUESTION, "scale": "yes_no", "description": question, "anchors": ANCHORS}
        )
        return build_prompt(case, trace, config.model_copy(update={"dimensions": [dimension]}))


def failure_score(attempt: Attempt) -> Score:
    """True if the answer shows the failure. A failed call is unknown."""
    if not attempt.marks:
        return Score(reason=str(attempt.error or ""))
    return Score(value=attempt.marks[0].level == YES, reason=attempt.marks[0].reason)
