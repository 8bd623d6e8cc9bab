"""Ratings as rows that import back unchanged."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from evalhub.models import Project, Run
from reviews.blindness import visible, withheld_in
from reviews.models import Rating, ReviewItem


def rating_rows(project: Project, run: Run | None = None) -> tuple[Iterator[dict[str, Any]], int]:
    """The rows, and how many ratings are withheld because their items are not complete."""
    items = ReviewItem.objects.of_run(run) if run else ReviewItem.objects.filter(project=project)
    return _rows(project, run, visible(Rating.objects.filter(item__in=items))), withheld_in(items)


def _rows(project: Project, run: Run | None, ratings: QuerySet[Rating]) -> Iterator[dict[str, Any]]:
    run_names, rubrics = dict(project.runs.values_list("pk", "name")), project.rubrics.in_bulk()
    for rating in ratings.select_related("item__ruling__lead", "reviewer").iterator():
        item, cells = rating.item, rubrics[rating.item.rubric_id].cells
        row = {
            "case_id": item.label,
            "trial": item.trial,
            "reviewer": rating.reviewer.username,
            **cells(rating.levels),
        }
        rest: dict[str, Any] = {
            "note": rating.note,
            "wrong_step": rating.wrong_step,
            "blind": rating.blind,
            "rated_at": rating.created_at.astimezone(project.config.zone).isoformat(),
            "run": run.name if run else run_names[item.run_id],
            "answer_id": item.answer_id,
        }
        if rating.amended_at:
            rest["amended_at"] = rating.amended_at.astimezone(project.config.zone).isoformat()
        rest |= {"dropped": True} if item.status == ReviewItem.Status.DROPPED else {}
        rest |= {"first_levels": cells(rating.first_levels)} if rating.first_levels != rating.levels else {}
        if ruling := getattr(item, "ruling", None):
            rest |= {
                "ruled_levels": cells(ruling.levels),
                "ruled_by": ruling.lead.username,
                "ruling_note": ruling.note,
            }
        yield row | {column: value for column, value in rest.items() if column not in row}  # a dimension keeps its name
