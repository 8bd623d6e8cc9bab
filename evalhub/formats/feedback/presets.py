"""The exports of analytics tools, known by their columns."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from evalhub.formats.cells.scalars import typed
from evalhub.formats.feedback.signal_cells import thumb
from evalhub.formats.tables.headers import column_key

Cells = dict[str, Any]
_ABOUT_SATISFACTION = re.compile("rating|feedback|quality|thumb|helpful|satisf|csat|stars?(?![a-z])|like|vote")
_AGAINST = re.compile("^(?!.*up).*down(?:vote|(?![a-z]))|dislike|unhelpful|dissatisf")  # true is a thumb down
_MEASURED = re.compile("latency|duration|cost|token|(?<![a-z])(?:time|count)|error|halluc|toxic")  # and less is better


def _nothing_more(values: Cells) -> Cells | None:
    return {}


@dataclass(frozen=True)
class Preset:
    name: str
    known_by: tuple[str, ...]
    columns: dict[str, tuple[str, ...]]
    payload: str = ""  # the column under which the product's own fields lie
    in_utc: bool = False  # times that name no zone
    derive: Callable[[Cells], Cells | None] = _nothing_more  # more fields, or None for a row that is not feedback


def _posthog(values: Cells) -> Cells | None:
    metric = typed(values.get("properties.$ai_metric_name"))
    if not _ABOUT_SATISFACTION.search(metric) or _MEASURED.search(metric):
        return {}
    value = values.get("properties.$ai_metric_value")
    return {"rating": _against(value) if _AGAINST.search(metric) else value}


def _against(value: Any) -> str | None:
    return "down" if typed(value) in ("true", "1", "1.0") else None


def _amplitude(values: Cells) -> Cells | None:
    """A session is named for the millisecond it began, which two users can share. -1 is no session."""
    session = typed(values.get("session_id"))
    return {} if session in ("", "-1") else {"conversation_id": f"{values.get('amplitude_id') or ''}-{session}"}


def _langfuse(values: Cells) -> Cells | None:
    """Files are in snake case. The API is in camel case, and puts text in `value` too."""
    score = {column_key(name): value for name, value in values.items()}
    name = typed(score.get("name"))
    if typed(score.get("source")) == "eval" or _MEASURED.search(name):  # a model judge, or no user's opinion
        return None
    fields = {"trace_id": score.get("subjectid") if score.get("subjectkind") == "trace" else None}
    value = score.get("value")
    match typed(score.get("datatype")):
        case "numeric" | "boolean" if _AGAINST.search(name):
            return fields | {"rating": _against(value)}
        case "numeric":
            return fields | {"rating": value}
        case "boolean":
            return fields | {"rating": {"1": "up", "0": "down"}.get(typed(value).removesuffix(".0"), value)}
    text = score.get("stringvalue") or value
    return fields | {"rating" if thumb(text) else "comment": text}


PRESETS = [
    Preset(
        "PostHog",
        known_by=("event", "distinct_id", "uuid"),
        columns={
            "id": ("uuid",),
            "user_id": ("distinct_id",),
            "trace_id": ("properties.$ai_trace_id",),
            "comment": ("properties.$ai_feedback_text",),
            "conversation_id": ("properties.conversation_id", "properties.$session_id"),
        },
        payload="properties",
        in_utc=True,
        derive=_posthog,
    ),
    Preset(
        "Amplitude",
        known_by=("event_type", "event_time", "event_properties"),
        columns={"id": ("uuid", "$insert_id"), "timestamp": ("event_time",), "event": ("event_type",)},
        payload="event_properties",
        in_utc=True,
        derive=_amplitude,
    ),
    Preset(
        "Mixpanel",
        known_by=("event", "properties.time", "properties.distinct_id"),
        columns={
            "id": ("properties.$insert_id",),
            "user_id": ("properties.distinct_id",),
            "timestamp": ("properties.time",),
            "conversation_id": ("properties.conversation_id", "properties.session_id"),
        },
        payload="properties",
    ),
    Preset(
        "Langfuse",
        known_by=("name", "value", "data_type", "source"),
        columns={"trace_id": ("subject.traceId",), "updated_at": ("updated_at",)},
        in_utc=True,
        derive=_langfuse,
    ),
]
NESTED = ("properties", "event_properties", "subject")


def preset_for(columns: Iterable[str]) -> Preset | None:
    found = set(map(column_key, columns))
    return next((preset for preset in PRESETS if found.issuperset(map(column_key, preset.known_by))), None)
