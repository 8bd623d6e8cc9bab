"""A case in its normal form, whatever file or API it came from."""

import re
from typing import Any, Literal

from evalhub.core.records.entries import Entry, Turn
from evalhub.core.values import Value, digest, folded

Risk = Literal["low", "medium", "high"]


CaseStatus = Literal["draft", "active", "retired", "rejected"]


_PLAIN_MARKS = str.maketrans("、。〜", ",.~", "\u200b\ufeff")


_NEEDS_NO_SPACE = r"[,.;:!?~()\u2e80-\u9fff]"


_IDLE_SPACE = re.compile(rf" (?:(?<={_NEEDS_NO_SPACE} )|(?={_NEEDS_NO_SPACE}))")


class ExpectedCall(Value):
    name: str
    arguments: dict[str, Any] | None = None  # None accepts any


class ToolReply(Value):
    name: str
    arguments: Any = None  # None answers a call with any
    result: Any = None
    error: str | None = None


class CaseRecord(Value):
    case_id: str
    input: str  # may be empty if there is a scenario, and the simulated user then speaks first
    user_scenario: str = ""
    history: list[Entry] = []
    context: Any = None
    tool_replies: list[ToolReply] | None = None  # empty lets no decorated tool run; None lets all run
    category: str = ""
    risk_level: Risk | None = None
    min_score: float | None = None
    expected_answer: str = ""
    expected_answer_points: list[str] = []
    expected_keywords: list[str] = []
    expected_intent: str = ""
    expected_documents: list[str] = []  # the ids of the passages to retrieve
    required_tools: list[str] = []
    forbidden_tools: list[str] = []
    expected_calls: list[ExpectedCall] | None = None  # empty expects no call; None expects nothing
    case_rules: list[dict[str, Any]] = []  # in the shape of [[rules]]; see config.case_rules
    metadata: dict[str, Any] = {}
    # These belong to the case and not to one version. None leaves them unchanged.
    known_failure: bool | None = None
    status: CaseStatus | None = None
    tags: list[str] | None = None
    suites: list[str] | None = None  # where an import that names no suite puts the case

    @property
    def is_in_use(self) -> bool:
        return self.status in {None, "active"}

    @property
    def content(self) -> "CaseRecord":
        unset = {
            name: None for name in ("known_failure", "status", "tags", "suites") if getattr(self, name) is not None
        }
        return self.model_copy(update=unset) if unset else self

    @property
    def digest(self) -> str:
        return digest(self.content.model_dump(mode="json", exclude_defaults=True))

    @property
    def question_key(self) -> str:
        """Equal for repeats of one question with the same history."""
        return question_key("\n".join(filter(None, [self.input, self.user_scenario])), self.history)


def question_key(question: str, history: list[Entry]) -> str:
    said = [entry.text if isinstance(entry, Turn) else entry.name for entry in history]
    return digest([_normalised(text) for text in [*said, question]])


def _normalised(text: str) -> str:
    """Without letter case, full-width forms, closing punctuation, and spaces beside punctuation or Chinese."""
    plain = text.lower() if text.isascii() else folded(text).translate(_PLAIN_MARKS)
    spaced = " ".join(plain.split())
    return _IDLE_SPACE.sub("", spaced).rstrip(",.;:!?~")
