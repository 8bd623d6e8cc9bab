"""A first guess at how to read an unfamiliar export, for a person to confirm."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC
from statistics import median
from typing import Any

from evalhub.core.adapters import read_messages
from evalhub.core.config.feedback import FeedbackSettings, Meaning
from evalhub.core.json_text import decode_if_json
from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from feedback.parsing import signal_cells
from feedback.parsing.columns import MappedRow

MOST_COLUMNS = 200
MOST_EVENTS = 40

# In order: a column goes to the first field that it suits.
_HINTS = {
    "trace_id": r"trace",
    "conversation_id": r"(conversation|session|thread|chat) (id|key)|会话",
    "user_id": r"(user|customer|member|visitor|account) ?(id|no|key)|^(uid|user|customer)$|用户 ?(id|编号)|会员号",
    "id": r"^((feedback|event|message|msg|row|record|ticket|log) )?(id|uuid|ref|no|key)$"
    r"|^(记录|反馈|消息|评价|工单)? ?(id|编号|流水号)$",
    "retry_count": r"retr(y|ies)|regenerat|rephras|重试|重问|重新",
    "dwell_time": r"dwell|time (on|spent)|(view|read|stay)|duration|seconds|secs|停留|时长",
    "timestamp": r"time|date|created|when|\bat$|^ts$|^day$|时间|日期",
    "task_completion": r"(?<!in)(?<!un)(?<!unre)(?<!not )(complet|solved|success|done|finish)|(?<!未)(完成|解决)",
    "rating": r"rating|stars?\b|score|thumb|csat|vote|satisf|feedback|评分|评价|满意|星|赞",
    "history": r"history|历史|上文",
    "comment": r"comment|remark|note|feedback|备注|留言|意见|评论|反馈内容",
    "answer": r"answer|reply|response|output|completion|(bot|agent|assistant) (said|message|text)|回答|回复|答案",
    "query": r"question|prompt|query|utterance|input|ask|message|said|text|问题|提问|输入|咨询",
    "event": r"^(event|action)( name| type)?$|事件|动作",
}
# A column about the question, such as its type, is not the question.
_ABOUT_A_TEXT = (
    r"\b(id|type|kind|category|topic|tags?|status|language|source|channel)$"
    r"|(类型|分类|类别|标签|状态|来源|渠道|编号|人)$"
)
_EVENT_HINTS: dict[Meaning, str] = {
    "retried": r"retr[yi]|regenerat|rephras|重试|重新",
    "rated": r"\brat(e|ed|ing)\b|thumb|vote|feedback|评分|评价",
    "completed": r"\b(complet|resolved|done|finish)|(?<!未)(完成|解决)",
    "left": r"left|leave|exit|clos|abandon|\bend|离开|退出|关闭",
    "asked": r"\bask|question|prompt|query|message sen|send|提问|发送",
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "retry_count": lambda value: cells.count(value, ""),
    "dwell_time": lambda value: signal_cells.dwell_seconds(value, "s", "."),
    "timestamp": lambda value: cells.time(value, "", UTC, "day_first"),
    "task_completion": lambda value: cells.yes_no(value, ""),
    "rating": signal_cells.rating_number,
    "history": read_messages,
}


@dataclass(frozen=True)
class Proposal:
    mapping: dict[str, Any]  # keys of [feedback]
    values: dict[str, list[Any]]  # each column's, without blanks
    preset: str

    def event_names(self, column: str) -> list[str]:
        return _commonest(self.values.get(column, []))


def propose(rows: Sequence[MappedRow], settings: FeedbackSettings) -> Proposal:
    """What the settings or the file's own names already say comes first."""
    values = _by_column(rows)
    layouts = [row.layout for row in rows]
    preset = next((layout.preset.name for layout in layouts if layout.preset), "")
    columns = {field: found[0] for layout in layouts for field, found in layout.places.items() if field != "updated_at"}
    derived = {field for row in rows for field in row.fields or ()} - columns.keys()
    if not any(layout.is_export for layout in layouts) and preset != "Langfuse":
        for field in [field for field in _HINTS if field not in {*columns, *derived, *settings.columns}]:
            free = (column for column in values if column not in columns.values())
            if suited := [column for column in free if _suits(field, column, values[column])]:
                columns[field] = _most_varied(suited, values) if field == "query" else suited[0]

    def of(field: str) -> list[Any]:
        return values.get(columns.get(field, ""), [])

    mapping = settings.model_dump(mode="json") | {"columns": settings.columns | columns}
    if settings.rating_scale is None:
        mapping |= _scale(columns.get("rating", ""), _readable("rating", of("rating")))
    if "dwell_unit" not in settings.model_fields_set:
        mapping["dwell_unit"] = _unit(columns.get("dwell_time", ""), _readable("dwell_time", of("dwell_time")))
    if not settings.events and columns.keys().isdisjoint({"retry_count", "dwell_time", "task_completion"}):
        mapping["events"] = _events(_commonest(of("event")))
    return Proposal(mapping, values, preset)


