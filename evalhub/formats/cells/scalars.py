import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any, TypeVar

from evalhub.formats.jsontext import as_text
from evalhub.formats.limits import MAX_COUNT, MAX_ID_LENGTH
from evalhub.formats.messages import Refusal

T = TypeVar("T")

_MISSING = {"", "-", "--", "—", "–", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "none", "\\n"}
_YES_NO = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "✓", "✔", "√", "done", "completed", "是", "是的", "对", "真", "完成", "已完成"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "✗", "✘", "×", "unfinished", "incomplete", "否", "不是", "不", "错", "假", "未完成"], False),
}
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?\d{1,3}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*)((?!(?P=mark))[.,](?P<part>\d+))?"
)


def shown(value: Any) -> str:
    """Short enough for a message."""
    spelled = as_text(value)
    return spelled if len(spelled) <= 60 else f"{spelled[:59]}…"


def typed(value: Any) -> str:
    """What was typed in a cell that is not free text: half-width, lower case, and empty for N/A and its like."""
    spelled = unicodedata.normalize("NFKC", as_text(value)).strip().lower()
    return "" if spelled in _MISSING else spelled


def text(value: Any, column: str = "") -> str:
    """Free text, unchanged. Any value can be read as text."""
    return as_text(value)


def label(value: Any, column: str) -> str:
    """A short name, such as a category or a model."""
    name = as_text(value).strip()
    if len(name) > MAX_ID_LENGTH:
        raise Refusal("cell.too_long", column=column, value=shown(name), limit=MAX_ID_LENGTH)
    return name


def identifier(value: Any, column: str) -> str:
    if isinstance(value, dict | list | bool):
        raise Refusal("cell.not_an_id", column=column, value=shown(value))
    if isinstance(value, date):
        raise Refusal("cell.id_became_date", column=column, value=shown(value))
    name = label(value, column)
    if _ROUNDED_ID.fullmatch(name) or (isinstance(value, float) and abs(value) >= 1e15):
        raise Refusal("cell.id_rounded", column=column, value=name)
    return name.removesuffix(".0") if isinstance(value, float) else name


def number(value: Any, column: str) -> float | None:
    if not (spelled := typed(value).replace("−", "-")):
        return None
    if _AMBIGUOUS.fullmatch(spelled):
        raise Refusal("cell.ambiguous_number", column=column, value=shown(value))
    if _PLAIN.fullmatch(spelled) or _DECIMAL_COMMA.fullmatch(spelled):
        result = float(spelled.replace(",", "."))
    elif grouped := _GROUPED.fullmatch(spelled):
        result = float(f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['part'] or 0}")
    else:
        result = math.nan
    if not math.isfinite(result):
        raise Refusal("cell.not_a_number", column=column, value=shown(value))
    return result


def count(value: Any, column: str, least: int = 0) -> int | None:
    if (result := number(value, column)) is None:
        return None
    if not result.is_integer() or not least <= result <= MAX_COUNT:
        raise Refusal("cell.not_a_count", column=column, value=shown(value), least=least, most=MAX_COUNT)
    return int(result)


def yes_no(value: Any, column: str) -> bool | None:
    if (spelled := typed(value)) and spelled not in _YES_NO:
        raise Refusal("cell.not_yes_or_no", column=column, value=shown(value))
    return _YES_NO.get(spelled)


def choice(value: Any, column: str, choices: Mapping[str, T]) -> T | None:
    """`choices` maps each lower-case spelling to what it means."""
    if (spelled := typed(value)) and spelled not in choices:
        meanings = list(dict.fromkeys(choices.values()))
        raise Refusal("cell.not_a_choice", column=column, value=shown(value), choices=meanings)
    return choices.get(spelled)
