"""The ``[feedback]`` settings."""

from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from evalhub.core.config.errors import nearest
from evalhub.core.messages import UserError
from evalhub.core.values import Count, Number, Value

Meaning = Literal["asked", "retried", "completed", "left", "rated"]
MEANINGS: tuple[Meaning, ...] = get_args(Meaning)
DEFAULT_SCALE = (1.0, 5.0)

SIGNALS = ("retry_count", "dwell_time", "task_completion", "rating")
LINKS = ("query", "trace_id", "case_id")
FIELDS = (
    *("id", "user_id", "query", "answer", "history", "context", "keywords", "trace_id", "case_id", "timestamp"),
    *(*SIGNALS, "comment"),
)
RAW_FIELDS = ("event", "conversation_id")  # of a file with one row for each thing that a user did


class FeedbackSettings(Value):
    max_retries: Count = Field(2, ge=0)
    min_dwell_seconds: Number = Field(3, ge=0)
    max_bad_rating: Number = 2
    rating_scale: tuple[Number, Number] | None = None  # None is 1 to 5, unless the file suggests otherwise
    dwell_unit: Literal["s", "ms"] = "s"
    date_order: Literal["day_first", "month_first"] | None = None  # None leaves it to the file's own dates
    columns: dict[str, str] = {}  # an empty name leaves the field unread
    events: dict[Meaning, list[str]] = {}
    scores: list[str] = []  # the Langfuse scores that users give, if their names do not show it
    weekly_goal: Count = Field(10, ge=0)

    @field_validator("rating_scale")
    @classmethod
    def rises(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and scale[0] >= scale[1]:
            raise UserError("feedback.scale_order")
        return scale

    @field_validator("columns")
    @classmethod
    def name_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        for field in sorted(columns.keys() - {*FIELDS, *RAW_FIELDS}):
            raise UserError(
                "config.unknown_key", key=f"feedback.columns.{field}", nearest=nearest(field, FIELDS + RAW_FIELDS)
            )
        return columns

    @field_validator("events", mode="before")
    @classmethod
    def one_or_many(cls, events: Any) -> Any:
        if not isinstance(events, dict):
            return events
        return {meaning: [names] if isinstance(names, str) else names for meaning, names in events.items() if names}

    @property
    def bad_rating_limit(self) -> float:
        """On a scale such as 0 to 1, a limit of 2 would flag the best rating too. There the lowest quarter is bad."""
        low, high = self.rating_scale or DEFAULT_SCALE
        return self.max_bad_rating if self.max_bad_rating < high else low + (high - low) / 4
