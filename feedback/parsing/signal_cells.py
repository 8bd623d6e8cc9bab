"""Ratings and dwell times as people and tools write them."""

import re
from datetime import time, timedelta
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.tables.cells import typed
from feedback.parsing.record import Thumb

_WORDS: dict[Thumb, str] = {
    "up": "up thumbup thumbsup upvote like liked good positive helpful satisfied yes true 👍 "
    "好评 好 赞 点赞 满意 非常满意 很满意 有用 有帮助 喜欢 是",
    "neutral": "neutral ok okay 中评 一般",
    "down": "down thumbdown thumbsdown downvote dislike disliked bad negative unhelpful nothelpful dissatisfied "
    "unsatisfied no false 👎 差评 差 踩 点踩 不满意 非常不满意 很不满意 没用 无用 没帮助 没有帮助 不喜欢 否",
}
_THUMBS = {word: thumb for thumb, words in _WORDS.items() for word in words.split()}
_DECORATION = re.compile("[ _\\-\ufe0f\U0001f3fb-\U0001f3ff]")
_STARS = re.compile(r"[★⭐]+☆*")
_COUNTED = re.compile(r"([\d.,]+) ?(?:stars?|颗?星|分|/ ?(\d{1,3}))")
_SECONDS_IN = {"ms": 0.001, "毫秒": 0.001, "min": 60, "minute": 60, "分钟": 60, "s": 1, "sec": 1, "second": 1, "秒": 1}
_WITH_UNIT = re.compile(rf"([\d.,]+) ?({'|'.join(_SECONDS_IN)})s?")
_PLAIN = re.compile(r"[0-9]{1,11}(?:\.[0-9]{1,2})?")  # the usual cell, which can mean only one thing
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d):([0-5]\d(?:\.\d+)?)")


def thumb(value: Any) -> Thumb | None:
    return _THUMBS.get(_DECORATION.sub("", typed(value)))


def rating(value: Any, scale: tuple[float, float]) -> float | Thumb | None:
    number = rating_number(value)
    if number is None:
        return thumb(value)
    low, high = scale
    counted = _COUNTED.fullmatch(_DECORATION.sub("", typed(value))) if isinstance(value, str) else None
    if not low <= number <= high or (counted and counted[2] and int(counted[2]) != high):
        raise UserError("feedback.off_scale", value=cells.excerpt(value), low=f"{low:g}", high=f"{high:g}")
    return number


def rating_number(value: Any) -> float | None:
    """None for a blank or a thumb."""
    spelled = _DECORATION.sub("", typed(value))
    if not spelled or spelled in _THUMBS:
        return None
    if _STARS.fullmatch(spelled):
        return float(len(spelled.rstrip("☆")))
    counted = _COUNTED.fullmatch(spelled)
    try:
        return cells.number(counted[1] if counted else value, "rating")
    except UserError:
        raise UserError("feedback.not_a_rating", value=cells.excerpt(value)) from None


def dwell_seconds(value: Any, unit: str, mark: cells.DecimalMark | None) -> float | None:
    """A unit in the cell overrules the file's."""
    if isinstance(value, timedelta):
        value, unit = value.total_seconds(), "s"
    elif isinstance(value, str) and _PLAIN.fullmatch(value):
        value = float(value)
    elif isinstance(value, str | time):
        spelled = typed(value)
        if clock := _CLOCK.fullmatch(spelled):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
        if with_unit := _WITH_UNIT.fullmatch(spelled):
            value, unit = with_unit.groups()
    number = cells.number(value, "dwell_time", mark)
    if number is not None and not 0 <= number < 1e12:
        raise UserError("feedback.not_a_dwell", value=cells.excerpt(value))
    return None if number is None else round(number * _SECONDS_IN[unit], 6)
