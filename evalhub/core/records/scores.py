"""Named scores, from a trace, a rule or the user's own function."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from evalhub.core.json_text import decode_if_json
from evalhub.core.limits import MAX_SCORE, MAX_SCORES
from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.values import Value, storable

COLUMN_PREFIX = "scores."


class Score(Value):
    value: bool | Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE)] | None = None  # None is unknown
    reason: Annotated[str, AfterValidator(storable)] = ""

    @property
    def number(self) -> float | None:
        return None if self.value is None else float(self.value)


class ScorerOutput(Score):
    """With neither a value nor an error, the scorer does not apply."""

    error: Annotated[str, AfterValidator(storable)] = ""


def values_of(scores: Mapping[str, Score]) -> dict[str, bool | float]:
    """Those that are known."""
    return {name: score.value for name, score in scores.items() if score.value is not None}


def take_scores(values: dict[str, Any]) -> dict[str, Score]:
    """Removes ``scores``, and columns such as ``scores.recall``, from a row. What is no score stays in the row."""
    stated = _by_name(decode_if_json(values.get("scores")))
    if stated is not None:
        values.pop("scores")
    columns = [column for column in values if column.casefold().startswith(COLUMN_PREFIX)]
    named = (stated or {}) | {column[len(COLUMN_PREFIX) :]: values.pop(column) for column in columns}
    if len(named) > MAX_SCORES:
        raise UserError("score.too_many", limit=MAX_SCORES)
    return {
        cells.identifier(name, "scores"): _score(value)
        for name, value in named.items()
        if name.strip() and value is not None
    }


def _by_name(stated: Any) -> dict[str, Any] | None:
    if isinstance(stated, list) and all(isinstance(entry, dict) and "name" in entry for entry in stated):
        by_name = {str(entry["name"]): entry for entry in stated}
        return by_name if len(by_name) == len(stated) else None
    return stated if isinstance(stated, dict) else None


def _score(stated: Any) -> Score:
    fields = stated if isinstance(stated := decode_if_json(stated), dict) else {"value": stated}
    value = _value(fields.get("value"))
    reason = cells.text(fields.get("reason") or fields.get("comment"))
    is_unread = value is None and not reason and (cells.typed(fields.get("value")) or "value" not in fields)
    return Score(value=value, reason=cells.text(stated) if is_unread else reason)


def _value(stated: Any) -> bool | float | None:
    if isinstance(stated, bool):
        return stated
    with suppress(UserError):
        number = cells.number(stated, "scores", "," if isinstance(stated, str) and stated.startswith("0,") else None)
        return number if number is not None and abs(number) <= MAX_SCORE else None
    with suppress(UserError):
        return cells.yes_no(stated, "scores")
    return None
