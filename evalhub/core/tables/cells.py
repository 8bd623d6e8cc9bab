"""Typed values from cells or JSON. Each reader takes a value and its column's name, for the error.

A blank gives None, or an empty text or list.
"""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, Literal, TypeVar

from dateutil import parser

from evalhub.core.json_text import as_text, decode
from evalhub.core.limits import MAX_COUNT, MAX_ID_LENGTH
from evalhub.core.messages import UserError

T = TypeVar("T")

_MISSING = {"", "-", "--", "—", "–", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "none", "\\n"}
# What exports write for no name or id. "NA" may be a region, and "None" an intent.
_NO_NAME = {"-", "n/a", "#n/a", "nan", "null", "undefined", "\\n"}
_YES = ("true", "t", "yes", "y", "1", "1.0", "✓", "✔", "√", "done", "completed", "是", "是的", "真", "完成", "已完成")
_NO = ("false", "f", "no", "n", "0", "0.0", "✗", "✘", "×", "unfinished", "incomplete", "否", "不是", "假", "未完成")
_YES_NO = dict.fromkeys([*_YES, "已解决"], True) | dict.fromkeys([*_NO, "未解决"], False)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)

DecimalMark = Literal[".", ","]

_UNCLEAR = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_GROUPED = re.compile(r"(?P<whole>[+-]?\d{1,3}(?P<gap>[,. '’])\d{3}((?P=gap)\d{3})*)((?!(?P=gap))[.,](?P<part>\d+))?")
_FRACTION = re.compile(r"[+-]?\d[\d,. '’]*?([.,])(\d{1,2}|\d{4,})")

_SENTENCE_BREAKS = (r"[\r\n]+", r"\|", r"[;；]")
_WORD_BREAK = r"[\r\n|;；，、]|(?<!\d),|,(?!\d{3}\b)"  # not the comma of 1,000
_BULLET = re.compile(r"^\s*(?:[-*•]\s+|\d{1,2}(?:[.)]\s+|、))", re.MULTILINE)
_STRING = re.compile(r"""(['"])(?:(?!\1)[^\\]|\\.?)*+(?:\1|\Z)(?P<gap>\s*+(?=[a-z]{0,2}['"]))?""", re.DOTALL)
_LONGEST_LITERAL = 1_000_000  # Python's parser takes a hundred times the text in memory

DateOrder = Literal["day_first", "month_first"]

_YEARS = range(1900, 3000)
_EXCEL_DAYS = range(20_000, 80_000)  # 1954 to 2119
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_PACKED = re.compile(r"\d{8}|20\d{10}|\d{14}")  # 20260524, 202605240905 or 20260524090500
_YEAR_LAST = re.compile(r"(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})(?!\d)")
_CHINESE_DATE = re.compile(r"(\d{4}) ?年 ?(\d{1,2}) ?月 ?(\d{1,2}) ?[日号]?(?: ?(?:星期|周)[一二三四五六日天])?")
_CHINESE_CLOCK = re.compile(r"(\d{1,2})[时点](?:(\d{1,2})分?(?:(\d{1,2})秒)?)?")
_HALF_DAY = re.compile(r"(凌晨|早上|上午|下午|晚上) ?([\d:]+)")
_MIDNIGHT = re.compile(r"晚上 ?12")  # of which day?
_DOTTED_CLOCK = re.compile(r"(?<=\d[ T])(\d{1,2})\.(\d\d)(?:\.(\d\d))?$")  # ISO would read 09.05 as a fraction
_NAME_AFTER_OFFSET = re.compile(r"(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,5})$")  # as JavaScript and Go print a time
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")  # dateutil would read UTC+8 as eight hours behind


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


def number(value: Any, column: str, mark: DecimalMark | None = None) -> float | None:
    """`mark` is what `decimal_mark` found in the rest of the column. Without it, 1,234 is refused."""
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) is int and abs(value) <= MAX_COUNT:
        return float(value)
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


def structured(value: Any, column: str) -> Any:
    """JSON in a cell. A value that is not text is taken as it is."""
    if not isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    try:
        return decode(value.strip())
    except UserError as error:
        if (spelled := _python_as_json(value.strip())) is None:
            raise UserError("cell.invalid_json", column=column, value=excerpt(value), cause=error.message) from None
        return decode(spelled)


