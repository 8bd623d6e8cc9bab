"""From a row to a masked record."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property, lru_cache
from typing import Any

from evalhub.core.adapters import read_messages
from evalhub.core.config.feedback import DEFAULT_SCALE, SIGNALS, FeedbackSettings, Meaning
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.messages import Message, UserError
from evalhub.core.privacy.masked_records import masked_entries
from evalhub.core.privacy.masking import TOKEN, Masker
from evalhub.core.records.row_fields import metadata
from evalhub.core.tables import cells
from evalhub.core.values import digest
from feedback.parsing import rejected, signal_cells
from feedback.parsing.columns import MappedRow
from feedback.parsing.identity import Comparer, FeedbackRow, content_id, content_key
from feedback.parsing.record import DEFAULT_RATING_RULE, Action, FeedbackRecord
from feedback.parsing.survey import Survey

_SAYS_SOMETHING = {"query", "comment", *SIGNALS}
_CUT_SHORT = re.compile(r"[\d ()+-]*[!-~]*…$")


@dataclass
class FeedbackReader:
    settings: FeedbackSettings
    zone: tzinfo
    survey: Survey
    mask: Masker
    _copies: Counter[int] = field(default_factory=Counter)

    @cached_property
    def comparer(self) -> Comparer:
        return Comparer(self.mask, self.zone, self.survey.row_numbers)

    def read(self, mapped: MappedRow) -> FeedbackRow | None:
        """None for a row that is not feedback, such as a page view. A bad row is refused."""
        if problem := mapped.row.problem:
            raise UserError.of(problem)
        given, layout = mapped.fields, mapped.layout
        is_raw = bool(self.settings.events) and not layout.is_export
        if given is None or (layout.preset and not is_raw and _SAYS_SOMETHING.isdisjoint(given)):
            return None
        meaning = self._meanings.get(cells.text(given.get("event")).strip().casefold()) if is_raw else None
        if is_raw and meaning is None:
            return None

        fields: dict[str, Any] = {}
        for name, value in given.items():
            try:
                fields |= self._cell(name, value, mapped)
            except UserError as error:
                raise _naming_column(error, name, mapped.header_of(name)) from None
        if "metadata" in mapped.flat or not layout.used.issuperset(mapped.flat):
            fields["metadata"] = self.mask(metadata(mapped.row.values, layout.used))
        fields = {name: value for name, value in fields.items() if value or value == 0}
        return self._as_action(fields, meaning, mapped) if meaning else self._identified(fields, mapped)

    def masked_cells(self, mapped: MappedRow) -> dict[str, Any]:
        """A rejected row, whole. Its ids and its time stay as in an accepted row, so that it is known once mended."""
        kept = self.mask({name: decode_if_json(value) for name, value in rejected.all_cells(mapped.row).items()})
        for name in () if mapped.row.problem else ("id", "trace_id", "case_id", "timestamp"):  # or cells have shifted
            if (column := mapped.column_of(name)) in kept and column and mapped.flat[column] is not None:
                with suppress(UserError):
                    read = self._cell(name, mapped.flat[column], mapped)[name]
                    kept[column] = read if name == "id" else mapped.flat[column]
        return dict(kept)

    def _identified(self, fields: dict[str, Any], mapped: MappedRow) -> FeedbackRow:
        given, stated = mapped.fields or {}, fields.pop("id", "")
        when, trace_id = fields.get("timestamp"), fields.get("trace_id", "")
        has_clock_time, derived = self.comparer.has_clock_time(when), ""
        if not stated or TOKEN.search(stated) or mapped.column_of("id") in self.comparer.row_numbers:
            if "conversation_id" in given and when and "query" in fields:  # it stays itself when its rating comes
                asked = {"conversation": given["conversation_id"], "timestamp": when, "query": fields["query"]}
                derived = content_id(asked)
            else:
                derived = content_id(fields)
                derived = derived if has_clock_time or trace_id else self._numbered(derived, mapped.row.file)
        keys = []
        if derived or has_clock_time or self.mask(stated) != stated:  # a broken line's id was masked when rejected
            # As it is, as it was before a new pattern masked it, and as it is once erased.
            questions = [fields.get("query", ""), cells.text(given.get("query")), *([""] if when else [])]
            keys = [content_key(when, trace_id, question) for question in dict.fromkeys(questions)]
        return FeedbackRow(FeedbackRecord(id=stated or derived, **fields), tuple(dict.fromkeys(keys)), derived)

    def _numbered(self, derived: str, file: str) -> str:
        """With no time to say otherwise, equal rows of one file are so many complaints."""
        name = hash((derived, file))
        self._copies[name] += 1
        return derived if self._copies[name] == 1 else digest([derived, self._copies[name]])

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

    def _cell(self, name: str, value: Any, mapped: MappedRow) -> dict[str, Any]:
        """The fields that one cell gives. Some depend on the file: its zone, its unit and its scale."""
        if read := self._cells.get(name):
            return {name: read(value, name)}
        layout = mapped.layout
        match name:
            case "timestamp" | "updated_at":
                zone = UTC if layout.preset and layout.preset.in_utc else self.zone
                moment = cells.time(value, name, zone, self.settings.date_order or self.survey.date_order)
                return {name: moment and moment.astimezone(UTC)}
            case "dwell_time":
                unit = "s" if layout.is_export else self.settings.dwell_unit
                return {name: signal_cells.dwell_seconds(value, unit, self.survey.decimal_mark)}
            case "rating":
                rule = _exported_rule(mapped.fields or {}, self.settings) if layout.is_export else self.settings
                scale = rule.rating_scale or DEFAULT_SCALE
                if isinstance(rating := self._rating(value, scale), float):
                    return {name: rating, "rating_scale": scale, "max_bad_rating": rule.bad_rating_limit}
                return {name: rating}
        return {}

    def _as_action(self, fields: dict[str, Any], meaning: Meaning, mapped: MappedRow) -> FeedbackRow:
        named = (mapped.fields or {}).get("conversation_id")
        conversation = self._id(named, mapped.header_of("conversation_id")) or fields.get("trace_id")
        if not conversation or "timestamp" not in fields:
            raise UserError("row.blank", column=mapped.header_of("timestamp" if conversation else "conversation_id"))
        stated, derived = fields.pop("id", ""), ""
        if not stated or mapped.column_of("id") in self.comparer.row_numbers:
            derived = content_id(fields | {"event": [meaning, named]} | ({"id": stated} if stated else {}))
        action = Action(id=derived or stated, meaning=meaning, at=fields["timestamp"])
        return FeedbackRow(FeedbackRecord(id=conversation, actions=[action], **fields), (), derived)


def _naming_column(error: UserError, name: str, header: str) -> UserError:
    message = error.message
    if message.params.get("column") == name:
        return UserError(message.code, **message.params | {"column": header})
    if name in ("rating", "dwell_time"):
        return UserError("feedback.in_column", column=header, cause=message)
    return error


def masked_message(message: Message, mask: Masker) -> Message:
    """An error message quotes its cell and shortens a long one, perhaps in the middle of an address."""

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
        raise UserError("feedback.scale_order") from None
