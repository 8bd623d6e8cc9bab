"""What every rule is given, and what it returns."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, Field

from evalhub.core.config.tools import Tools
from evalhub.core.messages import Message, message
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall
from evalhub.core.records.scores import Score
from evalhub.core.records.trace import TraceRecord
from evalhub.core.values import Number, Value, folded, split_names

Names = Annotated[list[str], AfterValidator(split_names)]
ONE_PER_LINE = _("One per line.")
PATTERNS = _("One per line. A * matches any text.")


class Trial(NamedTuple):
    """One attempt at a case, with the project's ``[tools]`` settings."""

    case: CaseRecord
    trace: TraceRecord
    tools: Tools
    scores: Mapping[str, Score] = {}  # from the trace, the scorers and the rules


class Finding(NamedTuple):
    passed: bool | None  # None leaves the result unscored
    reason: Message
    step: int | None = None


class Rule(Value):
    """One ``[[rules]]`` entry. Each field is a setting, and its title and description label it in the rule's form."""

    title: ClassVar[str]
    description: ClassVar[str]
    reasons: ClassVar[dict[str, str]]  # by code. Results store the codes, so never rename or remove one
    choices: ClassVar[dict[str, str]] = {}  # a label for each value of a Literal setting
    always_on: ClassVar[bool] = False  # it applies with its defaults where no rule of its type is configured
    may_not_apply: ClassVar[bool] = True  # if not, a case's own rule that checks nothing leaves the result unscored
    is_offered: ClassVar[bool] = True  # under Settings, Rules

    type: str
    name: str = Field("", title=_("Name"), description=_("If empty, the rule is named after its type."))
    weight: Number = Field(1, ge=0, title=_("Weight"))
    required: bool = Field(
        True, title=_("Required"), description=_("If not required, failing this rule only lowers the score.")
    )
    category: str = Field("", title=_("Only this category"))

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if cls.__abstractmethods__:
            raise TypeError(f"The rule {cls.__name__} has no check.")

    @property
    def label(self) -> str:
        return self.name or self.type

    @abstractmethod
    def check(self, trial: Trial) -> Finding | None:
        """None where the rule does not apply."""

    def measure(self, trial: Trial) -> dict[str, Score]:
        """Named scores, which every rule's check can then read."""
        return {}

    def needs_calls(self, trial: Trial) -> bool:
        """If so, a trace that did not record its tool calls is unscored."""
        return True


def passed(code: str, /, **params: Any) -> Finding:
    return Finding(True, message(code, **params))


def failed(code: str, call: ToolCall | None = None, /, **params: Any) -> Finding:
    """The call at fault gives the reason its ``step`` and ``tool``."""
    if call is None:
        return Finding(False, message(code, **params))
    return Finding(False, message(code, step=call.step, tool=call.name, **params), call.step)


def unscored(code: str, /, **params: Any) -> Finding:
    """The rule applies, but what it checks is not known."""
    return Finding(None, message(code, **params))


def normalised(text: str) -> str:
    """Without the differences that a reader would not count: case, full-width forms and runs of spaces."""
    return " ".join(folded(text).split())
