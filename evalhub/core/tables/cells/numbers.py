import math
import re
from collections.abc import Iterable
from typing import Any, Literal

from evalhub.core.limits import MAX_COUNT
from evalhub.core.messages import UserError
from evalhub.core.tables.cells.scalars import excerpt, typed

DecimalMark = Literal[".", ","]

_UNCLEAR = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_GROUPED = re.compile(r"(?P<whole>[+-]?\d{1,3}(?P<gap>[,. '’])\d{3}((?P=gap)\d{3})*)((?!(?P=gap))[.,](?P<part>\d+))?")
_FRACTION = re.compile(r"[+-]?\d[\d,. '’]*?([.,])(\d{1,2}|\d{4,})")


def number(value: Any, column: str, mark: DecimalMark | None = None) -> float | None:
    """`mark` is what `decimal_mark` found in the rest of the column. Without it, 1,234 is refused."""
    if type(value) is float and math.isfinite(value):
        return value
    if not (spelled := typed(value).replace("−", "-")):
        return None
    if unclear := _UNCLEAR.fullmatch(spelled):
        if mark is None and unclear[1] == ",":
            raise UserError("cell.ambiguous_number", column=column, value=excerpt(value))
        if mark and mark != unclear[1]:
            spelled = spelled.replace(unclear[1], "")
    if _DECIMAL.fullmatch(spelled):
        result = float(spelled.replace(",", "."))
    elif grouped := _GROUPED.fullmatch(spelled):
        result = float(f"{grouped['whole'].replace(grouped['gap'], '')}.{grouped['part'] or 0}")
    else:
        result = math.nan
    if not math.isfinite(result):
        raise UserError("cell.not_a_number", column=column, value=excerpt(value))
    return result


def count(value: Any, column: str, least: int = 0) -> int | None:
    if type(value) is int and least <= value <= MAX_COUNT:
        return value
    if (result := number(value, column)) is None:
        return None
    if not result.is_integer() or not least <= result <= MAX_COUNT:
        raise UserError("cell.not_a_count", column=column, value=excerpt(value), least=least, most=MAX_COUNT)
    return int(result)


def needs_mark(value: Any) -> bool:
    return isinstance(value, str) and bool(_UNCLEAR.fullmatch(typed(value)))


def decimal_mark(values: Iterable[Any]) -> DecimalMark | None:
    """What numbers such as 12,5 say about 1.234 in the same column. None if nothing, or both."""
    fractions = (_FRACTION.fullmatch(typed(value)) for value in values if isinstance(value, str))
    marks: set[DecimalMark] = {"," if fraction[1] == "," else "." for fraction in fractions if fraction}
    return marks.pop() if len(marks) == 1 else None
