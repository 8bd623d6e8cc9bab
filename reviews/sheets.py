"""A blind sheet for one reviewer to fill in away from EvalHub."""

import re
import unicodedata
from collections.abc import Iterator
from io import BytesIO
from itertools import zip_longest
from typing import Any

from django.db import transaction
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from evalhub.common.bulk import in_batches
from evalhub.common.files import download
from evalhub.core.json_text import as_text
from evalhub.core.messages import UserError, translated
from evalhub.core.records.entries import Entry, Turn
from evalhub.core.records.rubric import Question
from evalhub.core.records.scales.base import Scale
from evalhub.core.scoring.prompt import SHOWN_OF_A_CASE
from evalhub.core.tables.grid import continued
from evalhub.models import User
from reviews.assignment import reserve
from reviews.earlier_ratings import carried_levels, questions_to_ask
from reviews.importing import reviewers_named
from reviews.models import ReviewBatch, ReviewItem
from reviews.rating_files import reviewer_name

READ, ANCHORS = " (read)", " (anchors)"  # the endings keep these columns apart from any dimension
NOT_ASKED = "—"  # which is read as a blank
WIDE, NARROW = 80, 16  # columns, in characters
# Excel shows at most 409 points of a row, about 27 lines. Wrapping at spaces leaves some of each line empty.
CELL_LINES, LINE_LENGTH = 23, 68


def sheet_for(batch: ReviewBatch, reviewer: str, format: str, limit: int | None = None) -> StreamingHttpResponse:
    name = reviewer_name(reviewer)
    with transaction.atomic():  # an error leaves no new account behind
        [user] = reviewers_named(batch.project, [name]).values()
        rows = sheet_rows(batch, user, limit)
    response = download(_continued(rows) if format == "xlsx" else rows, f"ratings-{user}", format)
    if format == "xlsx":
        response.streaming_content = [
            _laid_out(response.getvalue(), batch.members.earliest("position").item.rubric.scales)
        ]
    return response


def sheet_rows(batch: ReviewBatch, reviewer: User, limit: int | None = None) -> Iterator[dict[str, Any]]:
    """Its items are reserved for the reviewer, so that nobody else takes them meanwhile."""
    ids = reserve(batch, reviewer, limit)
    if not ids:
        raise UserError("review.empty_sheet", reviewer=reviewer.username)
    return (row for some in in_batches(ids, 100) for row in _rows(_in_order(some), reviewer))


def _rows(items: list[ReviewItem], reviewer: User) -> list[dict[str, Any]]:
    carried = carried_levels(items[0].rubric, [item.trace_id for item in items])  # a batch has one rubric
    return [_row(item, questions_to_ask(item, carried), reviewer) for item in items]


def _in_order(ids: list[int]) -> list[ReviewItem]:
    found = ReviewItem.objects.select_related("trace", "version").prefetch_related("run", "rubric").in_bulk(ids)
    return [found[pk] for pk in ids]


def _row(item: ReviewItem, to_ask: list[Question], reviewer: User) -> dict[str, Any]:
    criteria = item.rubric.criteria
    shown = item.answer.case_record.model_dump(mode="json", include=SHOWN_OF_A_CASE, exclude_defaults=True)
    to_read = {
        f"conversation{READ}": "\n\n".join([*map(_spoken, item.answer.conversation), *_passages(item)]),
        f"expectations{READ}": "\n".join(f"{name}: {as_text(value)}" for name, value in shown.items()),
    }
    asked = {c.name: [question for question in to_ask if question.criterion.name == c.name] for c in criteria}
    levels = {name: None if questions else NOT_ASKED for name, questions in asked.items()}
    anchors = {f"{name}{ANCHORS}": _described(questions) for name, questions in asked.items()}
    carried = {question.criterion.name for question in item.questions if question not in to_ask}
    anchors |= {f"{name}{ANCHORS}": _("This dimension has already been rated.") for name in carried}
    names = {"case_id": item.label, "trial": item.trial, "reviewer": reviewer.username}
    return names | to_read | levels | {"note": None, "wrong_step": None} | anchors | {"answer_id": item.answer_id}


