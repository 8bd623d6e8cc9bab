from pydantic import ConfigDict

from evalhub.core.messages import Message, message, some_of
from evalhub.core.values import Value


class CaseNotes(Value):
    """The ids of the cases that the reader of a run should know about, as they were when it started."""

    model_config = ConfigDict(extra="ignore")  # a later release may have saved more in a report

    kept_edits: list[str] = []  # edited in the browser and scored as edited, while the run's file has the old values
    not_current: list[str] = []  # scored in another version than their current one
    retired: list[str] = []

    @property
    def messages(self) -> list[Message]:
        named = {"run.kept_edits": self.kept_edits, "run.not_current": self.not_current, "run.retired": self.retired}
        return [message(code, n=len(ids), cases=some_of(ids, 20)) for code, ids in named.items() if ids]
