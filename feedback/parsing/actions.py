"""Signals from raw events. A conversation keeps its actions, so they may come in any order, in any number of files."""

from collections.abc import Container
from typing import Any

from evalhub.core.config.feedback import FeedbackSettings, Meaning
from feedback.parsing.record import Action, FeedbackRecord

_DECIDES: dict[Meaning, set[str]] = {
    "asked": {"query", "answer", "history", "context", "keywords", "trace_id", "case_id"},
    "rated": {"rating", "rating_scale", "max_bad_rating", "comment"},
}


def with_action(known: FeedbackRecord | None, row: FeedbackRecord, settings: FeedbackSettings) -> FeedbackRecord:
    """The conversation, with one more raw event taken in."""
    known, action = known or FeedbackRecord(), row.actions[0]
    actions = [*(other for other in known.actions if other.id != action.id), action]
    actions.sort(key=lambda each: (each.at, each.id))
    decided = _DECIDES.get(action.meaning, set()) if _speaks_for_its_kind(action, actions) else set()
    fields = row.stated | known.stated | {name: value for name, value in row.stated.items() if name in decided}
    fields |= {"actions": actions, "timestamp": actions[0].at} | _derived(actions, settings.events)
    return FeedbackRecord(**fields)


def _speaks_for_its_kind(action: Action, actions: list[Action]) -> bool:
    """The first question, and the last rating."""
    alike = [other for other in actions if other.meaning == action.meaning]
    return action is alike[0 if action.meaning == "asked" else -1]


def _derived(actions: list[Action], recorded: Container[Meaning]) -> dict[str, Any]:
    """What the source does not record stays unknown, and so does a conversation that has not ended."""
    meanings = [action.meaning for action in actions]
    signals: dict[str, Any] = {}
    if "retried" in recorded and ("asked" in meanings or "retried" in meanings):
        signals["retry_count"] = meanings.count("retried")
    if "completed" in recorded and ("completed" in meanings or "left" in meanings):
        signals["task_completion"] = "completed" in meanings
    if "left" in meanings:
        left = max(action.at for action in actions if action.meaning == "left")
        asked = [action.at for action in actions if action.meaning in ("asked", "retried") and action.at <= left]
        too_coarse = left in asked and not (left.second or left.microsecond)  # the same minute, or the same day
        signals["dwell_time"] = (left - asked[-1]).total_seconds() if asked and not too_coarse else None
    return signals
