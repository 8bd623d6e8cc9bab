"""The exports of analytics tools, known by their columns."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from evalhub.core.config.feedback import FeedbackSettings
from evalhub.core.messages import UserError
from evalhub.core.tables.cells import excerpt, typed
from evalhub.core.tables.headers import column_key
from feedback.parsing.signal_cells import thumb

Cells = dict[str, Any]
_ABOUT_SATISFACTION = re.compile("rating|feedback|quality|thumb|helpful|satisf|csat|stars?(?![a-z])|like|vote")
_AGAINST = re.compile("^(?!.*up).*down(?:vote|(?![a-z]))|dislike|unhelpful|dissatisf")  # true is a thumb down
_MEASURED = re.compile("latency|duration|cost|token|(?<![a-z])(?:time|count)|error|halluc|toxic")  # and less is better
# Code and model judges send scores too, under such names as quality, helpfulness and likelihood.
_GIVEN_BY_A_USER = re.compile(
    r"(?<![a-z])(?:rating|feedback|thumbs?|csat|nps|stars?|(?:dis)?like[sd]?|(?:up|down)?vote[sd]?|(?:un)?helpful"
    r"|(?:dis)?satisf\w*|comment)(?![a-z])|user.?(?:score|rating|feedback)|thumbs?(?:up|down)|反馈|满意|评价|点赞|点踩"
)
_BY_A_MACHINE = re.compile(r"(?<![a-z])(?:llm|judge|auto|model|predicted)(?![a-z])")
_ALSO_A_VERDICT = {"yes", "no", "true", "false", "good", "bad", "ok", "positive", "negative", "neutral", "是", "否"}
_SURVEY_ANSWER = "properties.$survey_response"  # a later question's adds its number or its id


def _nothing_more(values: Cells, settings: FeedbackSettings) -> Cells | None:
    return {}


@dataclass(frozen=True)
class Preset:
    name: str
    known_by: tuple[str, ...]
    columns: dict[str, tuple[str, ...]]
    payload: str = ""  # the column under which the product's own fields lie
    in_utc: bool = False  # times that name no zone
    derive: Callable[[Cells, FeedbackSettings], Cells | None] = _nothing_more  # more fields; None if not feedback


def _posthog(values: Cells, settings: FeedbackSettings) -> Cells | None:
    if values.get("event") == "survey sent" and values.get("properties.$ai_trace_id"):
        return _posthog_survey(values, settings)
    metric = typed(values.get("properties.$ai_metric_name"))
    if not _ABOUT_SATISFACTION.search(metric) or _MEASURED.search(metric):
        return {}
    value = values.get("properties.$ai_metric_value")
    return {"rating": _against(value) if _AGAINST.search(metric) else value}


def _posthog_survey(values: Cells, settings: FeedbackSettings) -> Cells:
    """Each answer comes as an event of its own, and the submission joins them. A thumb is 1 for up and 2 for down."""
    answers = [value for name, value in values.items() if name.startswith(_SURVEY_ANSWER) and value is not None]
    numbers = [number for answer in answers if (number := typed(answer).removesuffix(".0")).isdecimal()]
    words = [str(word) for answer in answers for word in (answer if isinstance(answer, list) else [answer])]
    rating = {"1": "up", "2": "down"}.get(numbers[0]) if numbers else None
    if numbers and not rating and not settings.columns.get("rating", "").startswith(_SURVEY_ANSWER):
        raise UserError("feedback.not_a_thumb", value=excerpt(numbers[0]))
    comment = "\n".join(word for word in words if typed(word).removesuffix(".0") not in numbers)
    return {"id": values.get("properties.$survey_submission_id"), "rating": rating, "comment": comment or None}


def _against(value: Any) -> str | None:
    return "down" if typed(value) in ("true", "1", "1.0") else None


def _amplitude(values: Cells, settings: FeedbackSettings) -> Cells | None:
    """A session is named for the millisecond it began, which two users can share. -1 is no session."""
    session = typed(values.get("session_id"))
    return {} if session in ("", "-1") else {"conversation_id": f"{values.get('amplitude_id') or ''}-{session}"}


def _langfuse(values: Cells, settings: FeedbackSettings) -> Cells | None:
    """Files are in snake case. The API is in camel case, and puts text in `value` too."""
    score = {column_key(name): value for name, value in values.items()}
    name, value = typed(score.get("name")), score.get("value")
    text = score.get("stringvalue") or value
    if not _is_users_score(score, text, settings):
        return None
    fields = {"trace_id": score.get("subjectid") if score.get("subjectkind") == "trace" else None}
    match typed(score.get("datatype")):
        case "numeric" | "boolean" if _AGAINST.search(name):
            return fields | {"rating": _against(value)}
        case "numeric":
            return fields | {"rating": value}
        case "boolean":
            return fields | {"rating": {"1": "up", "0": "down"}.get(typed(value).removesuffix(".0"), value)}
    return fields | {"rating" if thumb(text) else "comment": text}


def _is_users_score(score: Cells, text: Any, settings: FeedbackSettings) -> bool:
    """A user's click and a program's check both arrive through the API, so only the name tells them apart."""
    if typed(score.get("source")) == "eval" or typed(score.get("datatype")) == "correction":
        return False
    if settings.scores:
        return typed(score.get("name")) in map(typed, settings.scores)
    name = typed(re.sub("(?<=[a-z])(?=[A-Z])", " ", str(score.get("name"))))
    if _MEASURED.search(name) or _BY_A_MACHINE.search(name):
        return False
    return bool(_GIVEN_BY_A_USER.search(name) or (thumb(text) and typed(text) not in _ALSO_A_VERDICT))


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
    Preset(
        "Dify",
        known_by=("feedback_id", "user_query", "feedback_rating"),
        columns={
            "id": ("feedback_id",),
            "user_id": ("from_end_user_id",),
            "answer": ("ai_response",),
            "timestamp": ("feedback_date",),
            "rating": ("feedback_rating",),
            "comment": ("feedback_comment",),
        },
        in_utc=True,
    ),
]
NESTED = ("properties", "event_properties", "subject")


def preset_for(columns: Iterable[str]) -> Preset | None:
    found = set(map(column_key, columns))
    return next((preset for preset in PRESETS if found.issuperset(map(column_key, preset.known_by))), None)
