"""The ``[feedback]`` settings."""

from typing import Literal

from pydantic import Field

from evalhub.formats.base import Value


class FeedbackSettings(Value):
    max_retries: int = Field(2, ge=0)
    min_dwell_seconds: float = Field(3, ge=0)
    max_bad_rating: float = 2
    rating_scale: tuple[float, float] | None = None  # None is 1 to 5, unless the file suggests otherwise
    dwell_unit: Literal["s", "ms"] = "s"
    columns: dict[str, str] = {}
