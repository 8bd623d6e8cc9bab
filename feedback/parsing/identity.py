"""When two rows are the same piece of feedback.

Rows with one id are, unless the ids only number the rows of a file. Any other row is known by who asked what, and
when. Its row number, file, source and units play no part, and nor does how much of its text was masked.

The database narrows the search with `content_key`, and `Matcher` decides among the events that share a key.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, tzinfo
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import Any

from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.privacy.masked_records import masked_entries
from evalhub.core.privacy.masking import TOKEN, Masker
from evalhub.core.records.case import question_key
from evalhub.core.tables.headers import column_key
from evalhub.core.values import digest, folded
from feedback.parsing.record import DEFAULT_RATING_RULE, FeedbackRecord

MOST_CANDIDATES = 100  # tried for one row, so that a question that thousands ask costs no more than any other
LONGEST_RESPELLED = 300  # characters; comparing longer texts takes too long
_CONTENT_ID = re.compile(r"[0-9a-f]{32}")
_ASCII_RUN = re.compile(r"[!-~]+")
_DIGIT = re.compile(r"\d")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_ABOUT_THE_FILE = re.compile(
    r"#|№|no|nr|sn|seq|idx|index|(row|line)(id|no|num|number)?|unnamed\d+|column1|序号|序號|行号|行號"
    r"|export(ed)?(at|on|date|time)|导出(时间|日期)|(source)?file(name)?|文件名"
)
_NAMES_SOMEONE = re.compile(r"(id|no|number|key|user|customer|session|email|phone|号|用户|客户|会话)$")


@dataclass(frozen=True, slots=True)
class FeedbackRow:
    """A row as it was read. `record.id` is the id that it states or, if it states none, its `content_id`."""

    record: FeedbackRecord
    keys: tuple[str, ...]  # its own `content_key`, then those that an earlier version of it may have been stored under
    content_id: str = ""  # only where it states no id that can be trusted

    def with_id(self, event_id: str) -> "FeedbackRow":
        if event_id == self.record.id:
            return self
        return FeedbackRow(self.record.model_copy(update={"id": event_id}), self.keys, self.content_id)


def content_key(timestamp: datetime | None, trace_id: str, question: str) -> str:
    """It is stored, so a change to it needs a migration."""
    return digest([timestamp.astimezone(UTC).isoformat() if timestamp else "", trace_id.lower() or _letters(question)])


def _letters(text: str) -> str:
    """Those that masking leaves, whatever it finds: none of an address, or of a word that holds a digit."""
    words = TOKEN.sub(lambda token: "@" if token[0].startswith("[email:") else "0", folded(text)).split()
    kept = " ".join(word for word in words if "@" not in word)
    return _NOT_LETTERS.sub("", _ASCII_RUN.sub(lambda run: "" if _DIGIT.search(run[0]) else run[0], kept))


def content_id(fields: dict[str, Any]) -> str:
    """The id of a row that states none. The same in CSV as in JSON, and under any rating rule."""
    content = {name: value for name, value in fields.items() if name not in DEFAULT_RATING_RULE}
    content["history"] = [entry.model_dump(mode="json", exclude_defaults=True) for entry in fields.get("history", [])]
    content["metadata"] = sorted((key, as_text(value)) for key, value in fields.get("metadata", {}).items())
    return digest({name: as_text(value) for name, value in content.items()})


@lru_cache(maxsize=1024)
def is_about_the_file(column: str) -> bool:
    """A row number, or the date of the export, changes when the feedback does not."""
    return bool(_ABOUT_THE_FILE.fullmatch(column_key(column)))


@dataclass(frozen=True)
class Comparer:
    """Compares records after masking both again, since one may have been stored when less was masked."""

    mask: Masker
    zone: tzinfo
    row_numbers: Collection[str] = ()  # the columns that count this file's rows

    def has_clock_time(self, moment: datetime | None) -> bool:
        """On one day, many people ask the same question."""
        return moment is not None and moment.astimezone(self.zone).time() != time.min

    def question(self, record: FeedbackRecord) -> str:
        return question_key(self.mask(record.query), masked_entries(record.history, self.mask)) if record.query else ""

    def opinion(self, record: FeedbackRecord) -> Hashable:
        return _signals(record), self.mask(record.comment)

    def metadata(self, record: FeedbackRecord) -> frozenset[tuple[str, str]]:
        return frozenset(
            (column_key(name), as_text(self.mask(decode_if_json(value), name)))
            for name, value in record.metadata.items()
            if name not in self.row_numbers and not is_about_the_file(name)
        )

    def differences(self, one: FeedbackRecord, other: FeedbackRecord) -> set[str]:
        names = (one.model_fields_set | other.model_fields_set) - {"id"}
        unequal = (name for name in names if getattr(one, name) != getattr(other, name))
        return {name for name in unequal if self._comparable(one, name) != self._comparable(other, name)}

    def is_another(self, known: FeedbackRecord, row: FeedbackRecord, *, by_row_number: bool = False) -> bool:
        """Whether a row that has a known id is other feedback, and no correction."""
        stated = known.model_fields_set & row.model_fields_set
        changed = self.differences(known, row) & stated
        differing = changed & {"query", "timestamp", "user_id"}
        if "query" in differing and self.question(known) == self.question(row):
            differing.remove("query")
        if not by_row_number:
            return differing > {"query"}
        if differing == {"query"}:
            same_moment = "timestamp" in stated and self.has_clock_time(row.timestamp)
            return not (same_moment or (changed == {"query"} and _is_respelled(known.query, row.query)))
        other_trace = "trace_id" in stated and known.trace_id.lower() != row.trace_id.lower()
        erased = "timestamp" in differing and bool(row.query) and not known.query  # so only its time is left to tell
        return other_trace or erased or bool(differing - {"timestamp"})

    def _comparable(self, record: FeedbackRecord, name: str) -> Any:
        if name == "metadata":
            return self.metadata(record)
        if name == "history":
            return [entry.model_dump() for entry in masked_entries(record.history, self.mask)]
        value = getattr(record, name)
        return self.mask(value) if name in {"user_id", "query", "answer", "comment", "context", "keywords"} else value


def _is_respelled(old: str, new: str) -> bool:
    if max(len(old), len(new)) > LONGEST_RESPELLED or _DIGIT.findall(old) != _DIGIT.findall(new):
        return False
    return SequenceMatcher(None, old, new).ratio() > 0.95


def _signals(record: FeedbackRecord) -> Hashable:
    """Equal whether the dwell time was read as seconds or as milliseconds."""
    digits, _, exponent = f"{record.dwell_time or 0:.3e}".partition("e")
    dwell = None if record.dwell_time is None else (digits, int(exponent) % 3)
    return record.rating, record.retry_count, record.task_completion, dwell


@dataclass
class Matcher:
    """The events under one content key. One import takes each once, so five equal complaints stay five."""

    compare: Comparer
    source: int  # of the import
    _events: dict[Hashable, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))  # each id's source
    _signatures: dict[str, set[Hashable]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._signatures)

    def offer(self, event_id: str, source: int, versions: Iterable[FeedbackRecord], *, erased: bool) -> None:
        signatures: set[Hashable] = set()
        for record in versions:
            signatures.update([("erased", _signals(record))] if erased else self._signatures_of(record, stored=True))
        self._index(event_id, source, signatures)

    def take(self, event_id: str, record: FeedbackRecord) -> None:
        """From now on it matches only a repeat that is beyond doubt, as in a zip of two overlapping exports."""
        is_sure = record.user_id and self.compare.has_clock_time(record.timestamp)
        self._index(event_id, self.source, {next(self._signatures_of(record, stored=True))} if is_sure else set())

    def find(self, row: FeedbackRow) -> str | None:
        for signature in (*self._signatures_of(row.record, stored=False), ("erased", _signals(row.record))):
            for event_id, source in islice(self._events.get(signature, {}).items(), MOST_CANDIDATES):
                if row.content_id or self._may_have_two_ids(row.record, event_id, source):
                    return event_id
        return None

    def _may_have_two_ids(self, row: FeedbackRecord, event_id: str, source: int) -> bool:
        """Within a source, two ids are two events. Another tool has its own ids for the same user's feedback."""
        had_no_id = TOKEN.search(event_id) or (_CONTENT_ID.fullmatch(event_id) and not _CONTENT_ID.fullmatch(row.id))
        return bool(had_no_id or (source != self.source and row.user_id and row.query))

    def _index(self, event_id: str, source: int, signatures: set[Hashable]) -> None:
        for signature in self._signatures.get(event_id, ()):
            del self._events[signature][event_id]
        for signature in signatures:
            self._events[signature][event_id] = source
        self._signatures[event_id] = signatures

    def _signatures_of(self, record: FeedbackRecord, *, stored: bool) -> Iterator[Hashable]:
        """A row and an event match if they share one. The surest comes first."""
        compare = self.compare
        user, opinion, metadata = compare.mask(record.user_id), compare.opinion(record), compare.metadata(record)
        asked = record.trace_id.lower() or compare.question(record) or record.case_id
        if not compare.has_clock_time(record.timestamp):
            answer = "" if record.trace_id else compare.mask(record.answer)  # the trace may have supplied it since
            yield "undated", asked, answer, user, opinion, metadata
            return
        who = user or frozenset(value for name, value in metadata if _NAMES_SOMEONE.search(name))
        yield "repeated", asked, who, opinion
        yield "corrected", asked, who
        yield "one of the two names no user", asked, opinion, bool(user) == stored
        if bool(TOKEN.search(record.query)) == stored:
            yield "no longer masked", who, opinion
