"""A first pass over a file, for what no single row can tell. It refuses a bad file before anything is stored."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from evalhub.core.config.feedback import LINKS, RAW_FIELDS, SIGNALS, FeedbackSettings
from evalhub.core.json_text import as_text
from evalhub.core.messages import Message, UserError, message, some_of
from evalhub.core.records.row_fields import columns_found
from evalhub.core.tables import cells
from evalhub.core.tables.headers import column_key
from evalhub.core.values import Value, digest
from feedback.parsing import rejected
from feedback.parsing.columns import MappedRow
from feedback.parsing.signal_cells import rating_number

T = TypeVar("T")

MOST_COLUMNS = 300
THUMB_NUMBERS = {-1, 0, 1}


class Conventions(Value):
    """How a source writes its values. One file shows it, and the next may not."""

    date_order: cells.DateOrder | None = None
    decimal_mark: cells.DecimalMark | None = None
    stars: bool = False  # so a rating of 1 is no thumb up
    numbered_ids: bool = False  # its ids are row numbers, which a file of its rejected rows no longer shows


@dataclass
class Survey:
    rows: int = 0
    first_problem: tuple[int, Message] | None = None
    columns: dict[str, None] = field(default_factory=dict)
    fields: set[str] = field(default_factory=set)
    ratings: set[float] = field(default_factory=set)  # enough of them to tell thumbs from stars
    date_orders: set[cells.DateOrder | None] = field(default_factory=set)
    decimal_marks: set[cells.DecimalMark | None] = field(default_factory=set)
    is_export: bool = False
    left_out_scores: dict[str, None] = field(default_factory=dict)
    remembered: Conventions = field(default_factory=Conventions)  # from the source's earlier files
    _id_columns: set[str] = field(default_factory=set)
    _counting: dict[str, int] = field(default_factory=dict)  # the columns that have counted so far, and how far

    @property
    def date_order(self) -> cells.DateOrder | None:
        return _only(self.date_orders, self.remembered.date_order)

    @property
    def decimal_mark(self) -> cells.DecimalMark | None:
        return _only(self.decimal_marks, self.remembered.decimal_mark)

    @property
    def conventions(self) -> Conventions:
        """Only what this file shows."""
        return Conventions(
            date_order=_only(self.date_orders),
            decimal_mark=_only(self.decimal_marks),
            stars=not self.ratings <= THUMB_NUMBERS,
            numbered_ids=not self._id_columns.isdisjoint(self.row_numbers),
        )

    @property
    def is_ambiguous(self) -> bool:
        return self.is_mended or self.ratings == {1} or {None} in (self.date_orders, self.decimal_marks)

    @property
    def header_digest(self) -> str:
        return digest(sorted(set(map(column_key, self.columns))))

    @property
    def is_mended(self) -> bool:
        return rejected.SOURCE in self.columns

    @property
    def row_numbers(self) -> frozenset[str]:
        """The columns that count the rows from 0 or 1."""
        counted = frozenset(self._counting if self.rows > 1 else ())
        return counted | self._id_columns if self.is_mended and self.remembered.numbered_ids else counted

    def note(self, mapped: MappedRow) -> None:
        self.rows += 1
        self._note_counters(mapped)
        if mapped.row.problem:
            self.first_problem = self.first_problem or (mapped.row.line, mapped.row.problem)
            return
        fields = mapped.fields or {}
        self.is_export |= mapped.layout.is_export
        if mapped.fields is None and len(self.left_out_scores) < MOST_COLUMNS:
            self.left_out_scores[cells.excerpt(mapped.flat.get("name"))] = None
        self.fields.update(mapped.layout.places, fields)
        self._id_columns.update(mapped.layout.places.get("id", ()))
        if len(self.columns) < MOST_COLUMNS:
            self.columns |= dict.fromkeys(mapped.flat)
        if cells.needs_order(when := fields.get("timestamp")):
            self.date_orders.add(cells.date_order([when]))
        dwell = fields.get("dwell_time")
        if isinstance(dwell, str) and any(mark in dwell for mark in {".", ","} - self.decimal_marks):
            self.decimal_marks.add(cells.decimal_mark([dwell]))
        if "rating" in fields and self.ratings <= THUMB_NUMBERS:
            with suppress(UserError):
                if (number := rating_number(fields["rating"])) is not None:
                    self.ratings.add(number)

    def _note_counters(self, mapped: MappedRow) -> None:
        values = mapped.row.values
        if self.rows == 1:
            self._counting = {name: int(n) for name, value in values.items() if (n := _whole(value)) in ("0", "1")}
        for name, last in list(self._counting.items()) if self.rows > 1 else ():
            number = _whole(values.get(name))
            if number == str(last + 1) or mapped.row.problem:
                self._counting[name] = last + 1
            elif number in ("0", "1") and last > 1:  # two exports, joined or zipped
                self._counting[name] = int(number)
            else:
                del self._counting[name]

    def check(self, file: str, settings: FeedbackSettings) -> None:
        if self.is_export or not self.rows:
            return
        if self.first_problem and not self.columns:
            line, problem = self.first_problem
            raise UserError.of(problem).at(file, line)
        found = columns_found(self.columns)
        if settings.events:
            named = self.fields | ({"conversation_id"} if "trace_id" in self.fields else set())
            if needed := [name for name in (*RAW_FIELDS, "timestamp") if name not in named]:
                raise UserError("feedback.no_event_columns", found=found, needed=needed).at(file)
        elif self.fields.isdisjoint(LINKS) and not self._corrects_earlier_rows:
            raise UserError("feedback.no_columns", found=found, signals=list(SIGNALS)).at(file)
        is_one_star = self.ratings == {1} and self.remembered.stars
        if self.ratings and self.ratings <= THUMB_NUMBERS and settings.rating_scale is None and not is_one_star:
            raise UserError("feedback.scale_unclear").at(file)

    def notes(self, settings: FeedbackSettings) -> list[Message]:
        """What lets a file in, yet may be a mistake."""
        if self.is_export or not self.rows:
            return []
        columns = set(map(column_key, self.columns))
        absent = [name for name in settings.columns.values() if name and column_key(name) not in columns]
        notes = [message("feedback.column_absent", columns=absent)] if absent and len(columns) < MOST_COLUMNS else []
        if self.fields.isdisjoint(SIGNALS) and not settings.events:
            notes.append(message("feedback.no_signals", signals=list(SIGNALS)))
        if self.left_out_scores and not settings.scores:
            notes.append(message("feedback.scores_left_out", names=some_of(list(self.left_out_scores))))
        return notes

    @property
    def _corrects_earlier_rows(self) -> bool:
        return "id" in self.fields and not self.fields.isdisjoint({*SIGNALS, "comment", "answer"})


def survey(rows: Iterable[MappedRow]) -> Survey:
    result = Survey()
    for row in rows:
        result.note(row)
    return result


def _whole(value: Any) -> str:
    """pandas writes 1.0 once a column has a blank."""
    return as_text(value).removesuffix(".0")


def _only(evidence: set[T | None], without_evidence: T | None = None) -> T | None:
    found = evidence - {None} or {without_evidence}
    return found.pop() if len(found) == 1 else None