def _python_as_json(text: str) -> str | None:
    """pandas writes lists and objects into cells as Python prints them, and arrays as NumPy does: with no commas."""
    if len(text) > _LONGEST_LITERAL or not text.startswith(("[", "{")):
        return None
    text = _STRING.sub(lambda match: match[0] + ("," if match["gap"] is not None else ""), text)  # or Python joins them
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.dumps(ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def mapping(value: Any, column: str) -> dict[str, Any] | None:
    data = structured(value, column)
    if data is None or isinstance(data, dict):
        return data
    raise UserError("cell.not_an_object", column=column, value=excerpt(value))


def items(value: Any, column: str) -> list[Any] | None:
    """A JSON list, one object alone, or words typed with separators. A blank is None, unlike an empty list."""
    if value is None:
        return None
    if isinstance(value, str) and not value.lstrip().startswith(("[", "{")):
        return None if _is_missing(value) else _parts(value, _WORD_BREAK)
    data = structured(value, column)
    return data if data is None or isinstance(data, list) else [data]


def words(value: Any, column: str) -> list[str]:
    """Names or keywords."""
    found = items(value, column) or []
    if any(isinstance(item, dict | list) for item in found):
        raise UserError("cell.not_a_list", column=column, value=excerpt(value))
    return [word for item in found if (word := as_text(item).strip())]


def sentences(value: Any, column: str) -> list[str]:
    """Like `words`, but a comma is part of the text, and only the strongest separator in the cell splits it."""
    if not isinstance(value, str) or value.lstrip().startswith("[") or _is_missing(value):
        return words(value, column)
    separator = next((each for each in _SENTENCE_BREAKS if re.search(each, value.strip())), "\n")
    return [_BULLET.sub("", part) for part in _parts(value, separator)]


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in re.split(separator, text) if part.strip()]


def _is_missing(text: str) -> bool:
    return text.isspace() or (len(text) < 10 and not typed(text))


def time(value: Any, column: str, zone: tzinfo, order: DateOrder | None = None) -> datetime | None:
    """A time with no zone is in `zone`. `order` is what `date_order` found in the rest of the column."""
    if not (spelled := typed(value).upper()):
        return None
    if date := _YEAR_LAST.match(spelled):
        spelled = _year_first(date, order, column) + spelled[date.end() :]
    with suppress(ValueError, ArithmeticError, OSError):
        moment = _from_number(spelled) if _NUMBER.fullmatch(spelled) else _from_text(spelled)
        if moment.year in _YEARS:
            return moment.replace(tzinfo=zone) if moment.utcoffset() is None else moment
    raise UserError("cell.not_a_time", column=column, value=excerpt(value))


def needs_order(value: Any) -> bool:
    return isinstance(value, str) and bool(_YEAR_LAST.match(value.strip()))


def date_order(values: Iterable[Any]) -> DateOrder | None:
    """What dates such as 24/05/2026 say about 03/04/2026 in the same column. None if nothing, or both."""
    dates = (_YEAR_LAST.match(value.strip()) for value in values if isinstance(value, str))
    orders = {order for date in dates if date and (order := _evident_order(date))}
    return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[2])
    if second <= 12 < first <= 31:
        return "day_first"
    return "month_first" if first <= 12 < second <= 31 else None


def _year_first(date: re.Match[str], order: DateOrder | None, column: str) -> str:
    first, second, year = map(int, date.groups())
    order = _evident_order(date) or order
    could_lead_with_year = year < 100 and order != "month_first"  # 26/05/24
    if could_lead_with_year or (order is None and first != second and max(first, second) <= 12):
        raise UserError("cell.ambiguous_date", column=column, value=excerpt(date.string))
    month, day = (second, first) if order == "day_first" else (first, second)
    return f"{year + 2000 if year < 100 else year}-{month:02}-{day:02}"


def _from_number(digits: str) -> datetime:
    if _PACKED.fullmatch(digits):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    number = float(digits.replace(",", "."))
    if int(number) in _EXCEL_DAYS:
        return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:  # 1973 to 2286
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(digits)


def _from_text(text: str) -> datetime:
    if len(text) > 100 or _MIDNIGHT.search(text):
        raise ValueError(text)
    text = _DOTTED_CLOCK.sub(_with_colons, text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _CHINESE_DATE.sub(r"\1-\2-\3 ", text)
    text = _CHINESE_CLOCK.sub(_with_colons, text)
    text = _HALF_DAY.sub(lambda half: f"{half[2]} {'PM' if half[1] in ('下午', '晚上') else 'AM'}", text)
    text = _NAME_AFTER_OFFSET.sub("", _NAMED_OFFSET.sub("", text))
    if not re.match(r"\d{4}\D|.*[A-Z]{3}", text):  # neither the year first nor a month's name
        raise ValueError(text)
    # dateutil fills in what is missing from a default, so two defaults show whether the date was whole.
    one: datetime = parser.parse(text, default=datetime.fromisoformat("2000-01-01"), tzinfos=_offset)
    other: datetime = parser.parse(text, default=datetime.fromisoformat("2004-03-03"), tzinfos=_offset)
    if one != other or str(one.year) not in text or re.match(rf"{one.year}\D0?(1[3-9]|[23]\d)\D", text):
        raise ValueError(text)
    return one


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(part.zfill(2) for part in clock.groups("0"))


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:  # CST is in China, Cuba and Chicago
        raise ValueError(name)
    return seconds
