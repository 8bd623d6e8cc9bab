"""An event keeps the rows that made it, so that an old row undoes no correction and an import can be undone."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal

from evalhub.core.config.feedback import FeedbackSettings, Meaning
from evalhub.core.messages import UserError
from feedback.parsing.identity import Comparer, FeedbackRow
from feedback.parsing.record import DEFAULT_RATING_RULE, Action, FeedbackRecord, Revision

MOST_ACTIONS = 200
MOST_REVISIONS = 250  # past it, the two oldest become one
PERMANENT = 0  # in place of an import, for what no undo takes back
_FROM_SETTINGS = {"dwell_time", *DEFAULT_RATING_RULE}
_MAY_BE_READ_ANEW = {"metadata", *_FROM_SETTINGS}

Outcome = Literal["new", "duplicate", "outdated"]

_DECIDES: dict[Meaning, set[str]] = {
    "asked": {"query", "answer", "history", "context", "keywords", "trace_id", "case_id"},
    "rated": {"rating", "rating_scale", "max_bad_rating", "comment"},
}


@dataclass(frozen=True)
class Importer:
    """The import that is adding rows."""

    id: int
    settings: FeedbackSettings
    compare: Comparer
    may_revert: bool = False  # a lone row from an application: the user may be changing their mind back
    predates_revisions: bool = False  # its file was imported before, when events did not yet keep their rows


@dataclass
class History:
    """One event. Each version is a row's record, with the imports that held such a row."""

    record: FeedbackRecord | None = None
    versions: list[tuple[FeedbackRecord, list[int]]] = field(default_factory=list)

    @classmethod
    def of(cls, record: FeedbackRecord, revisions: list[Revision]) -> "History":
        versions = [(revision.record or record, list(revision.imports)) for revision in revisions]
        return cls(record, versions or [(record, [PERMANENT])])

    def revisions(self, stored: FeedbackRecord) -> list[Revision]:
        return [
            Revision(imports=imports) if record == stored else Revision(imports=imports, record=record)
            for record, imports in self.versions
        ]

    def was_in(self, import_id: int) -> bool:
        return any(import_id in imports for _, imports in self.versions)

    def add(self, row: FeedbackRow, importer: Importer) -> Outcome:
        record, known = row.record, self.record
        if record.actions:
            record = self._as_known_action(row, importer)
            is_new = known is None or record.actions[0].id not in {action.id for action in known.actions}
            if is_new and known and len(known.actions) >= MOST_ACTIONS:
                raise UserError("feedback.too_many_actions", conversation=record.id, limit=MOST_ACTIONS)
        else:
            is_new = known is None
        place = None if is_new else self._place_of(record, importer)
        if place is None:
            if known and not record.actions and importer.compare.is_another(known, record):
                raise UserError("feedback.id_reused", id=record.id)
            self.versions.append((record, [importer.id]))
            self.record = _merged(known, record, importer.settings)
            self._shorten(importer.settings)
            return "new" if is_new else "duplicate"

        earlier, imports = self.versions[place]
        is_same = not importer.compare.differences(earlier, record)
        if is_same or (importer.predates_revisions and PERMANENT in imports):
            imports += [] if importer.id in imports else [importer.id]
        else:  # the same row under other settings: it replaces that reading, and later corrections still apply
            self.versions.insert(place + 1, (record, [importer.id]))
            self.rebuild(importer.settings)
            self._shorten(importer.settings)
        return "outdated" if self._is_corrected(record, importer.compare) else "duplicate"

    def remove(self, import_id: int) -> None:
        kept = ((record, [pk for pk in imports if pk != import_id]) for record, imports in self.versions)
        self.versions = [(record, imports) for record, imports in kept if imports]

    def rebuild(self, settings: FeedbackSettings) -> None:
        self.record = _sum([record for record, _ in self.versions], settings)

    def _place_of(self, row: FeedbackRecord, importer: Importer) -> int | None:
        """Of the version that is this same row, however it was read."""
        compare, records = importer.compare, [record for record, _ in self.versions]
        if not (places := [place for place, record in enumerate(records) if _is_same_row(record, row, compare)]):
            return 0 if importer.predates_revisions and PERMANENT in self.versions[0][1] else None
        last = places[-1]
        goes_back = importer.may_revert or self.versions[last][1] == [importer.id]  # the second: within one file
        if goes_back and last < len(records) - 1 and not row.actions:
            return None
        if len(places) > 1 and compare.differences(records[last], row).isdisjoint(_FROM_SETTINGS):
            return next((place for place in reversed(places) if not compare.differences(records[place], row)), last)
        return last

    def _is_corrected(self, row: FeedbackRecord, compare: Comparer) -> bool:
        if row.actions or self.record is None:
            return False
        return bool(compare.differences(self.record, row) & row.model_fields_set - _MAY_BE_READ_ANEW)

    def _as_known_action(self, row: FeedbackRow, importer: Importer) -> FeedbackRecord:
        """A raw event with no id is the one that an earlier import gave the same meaning and time."""
        action, known = row.record.actions[0], self.record.actions if self.record else []
        if not row.content_id or action in known:
            return row.record
        taken = {r.actions[0].id for r, imports in self.versions if importer.id in imports and len(r.actions) == 1}
        alike = (each for each in known if (each.meaning, each.at) == (action.meaning, action.at))
        return row.record.model_copy(update={"actions": [next((a for a in alike if a.id not in taken), action)]})

    def _shorten(self, settings: FeedbackSettings) -> None:
        if len(self.versions) > MOST_REVISIONS:
            (first, one), (second, other) = self.versions[:2]
            self.versions[:2] = [(_merged(_sum([first], settings), second, settings), sorted({*one, *other}))]


def _is_same_row(earlier: FeedbackRecord, row: FeedbackRecord, compare: Comparer) -> bool:
    """Another mapping may read more or fewer of its columns, or read them in other units."""
    if (earlier.actions, earlier.timestamp, earlier.updated_at) != (row.actions, row.timestamp, row.updated_at):
        return False
    if compare.opinion(earlier) != compare.opinion(row):
        return False
    return not compare.differences(earlier, row) & earlier.model_fields_set & row.model_fields_set - _MAY_BE_READ_ANEW


def _merged(known: FeedbackRecord | None, row: FeedbackRecord, settings: FeedbackSettings) -> FeedbackRecord:
    if len(row.actions) == 1:
        return with_action(known, row, settings)
    return known.corrected_by(row) if known else row


def _sum(rows: list[FeedbackRecord], settings: FeedbackSettings) -> FeedbackRecord | None:
    start: FeedbackRecord | None = None
    return reduce(lambda known, row: _merged(known, row, settings), rows, start)


def with_action(known: FeedbackRecord | None, row: FeedbackRecord, settings: FeedbackSettings) -> FeedbackRecord:
    """The conversation, with one more raw event. It keeps its actions, so they may come in any order or file."""
    known, action = known or FeedbackRecord(), row.actions[0]
    actions = [*(other for other in known.actions if other.id != action.id), action]
    actions.sort(key=lambda each: (each.at, each.id))
    decided = _DECIDES.get(action.meaning, set()) if _speaks_for_its_kind(action, actions) else set()
    fields = row.stated | known.stated | {name: value for name, value in row.stated.items() if name in decided}
    fields |= {"actions": actions, "timestamp": actions[0].at} | _derived(actions, settings.events)
    return FeedbackRecord(**fields)


def _speaks_for_its_kind(action: Action, actions: list[Action]) -> bool:
    """The first question and the last rating are the ones that count."""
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
