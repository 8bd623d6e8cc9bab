"""A blind sheet for one reviewer to fill in away from EvalHub."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from evalhub.formats.jsontext import as_text
from evalhub.formats.messages import Refusal
from evalhub.formats.records import Entry, Turn
from evalhub.formats.rubric import Criterion
from evalhub.models import User
from evalhub.scoring.prompt import SHOWN_OF_A_CASE
from evalhub.services.batches import in_batches
from reviews.assignment import reserve
from reviews.models import ReviewBatch, ReviewItem


def sheet_rows(batch: ReviewBatch, reviewer: User, limit: int | None = None) -> Iterator[dict[str, Any]]:
    """Its items are reserved for the reviewer, so that nobody else takes their places meanwhile."""
    ids = reserve(batch, reviewer, limit)
    if not ids:
        raise Refusal("review.empty_sheet", reviewer=reviewer.username)
    items = ReviewItem.objects.select_related("trace", "version").prefetch_related("run", "rubric")
    return (
        _row(found[pk], reviewer) for some in in_batches(ids, 100) for found in [items.in_bulk(some)] for pk in some
    )


def _row(item: ReviewItem, reviewer: User) -> dict[str, Any]:
    criteria = item.rubric.criteria
    shown = item.answer.case_record.model_dump(mode="json", include=SHOWN_OF_A_CASE, exclude_defaults=True)
    to_read = {
        "conversation (read)": "\n\n".join(map(_spoken, item.answer.conversation)),
        "expectations (read)": "\n".join(f"{name}: {as_text(value)}" for name, value in shown.items()),
    }
    levels = dict.fromkeys(criterion.name for criterion in criteria)
    anchors = {f"{criterion.name} (anchors)": _described(criterion) for criterion in criteria}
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
    anchors = [f"{level}: {_(anchor)}" for level, anchor in criterion.scale.items()]
    return "\n".join(filter(None, [criterion.description and _(criterion.description), *anchors, *criterion.examples]))