def _by_column(rows: Sequence[MappedRow]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = defaultdict(list)

    def note(name: str, value: Any, depth: int) -> None:
        if name in values or len(values) < MOST_COLUMNS:
            values[name] += [] if value is None else [value]
            if depth and isinstance(nested := decode_if_json(value), dict):
                for key, item in nested.items():
                    note(f"{name}.{key}", item, depth - 1)

    for row in rows:
        for name, value in row.row.values.items():
            note(name, value, depth=2)
    return dict(values)


def _most_varied(columns: list[str], values: dict[str, list[Any]]) -> str:
    """Questions differ from row to row, and their subjects repeat. The first column wins unless it varies little."""
    variety = {column: len(set(map(str, values[column]))) for column in columns}
    return next(column for column in columns if 2 * variety[column] > max(variety.values()))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def _suits(field: str, column: str, values: list[Any]) -> bool:
    last = column.rpartition(".")[2]
    if not values or last.startswith("$") or not re.search(_HINTS[field], _words(last)):
        return False
    if field in _READERS:
        return len(_readable(field, values, blanks=True)) >= 0.8 * len(values)
    if field == "id":  # or rows that differ would be taken for one
        return len(set(map(str, values))) >= 0.8 * len(values)
    is_prose = any(isinstance(value, str) and not value.isdigit() for value in values)
    return (is_prose and not re.search(_ABOUT_A_TEXT, _words(last))) or field not in ("query", "answer", "comment")


def _readable(field: str, values: list[Any], *, blanks: bool = False) -> list[Any]:
    read = []
    for value in values:
        try:
            read.append(_READERS[field](value))
        except UserError:
            continue
    return [value for value in read if blanks or value is not None]


def _scale(column: str, ratings: list[float]) -> dict[str, Any]:
    """A stray 9 among stars does not make a scale of 10. Its row is rejected, where the user sees it."""
    if not ratings:
        return {}
    ratings = sorted(ratings)
    strays = max(len(ratings) // 50, 1 if len(ratings) > 3 else 0)
    low, high = ratings[0], ratings[-1 - strays]
    if low < 1 <= ratings[strays] and 1 < high <= 5:
        low = 1
    if low == high == 1 and not re.search(r"thumb|vote|like|helpful|赞", _words(column)):
        return {"rating_scale": [1, 5]}  # as thumbs, the worst rating would be mistaken for the best
    top = next((top for top in (1, 5, 10) if high <= top), 100)
    bottom = -1 if low < 0 else 0 if low < 1 or top in (1, 100) else 1
    if (bottom, top) == (1, 5):
        return {"rating_scale": [1, 5]}
    return {"rating_scale": [bottom, top], "max_bad_rating": {1: bottom, 5: 2, 10: 4, 100: 40}[top]}


def _unit(column: str, dwells: list[float]) -> str:
    if re.search(r"\bms\b|milli|毫秒", _words(column)):
        return "ms"
    says_seconds = re.search(r"\b(s|secs?|seconds)\b|秒", _words(column))
    return "ms" if dwells and median(dwells) > 1000 and not says_seconds else "s"


def _commonest(values: list[Any]) -> list[str]:
    return [name for name, _ in Counter(cells.text(value).strip() for value in values).most_common(MOST_EVENTS)]


def _events(names: list[str]) -> dict[Meaning, list[str]]:
    events: dict[Meaning, list[str]] = defaultdict(list)
    for name in names:
        meaning = next((each for each, hint in _EVENT_HINTS.items() if re.search(hint, _words(name))), None)
        if meaning and not name.startswith("$"):
            events[meaning].append(name)
    return dict(events) if "asked" in events and len(events) > 1 else {}
