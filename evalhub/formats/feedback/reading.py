"""From a row to a masked record."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property, lru_cache
from typing import Any

from evalhub.formats import cells
from evalhub.formats.base import digest
from evalhub.formats.conversations import read_messages
from evalhub.formats.feedback import signal_cells
from evalhub.formats.feedback.columns import MappedRow
from evalhub.formats.feedback.record import DEFAULT_RATING_RULE, Action, FeedbackRecord
from evalhub.formats.feedback.survey import Survey
from evalhub.formats.feedback_settings import DEFAULT_SCALE, SIGNALS, FeedbackSettings, Meaning
from evalhub.formats.fields import metadata
from evalhub.formats.jsontext import as_text, decode_if_json
from evalhub.formats.masked_records import masked_entries
from evalhub.formats.masking import Masker
from evalhub.formats.messages import Message, Refusal

_SAYS_SOMETHING = {"query", "comment", *SIGNALS}
_CUT_SHORT = re.compile(r"[\d ()+-]*[!-~]*…$")


@dataclass
class FeedbackReader:
    settings: FeedbackSettings
    zone: tzinfo
    survey: Survey
    mask: Masker

    def read(self, mapped: MappedRow) -> FeedbackRecord | None:
        """None for a row that is not feedback, such as a page view. A bad row is refused."""
        if problem := mapped.row.problem:
            raise Refusal.of(problem)
        given, layout = mapped.fields, mapped.layout
        is_raw = bool(self.settings.events) and not layout.is_export
        if given is None or (layout.preset and not is_raw and _SAYS_SOMETHING.isdisjoint(given)):
            return None
        meaning = self._meanings.get(cells.text(given.get("event")).strip().casefold()) if is_raw else None
        if is_raw and meaning is None:
            return None

        fields = {name: read(given[name], name) for name, read in self._cells.items() if name in given}
        fields |= self._measures(given, mapped)
        if "metadata" in mapped.flat or not layout.used.issuperset(mapped.flat):
            fields["metadata"] = self.mask(metadata(mapped.row.values, layout.used))
        fields = {name: value for name, value in fields.items() if value or value == 0}
        if "id" not in fields:
            fields["id"] = _content_id(_telling(fields, meaning, given.get("conversation_id")))
        return FeedbackRecord(**(self._as_action(fields, meaning, given) if meaning else fields))

    @cached_property
    def _meanings(self) -> dict[str, Meaning]:
        return {name.strip().casefold(): meaning for meaning, names in self.settings.events.items() for name in names}

    @cached_property
    def _rating(self) -> Callable[[Any, Any], Any]:
        return _remembering(signal_cells.rating)

    @cached_property
    def _cells(self) -> dict[str, Callable[[Any, str], Any]]:
        mask = self.mask
        return {
            "id": self._id,
            "trace_id": cells.optional_id,
            "case_id": cells.optional_id,
            "user_id": lambda value, name: mask(cells.optional_id(value, name)),
            **dict.fromkeys(["query", "answer", "comment"], self._text),
            "history": lambda value, name: masked_entries(read_messages(value, name, self.zone), mask),
            "context": lambda value, name: mask(decode_if_json(value if isinstance(value, str) else as_text(value))),
            "keywords": lambda value, name: mask(cells.words(value, name)),
            "retry_count": _remembering(cells.count),
            "task_completion": _remembering(cells.yes_no),
        }

    def _text(self, value: Any, name: str) -> str:
        return str(self.mask(value if isinstance(value, str) else cells.text(value)))

    def _id(self, value: Any, name: str) -> str:
        """An id stays exact, unless it holds an address. A token alone is too short to keep millions of ids apart."""
        exact = cells.optional_id(value, name)
        return digest([self.mask.key.hex(), exact]) if "@" in exact and self.mask(exact) != exact else exact

    def _measures(self, given: dict[str, Any], mapped: MappedRow) -> dict[str, Any]:
        """The fields whose reading depends on the file: its zone, its unit and its scale."""
        layout, fields = mapped.layout, dict[str, Any]()
        zone = UTC if layout.preset and layout.preset.in_utc else self.zone
        for name in ("timestamp", "updated_at"):
            if name in given:
                moment = cells.time(given[name], name, zone, self.settings.date_order or self.survey.date_order)
                fields[name] = moment and moment.astimezone(UTC)
        if "dwell_time" in given:
            unit = "s" if layout.is_export else self.settings.dwell_unit
            fields["dwell_time"] = signal_cells.dwell_seconds(given["dwell_time"], unit, self.survey.decimal_mark)
        if "rating" in given:
            rule = _exported_rule(given, self.settings) if layout.is_export else self.settings
            scale = rule.rating_scale or DEFAULT_SCALE
            fields["rating"] = self._rating(given["rating"], scale)
            if isinstance(fields["rating"], float):
                fields |= {"rating_scale": scale, "max_bad_rating": rule.bad_rating_limit}
        return fields

    def _as_action(self, fields: dict[str, Any], meaning: Meaning, given: dict[str, Any]) -> dict[str, Any]:
        conversation = self._id(given.get("conversation_id"), "conversation_id") or fields.get("trace_id")
        if not conversation or "timestamp" not in fields:
            raise Refusal("row.blank", column="timestamp" if conversation else "conversation_id")
        action = Action(id=fields["id"], meaning=meaning, at=fields["timestamp"])
        return fields | {"id": conversation, "actions": [action]}


def masked_message(message: Message, mask: Masker) -> Message:
    """A refusal quotes its cell, and cuts a long one short, perhaps in the middle of an address."""

    def masked(value: Any) -> Any:
        if isinstance(value, Message):
            return masked_message(value, mask)
        if isinstance(value, list):
            return list(map(masked, value))
        return _CUT_SHORT.sub("…", mask(value)) if isinstance(value, str) else value

    return Message(code=message.code, params={name: masked(value) for name, value in message.params.items()})


def _remembering(read: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """For a column that holds the same few texts over and over."""
    remembered = lru_cache(maxsize=256)(read)
    return lambda value, detail: (remembered if isinstance(value, str) else read)(value, detail)


def _exported_rule(given: dict[str, Any], settings: FeedbackSettings) -> FeedbackSettings:
    if "rating_scale" not in given:
        return settings.model_copy(update=DEFAULT_RATING_RULE) if settings.rating_scale else settings
    try:
        scale = cells.structured(given["rating_scale"], "rating_scale")
        return FeedbackSettings(rating_scale=scale, max_bad_rating=given.get("max_bad_rating", 2))
    except ValueError:
        raise Refusal("feedback.scale_order") from None


def _telling(fields: dict[str, Any], meaning: Meaning | None, conversation: Any) -> dict[str, Any]:
    """What tells a row with no id from any other. One question of a conversation stays itself when its rating comes."""
    if meaning:
        return fields | {"event": [meaning, conversation]}
    if conversation is None or not {"timestamp", "query"} <= fields.keys():
        return fields
    return {"conversation": conversation, "timestamp": fields["timestamp"], "query": fields["query"]}


def _content_id(fields: dict[str, Any]) -> str:
    """The same in CSV as in JSON, and under any rating rule."""
    content = {name: value for name, value in fields.items() if name not in DEFAULT_RATING_RULE}
    content["history"] = [entry.model_dump(mode="json", exclude_defaults=True) for entry in fields.get("history", [])]
    content["metadata"] = sorted((key, as_text(value)) for key, value in fields.get("metadata", {}).items())
    return digest({name: as_text(value) for name, value in content.items()})
