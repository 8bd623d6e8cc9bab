"""Which column of an export holds which field."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC
from functools import lru_cache
from itertools import chain
from typing import Any

from evalhub.core.config.feedback import FIELDS, RAW_FIELDS, SIGNALS, FeedbackSettings
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.tables.headers import column_key
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Row, Upload, none_if_blank
from feedback.parsing import rejected
from feedback.parsing.presets import NESTED, PRESETS, Preset, preset_for

_OTHER_NAMES = {"rating": ("in_app_rating",), "query": ("user_query",), "conversation_id": ("session_id",)}
# Only the first that a file has is read, since a second is rather another column than another spelling.
_IN_CHINESE = {
    "id": ("反馈ID", "反馈编号"),  # a bare 编号 is as often the row's number
    "user_id": ("用户ID", "用户编号"),
    "query": ("用户问题", "问题"),
    "answer": ("回答",),
    "timestamp": ("反馈时间", "日期", "时间"),
    "retry_count": ("重试次数",),
    "dwell_time": ("停留时间", "停留时长", "停留时间(秒)", "停留时长(秒)"),
    "task_completion": ("是否完成", "任务完成", "是否解决"),
    "rating": ("用户评分", "评分", "用户评价", "评价"),
    "comment": ("评论", "备注"),
}
_OF_AN_EXPORT = {"id", "query", *SIGNALS, "reasons"}
_NOT_METADATA = {"metadata", *rejected.ADDED_COLUMNS}
_DATE = re.compile(r"(?!\d+$)([^:]+?)(?:[ T]00:00(?::00)?)?")
_DATE_AS_NUMBER = re.compile(r"(\d{5}|\d{8})(?:\.0)?")  # as a spreadsheet counts days, or as 20260524
_CLOCK = re.compile(r"(?:[上下]午 ?)?\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?", re.IGNORECASE)
_key = lru_cache(maxsize=4096)(column_key)


@dataclass(frozen=True)
class Layout:
    """How to read the rows that have one set of columns."""

    places: dict[str, list[str]]  # for each field, the columns to try
    used: frozenset[str]
    preset: Preset | None
    is_export: bool  # EvalHub's own, which no mapping applies to
    clock: str | None = None  # the column beside the date that may hold the time of day


@dataclass(slots=True)
class MappedRow:
    row: Row
    layout: Layout
    flat: dict[str, Any]  # with nested values under names such as "properties.prompt"
    fields: dict[str, Any] | None  # without blanks; None where a preset knows that the row is not feedback

    def column_of(self, field: str) -> str | None:
        columns = self.layout.places.get(field, [])
        return next((column for column in columns if self.flat[column] is not None), columns[0] if columns else None)

    def header_of(self, field: str) -> str:
        """As the file spells it."""
        column = self.column_of(field) or field
        return self.row.headers.get(column, column)


class ColumnMap:
    def __init__(self, settings: FeedbackSettings, *, with_raw_fields: bool = False) -> None:
        self.settings, self.chosen = settings, settings.columns
        self.fields: tuple[str, ...] = FIELDS + RAW_FIELDS if settings.events or with_raw_fields else FIELDS
        if self.chosen.get("conversation_id") and self.fields == FIELDS:
            self.fields += ("conversation_id",)
        self.is_raw = bool(settings.events)
        parents = [name[:place] for name in self.chosen.values() for place, mark in enumerate(name) if mark == "."]
        self.parents = set(map(column_key, [*NESTED, *parents]))
        self.layout = lru_cache(maxsize=256)(self._layout)

    def read(self, upload: Upload) -> Iterator[MappedRow]:
        return map(self.apply, self.rows(upload))

    def rows(self, upload: Upload) -> Iterator[Row]:
        # Naming columns helps the reader to find the header under a title.
        names = [*FIELDS, *chain(*_IN_CHINESE.values(), *(preset.known_by for preset in PRESETS), self.chosen.values())]
        known = {column_key(name): name for name in reversed(names) if name}
        return read_table(upload, dict.fromkeys(known.values(), ()))

    def apply(self, row: Row) -> MappedRow:
        row = rejected.as_corrected(row)
        flat = self._flatten(row.values)
        layout = self.layout(tuple(flat))
        try:
            derived = layout.preset.derive(flat, self.settings) if layout.preset else {}
        except UserError as error:
            row, derived = replace(row, problem=error.message), {}
        if derived is None:
            return MappedRow(row, layout, flat, None)
        fields = {name: value for name, value in derived.items() if value is not None and name in self.fields}
        for field, columns in layout.places.items():
            for column in columns:
                if flat[column] is not None:
                    fields[field] = flat[column]
                    break
        if derived.get("id"):  # it joins rows that each have an id of their own
            fields["id"] = derived["id"]
        if layout.clock and "timestamp" in fields:
            fields["timestamp"] = _with_clock(fields["timestamp"], flat[layout.clock])
        return MappedRow(row, layout, flat, fields)

    def _flatten(self, values: dict[str, Any]) -> dict[str, Any]:
        flat = dict(values)
        for name, value in values.items():
            if _key(name) in self.parents and isinstance(nested := decode_if_json(value), dict):
                flat |= self._flatten({f"{name}.{key}": none_if_blank(item) for key, item in nested.items()})
        return flat

    def _layout(self, columns: tuple[str, ...]) -> Layout:
        if _OF_AN_EXPORT.issubset(columns):
            own = {name: [name] for name in (*FIELDS, "rating_scale", "max_bad_rating") if name in columns}
            return Layout(own, frozenset({*own, "reasons", *_NOT_METADATA}), None, is_export=True)
        preset = preset_for(columns)
        by_name = {_key(column): column for column in columns} | {column: column for column in columns}

        def present(names: Sequence[str]) -> list[str]:
            return [column for name in names if (column := by_name.get(name) or by_name.get(_key(name)))]

        chosen = {field: present([name]) for field, name in self.chosen.items() if name and field in self.fields}
        taken = {column for found in chosen.values() for column in found}
        places = {}
        for field in (*self.fields, "updated_at"):
            usual = [column for column in present(_usual_names(field, preset)) if column not in taken]
            chinese = [column for column in present(_IN_CHINESE.get(field, ())) if column not in taken]
            if self.chosen.get(field) != "" and (found := chosen.get(field) or usual or chinese[:1]):
                places[field] = found
        stored = (found for field, found in places.items() if self.is_raw or field != "conversation_id")
        used = {column for found in stored for column in found}
        beside = [_key(name).replace("date", "time").replace("日期", "时间") for name in places.get("timestamp", [])]
        clock = next((column for column in present([*beside, "time", "时间"]) if column not in used), None)
        return Layout(places, frozenset(used | _NOT_METADATA), preset, is_export=False, clock=clock)


def _with_clock(when: Any, clock: Any) -> Any:
    day, clock = as_text(when).strip()[:100], as_text(clock).strip()
    if number := _DATE_AS_NUMBER.fullmatch(day):
        with suppress(UserError):
            day = f"{cells.time(number[1], '', UTC, None):%Y-%m-%d}"
    date = _DATE.fullmatch(day)
    return f"{date[1]} {clock}" if date and _CLOCK.fullmatch(clock) else when


def _usual_names(field: str, preset: Preset | None) -> list[str]:
    names = [] if field == "updated_at" else [field, *_OTHER_NAMES.get(field, ())]
    if preset is None:
        return names
    nested = [f"{preset.payload}.{name}" for name in names if preset.payload]
    return [*preset.columns.get(field, ()), *(name for name in names if name != "session_id"), *nested]
