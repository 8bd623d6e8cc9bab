import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any, TypeVar

from evalhub.core.json_text import as_text
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.messages import UserError

T = TypeVar("T")

_MISSING = {"", "-", "--", "—", "–", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "none", "\\n"}
# What exports write for no name or id. "NA" may be a region, and "None" an intent.
_NO_NAME = {"-", "n/a", "#n/a", "nan", "null", "undefined", "\\n"}
_YES = ("true", "t", "yes", "y", "1", "1.0", "✓", "✔", "√", "done", "completed", "是", "是的", "真", "完成", "已完成")
_NO = ("false", "f", "no", "n", "0", "0.0", "✗", "✘", "×", "unfinished", "incomplete", "否", "不是", "假", "未完成")
_YES_NO = dict.fromkeys([*_YES, "已解决"], True) | dict.fromkeys([*_NO, "未解决"], False)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def excerpt(value: Any) -> str:
    """Short enough for a message."""
    spelled = as_text(value)
    return spelled if len(spelled) <= 60 else f"{spelled[:59]}…"


def typed(value: Any) -> str:
    """What was typed in a cell that is not free text: half-width, lower case, and empty for N/A and its like."""
    if value is None:
        return ""
    spelled = unicodedata.normalize("NFKC", as_text(value)).strip().lower()
    return "" if spelled in _MISSING else spelled


def text(value: Any, column: str = "") -> str:
    """Free text, unchanged. Any value can be read as text."""
    return as_text(value)


def label(value: Any, column: str) -> str:
    """A short name, such as a category or a model."""
    name = _short(value, column)
    return "" if name.lower() in _NO_NAME else name


def _short(value: Any, column: str) -> str:
    name = as_text(value).strip()
    if len(name) > MAX_ID_LENGTH:
        raise UserError("cell.too_long", column=column, value=excerpt(name), limit=MAX_ID_LENGTH)
    return name


def identifier(value: Any, column: str) -> str:
    if isinstance(value, dict | list | bool):
        raise UserError("cell.not_an_id", column=column, value=excerpt(value))
    if isinstance(value, date):
        raise UserError("cell.id_became_date", column=column, value=excerpt(value))
    name = _short(value, column)
    if _ROUNDED_ID.fullmatch(name) or (isinstance(value, float) and abs(value) >= 1e15):
        raise UserError("cell.id_rounded", column=column, value=name)
    return name.removesuffix(".0") if isinstance(value, float) else name


def optional_id(value: Any, column: str) -> str:
    """Rows that say NULL or N/A for an id are not all one trace, event or user."""
    name = identifier(value, column)
    return "" if name.lower() in _NO_NAME or name.lower() == "none" else name


def yes_no(value: Any, column: str) -> bool | None:
    if (spelled := typed(value)) and spelled not in _YES_NO:
        raise UserError("cell.not_yes_or_no", column=column, value=excerpt(value))
    return _YES_NO.get(spelled)


def choice(value: Any, column: str, choices: Mapping[str, T]) -> T | None:
    """`choices` maps each lower-case spelling to what it means."""
    if (spelled := typed(value)) and spelled not in choices:
        meanings = list(dict.fromkeys(choices.values()))
        raise UserError("cell.not_a_choice", column=column, value=excerpt(value), choices=meanings)
    return choices.get(spelled)
