"""One piece of feedback in its normal form, and what in it is a sign of trouble."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import Field, field_serializer

from evalhub.core.adapters import write_messages
from evalhub.core.config.feedback import DEFAULT_SCALE, FIELDS, FeedbackSettings, Meaning
from evalhub.core.privacy.erased_records import ERASED, kept_fields
from evalhub.core.records.case import question_key
from evalhub.core.records.entries import Entry
from evalhub.core.values import Value

Thumb = Literal["up", "neutral", "down"]
DEFAULT_RATING_RULE = {"rating_scale": DEFAULT_SCALE, "max_bad_rating": 2}


class Action(Value):
    """One raw event: a thing that the user did in a conversation."""

    id: str
    meaning: Meaning
    at: datetime


class FeedbackRecord(Value):
    """A field that no row has stated stays unset, so that a later row changes only what it says."""

    id: str = ""
    user_id: str = ""
    query: str = ""
    answer: str = ""
    history: list[Entry] = Field(default_factory=list)
    context: Any = None
    keywords: list[str] = Field(default_factory=list)
    trace_id: str = ""
    case_id: str = ""
    timestamp: datetime | None = None
    retry_count: int | None = None
    dwell_time: float | None = None
    task_completion: bool | None = None
    rating: float | Thumb | None = None
    comment: str = ""
    metadata: dict[str, Any] = Field(default_factory=dict)
    # Sources differ in their scales, so a rating keeps the rule that it was read under.
    rating_scale: tuple[float, float] = DEFAULT_SCALE
    max_bad_rating: float = 2
    updated_at: datetime | None = None
    actions: list[Action] = Field(default_factory=list)

    @field_serializer("history")
    def whole(self, history: list[Entry]) -> list[dict[str, Any]]:
        """Unset fields are not stored, but an entry cannot be read back without its kind."""
        return [entry.model_dump(mode="json", exclude_none=True) for entry in history]

    @property
    def question_key(self) -> str:
        return question_key(self.query, self.history) if self.query else ""

    @property
    def stated(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def corrected_by(self, later: "FeedbackRecord") -> "FeedbackRecord":
        """A row that is older by its own clock was resent: it only fills in."""
        ours, theirs = self.updated_at or self.timestamp, later.updated_at or later.timestamp
        old, new = (later, self) if ours and theirs and theirs < ours else (self, later)
        metadata = old.metadata | new.metadata
        return old.model_copy(update=new.stated | ({"metadata": metadata} if metadata else {}))


class Revision(Value):
    """What a row said about an event, and the imports that held such a row."""

    imports: list[int]
    record: FeedbackRecord | None = None  # not stored a second time where it is the event's own record


class Signals(NamedTuple):
    """None where the feedback does not say. A missing signal flags nothing."""

    retries: bool | None
    short_dwell: bool | None
    unfinished: bool | None
    bad_rating: bool | None

    @property
    def reasons(self) -> list[str]:
        return [name for name, raised in zip(self._fields, self, strict=True) if raised]


def signals_of(record: FeedbackRecord, settings: FeedbackSettings) -> Signals:
    retries, dwell, completed, rating = record.retry_count, record.dwell_time, record.task_completion, record.rating
    if isinstance(rating, float):
        rating = "down" if rating <= record.max_bad_rating else "up"
    return Signals(
        retries=None if retries is None else retries > settings.max_retries,
        short_dwell=None if dwell is None else dwell < settings.min_dwell_seconds,
        unfinished=None if completed is None else not completed,
        bad_rating=None if rating is None else rating == "down",
    )


def feedback_row(record: FeedbackRecord) -> dict[str, Any]:
    """Every field, with None for one that is unknown."""
    row = {name: None if (value := getattr(record, name)) in ("", []) else value for name in FIELDS}
    row["history"] = write_messages(record.history) or None
    if isinstance(record.rating, float) and record.rating.is_integer():
        row["rating"] = int(record.rating)
    if (rule := {name: getattr(record, name) for name in DEFAULT_RATING_RULE}) != DEFAULT_RATING_RULE:
        row |= rule
    return row | ({"metadata": record.metadata} if record.metadata else {})


_FEEDBACK_KEEPS = {
    *("id", "trace_id", "case_id", "timestamp", "updated_at", "actions"),
    *("retry_count", "dwell_time", "task_completion", "rating", "rating_scale", "max_bad_rating"),
}


def erase_feedback(feedback: FeedbackRecord) -> FeedbackRecord:
    """It has no question, so that it can never become a draft."""
    return FeedbackRecord(**kept_fields(feedback, _FEEDBACK_KEEPS), comment=ERASED)
