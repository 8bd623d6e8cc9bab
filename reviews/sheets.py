"""A blind sheet for one reviewer to fill in away from EvalHub."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from django.db import transaction
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from evalhub.formats.jsontext import as_text
from evalhub.formats.messages import Refusal, translated
from evalhub.formats.records import Entry, Turn
from evalhub.formats.rubric import Criterion
from evalhub.models import User
from evalhub.scoring.prompt import SHOWN_OF_A_CASE
from evalhub.services.batches import in_batches
from evalhub.services.files import download
from reviews.assignment import reserve
from reviews.importing import reviewers_named
from reviews.models import ReviewBatch, ReviewItem
from reviews.rating_files import reviewer_name

READ, ANCHORS = " (read)", " (anchors)"  # the endings keep these columns apart from any dimension


def sheet_for(batch: ReviewBatch, reviewer: str, format: str, limit: int | None = None) -> StreamingHttpResponse:
    name = reviewer_name(reviewer)
    with transaction.atomic():  # a refusal leaves no new account behind
        [user] = reviewers_named(batch.project, [name]).values()
        rows = sheet_rows(batch, user, limit)
    response = download(rows, f"ratings-{user}", format)
    if format == "xlsx":
        response.streaming_content = [_laid_out(response.getvalue())]
    return response


def sheet_rows(batch: ReviewBatch, reviewer: User, limit: int | None = None) -> Iterator[dict[str, Any]]:
    """Its items are reserved for the reviewer, so that nobody else takes their places meanwhile."""
    ids = reserve(batch, reviewer, limit)
    if not ids:
        raise Refusal("review.empty_sheet", reviewer=reviewer.username)
    return (_row(item, reviewer) for some in in_batches(ids, 100) for item in _in_order(some))


def _in_order(ids: list[int]) -> list[ReviewItem]:
    found = ReviewItem.objects.select_related("trace", "version").prefetch_related("run", "rubric").in_bulk(ids)
    return [found[pk] for pk in ids]


def _row(item: ReviewItem, reviewer: User) -> dict[str, Any]:
    criteria = item.rubric.criteria
    shown = item.answer.case_record.model_dump(mode="json", include=SHOWN_OF_A_CASE, exclude_defaults=True)
    to_read = {
        f"conversation{READ}": "\n\n".join(map(_spoken, item.answer.conversation)),
        f"expectations{READ}": "\n".join(f"{name}: {as_text(value)}" for name, value in shown.items()),
    }
    levels = dict.fromkeys(criterion.name for criterion in criteria)
    anchors = {f"{criterion.name}{ANCHORS}": _described(criterion) for criterion in criteria}
    names = {"case_id": item.label, "trial": item.trial, "reviewer": reviewer.username}
    return names | to_read | levels | {"note": None, "wrong_step": None} | anchors | {"answer_id": item.answer_id}


def _spoken(entry: Entry) -> str:
    step = f"[{entry.step}] " if entry.step else ""
    if isinstance(entry, Turn):
        speaker = {"system": _("System prompt"), "user": _("User"), "assistant": _("Agent")}[entry.role]
        return f"{step}{speaker}: {entry.text}"
    outcome = f"✕ {entry.error}" if entry.error else f"→ {as_text(entry.result)}"
    return f"{step}{entry.name}({as_text(entry.arguments)})\n{outcome}"


def _described(criterion: Criterion) -> str:
    anchors = [f"{level}: {translated(anchor)}" for level, anchor in criterion.scale.items()]
    return "\n".join(filter(None, [translated(criterion.description), *anchors, *criterion.examples]))


def _laid_out(workbook: bytes) -> bytes:
    """Wide, wrapped columns to read, and cells that take only a level."""
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(BytesIO(workbook))
    [sheet] = book.worksheets
    only_levels = DataValidation("whole", "1", "5", allow_blank=True, showErrorMessage=True)
    sheet.add_data_validation(only_levels)
    names, wrapped = {cell.value for cell in sheet[1]}, Alignment(wrap_text=True, vertical="top")
    for header, *cells in sheet.columns:
        sheet.column_dimensions[header.column_letter].width = 60 if header.value.endswith((READ, ANCHORS)) else 16
        if f"{header.value}{ANCHORS}" in names:
            only_levels.add(f"{cells[0].coordinate}:{cells[-1].coordinate}")
        for cell in cells:
            cell.alignment = wrapped
    saved = BytesIO()
    book.save(saved)
    return saved.getvalue()
