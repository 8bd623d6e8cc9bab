"""What EvalHub tells people, as a code with parameters, so that each reader gets it in their own language."""

from collections.abc import Callable, Sequence
from typing import Any

from evalhub.core.messages.catalogue import CATALOGUE
from evalhub.core.messages.catalogue.marking import gettext_noop
from evalhub.core.messages.catalogue.stock_rubric import STOCK_RUBRIC, STOCK_WORDING
from evalhub.core.values import Value

_translate: Callable[[str], str] = str


def translate_with(gettext: Callable[[str], str]) -> None:
    """Lets the web app supply its translations to code that does not import Django."""
    global _translate
    _translate = gettext


class Message(Value):
    """A parameter is text, a number, another message, or a list of those."""

    code: str
    params: dict[str, Any] = {}

    def __str__(self) -> str:
        return _translate(CATALOGUE[self.code]) % {name: _spell(name, value) for name, value in self.params.items()}


def _spell(name: str, value: Any) -> Any:
    if isinstance(value, dict):  # a nested message, read back from storage
        return Message(**value)
    if isinstance(value, list | tuple):
        return _translate(gettext_noop(", ")).join(str(_spell(name, item)) for item in value)
    return translated(value) if name in {"dimension", "dimensions"} else value


def translated(text: str) -> str:
    """For a rubric's words. The default rubric has translations, and a team's own stands as written."""
    return _translate(text) if text in STOCK_WORDING or text in STOCK_RUBRIC else text


def message(code: str, /, **params: Any) -> Message:
    return Message(code=code, params=params)


def some_of(names: Sequence[str], most: int = 5, *, total: int = 0) -> Message | list[str]:
    """As a parameter: the first few, and how many more there are. Give the ``total`` if some are already left out."""
    more = (total or len(names)) - most
    return message("and_more", names=list(names[:most]), n=more) if more > 0 else list(names)


class UserError(Exception):
    """Bad input or usage: a form error on a page, status 400 in the API, exit code 2 in a terminal."""

    def __init__(self, code: str, /, **params: Any) -> None:
        self.message = message(code, **params)
        super().__init__(self.message)

    @staticmethod
    def of(message: Message) -> "UserError":
        return UserError(message.code, **message.params)

    def at(self, file: str, line: int | None = None) -> "UserError":
        if line is None:
            return UserError("in_file", file=file, cause=self.message)
        return UserError("at_line", file=file, line=line, cause=self.message)