def _spoken(entry: Entry) -> str:
    step = f"[{entry.step}] " if entry.step else ""
    if isinstance(entry, Turn):
        speaker = {"system": _("System prompt"), "user": _("User"), "assistant": _("Agent")}[entry.role]
        return f"{step}{speaker}: {entry.text}"
    outcome = f"✕ {entry.error}" if entry.error else f"→ {as_text(entry.result)}"
    return f"{step}{entry.name}({as_text(entry.arguments)})\n{outcome}"


def _passages(item: ReviewItem) -> list[str]:
    passages = item.answer.trace_record.retrieved or []
    listed = ["\n".join(filter(None, [f"({n}) {each.id}".strip(), each.text])) for n, each in enumerate(passages, 1)]
    return [_("Retrieved passages"), *listed] if listed else []


def _described(questions: list[Question]) -> str:
    if not questions:
        return _("This dimension does not apply to this answer.")
    criterion = questions[0].criterion
    anchors = [
        ": ".join(filter(None, [str(criterion.scale.cell(level.number)), translated(level.anchor)]))
        for level in criterion.levels
    ]
    points = [f"{number}. {question.point}" for number, question in enumerate(questions, 1) if question.point]
    how = _("Enter yes or no for each point, in order and with commas between, such as “yes, no”.") if points else ""
    return "\n".join(filter(None, [translated(criterion.description), how, *points, *anchors, *criterion.examples]))


def _is_to_read(column: str) -> bool:
    return READ in column or ANCHORS in column


def _continued(rows: Iterator[dict[str, Any]]) -> list[dict[str, Any]]:
    """Text too tall for one row goes on in the next columns, so that each item keeps one row."""
    split = [{name: _pages(cell) if _is_to_read(name) else [cell] for name, cell in row.items()} for row in rows]
    widths = {name: max(len(row[name]) for row in split) for name in split[0]}
    return [
        {
            continued(name, part) if part > 1 else name: cell
            for name, cells in row.items()
            for part, cell in zip_longest(range(1, widths[name] + 1), cells)
        }
        for row in split
    ]


def _pages(text: str) -> list[str]:
    """Pieces that each fit a cell, and that join to the whole text."""
    pages, start, lines, length = [], 0, 1, 0
    for word in re.finditer(r"[!-~]{1,20}|.", text, re.DOTALL):
        width = sum(2 if unicodedata.east_asian_width(letter) in "WFA" else 1 for letter in word[0])
        length += width
        if word[0] == "\n" or length > LINE_LENGTH:
            lines, length = lines + 1, width
        if lines > CELL_LINES:
            pages.append(text[start : word.start()])
            start, lines = word.start(), 1
    return [*pages, text[start:]]


def _laid_out(workbook: bytes, scales: dict[str, Scale]) -> bytes:
    """Wide, wrapped columns to read, and cells that take only a level."""
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(BytesIO(workbook))
    [sheet] = book.worksheets
    rules = {
        scale: DataValidation(*scale.cell_validation, allow_blank=True, showErrorMessage=True)
        for scale in scales.values()
        if scale.cell_validation
    }
    for rule in rules.values():
        sheet.add_data_validation(rule)
    wrapped = Alignment(wrap_text=True, vertical="top")
    for header, *cells in sheet.columns:
        sheet.column_dimensions[header.column_letter].width = WIDE if _is_to_read(header.value) else NARROW
        if (scale := scales.get(header.value)) in rules:
            rules[scale].add(f"{cells[0].coordinate}:{cells[-1].coordinate}")
        for cell in cells:
            cell.alignment = wrapped
    sheet.freeze_panes = "B2"
    saved = BytesIO()
    book.save(saved)
    return saved.getvalue()
