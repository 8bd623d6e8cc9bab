import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal

from dateutil import parser

from evalhub.core.messages import UserError
from evalhub.core.tables.cells.scalars import excerpt, typed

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
