"""Reading a file of ratings into rows. It knows the rubric's scales, and nothing of what is stored."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import partial
from itertools import product
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.records.row_fields import CASE_ID_IN_CHINESE, columns_found, require
from evalhub.core.records.rubric import Criterion, Question
from evalhub.core.records.scales.base import Scale
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Columns
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Row, Upload
from reviews.models import Levels

MAX_NOTE = 10_000
MAX_NAME = 150

COLUMNS: Columns = {
    "case_id": ("id", "case", "trace_id", *CASE_ID_IN_CHINESE),
    "trial": (),
    "reviewer": ("rater", "annotator", "评审员", "评审人"),
    "note": ("notes", "comment", "备注"),
    "wrong_step": (),
    "blind": (),
    "rated_at": (),
    "amended_at": (),
    "answer_id": (),
    "first_levels": (),
}


@dataclass(frozen=True)
class RatingRow:
    source: Row = field(compare=False)
    case_cell: Any  # as it came, since a spreadsheet may have turned the id into a number
    trial: int
    answer_id: str
    reviewer: str
    levels: Levels
    first_levels: Levels  # of a rating that was amended before it was exported
    note: str
    wrong_step: int | None
    blind: bool
    rated_at: datetime | None
    amended_at: datetime | None

    @property
    def dated_at(self) -> datetime | None:
        return self.amended_at or self.rated_at


def read_ratings(
    upload: Upload, dimensions: dict[str, Scale], zone: tzinfo, optional: Collection[str] = ()
) -> tuple[list[RatingRow], int]:
    """The rated rows, and how many are not yet rated. The ``optional`` dimensions need no column."""
    table = read_table(upload, dict.fromkeys(dimensions, ()) | dict(COLUMNS))
    rows = [row.parse(partial(_rating, row, dimensions, optional, zone)) for row in table]
    if not rows:
        raise UserError("ratings.none_in_file").at(upload.name)
    return [row for row in rows if row], rows.count(None)


def check_filled(row: RatingRow, asked: list[Question], criteria: list[Criterion]) -> None:
    """The row must answer the questions about its answer, and no others."""
    wanted = Counter(question.criterion.name for question in asked)
    if unrated := [c.name for c in criteria if wanted[c.name] and not c.keys_in(row.levels)]:
        raise UserError("ratings.half_filled", columns=unrated)
    for criterion, levels in product(criteria, [row.levels, row.first_levels]):
        name, given = criterion.name, len(criterion.keys_in(levels))
        if given and not wanted[name]:
            raise UserError("ratings.not_asked", column=name)
        if given != wanted[name]:
            raise UserError("ratings.point_count", column=name, n=wanted[name], given=given)
    if not asked:
        raise UserError("review.nothing_to_ask")


def reviewer_name(cell: Any) -> str:
    name = " ".join(unicodedata.normalize("NFKC", cells.text(cell)).split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise UserError("name.invalid", limit=MAX_NAME)
    return name


def read_note(cell: Any) -> str:
    if len(note := cells.text(cell)) > MAX_NOTE:
        raise UserError("cell.too_long", column="note", value=cells.excerpt(note), limit=MAX_NOTE)
    return note


def _rating(
    row: Row, dimensions: dict[str, Scale], optional: Collection[str], zone: tzinfo, values: dict[str, Any]
) -> RatingRow | None:
    levels = _levels(values, dimensions, optional)
    values = {column: value for column, value in values.items() if column not in dimensions}
    if not (levels or values.get("note") or values.get("wrong_step")):
        return None
    require(values, "case_id")
    require(values, "reviewer")
    first = cells.mapping(values.get("first_levels"), "first_levels")
    return RatingRow(
        source=row,
        case_cell=values["case_id"],
        trial=cells.count(values.get("trial"), "trial", least=1) or 1,
        answer_id=cells.label(values.get("answer_id"), "answer_id").lower(),
        reviewer=reviewer_name(values["reviewer"]),
        levels=levels,
        first_levels=levels | (_levels(first, dimensions, optional) if first else {}),
        note=read_note(values.get("note")),
        wrong_step=cells.count(values.get("wrong_step"), "wrong_step", least=1),
        blind=cells.yes_no(values.get("blind"), "blind") is not False,
        rated_at=cells.time(values.get("rated_at"), "rated_at", zone),
        amended_at=cells.time(values.get("amended_at"), "amended_at", zone),
    )


def _levels(values: dict[str, Any], dimensions: dict[str, Scale], optional: Collection[str]) -> Levels:
    dimensions = {name: scale for name, scale in dimensions.items() if name in values or name not in optional}
    if absent := [name for name in dimensions if name not in values]:
        raise UserError("ratings.columns_missing", columns=absent, found=columns_found(values))
    return {
        key: level for name, scale in dimensions.items() for key, level in scale.read_levels(values[name], name).items()
    }
