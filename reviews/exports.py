"""Ratings as rows that import back unchanged."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from evalhub.common.bulk import in_batches
from evalhub.models import Project, Rubric, Run
from reviews.blindness import visible, withheld_in
from reviews.earlier_ratings import items_under_other_rubrics, levels_on, merged, ratings_by_reviewer, unchanged
from reviews.items import answer_id_of
from reviews.models import ItemQuerySet, Rating, ReviewItem


def rating_rows(project: Project, run: Run | None = None) -> tuple[Iterator[dict[str, Any]], int]:
    """The rows, and how many ratings are withheld because their items are not complete."""
    items = ReviewItem.objects.of_run(run) if run else ReviewItem.objects.filter(project=project)
    return _rows_of_run(run) if run else _rows_of_project(project, items), withheld_in(items)


def _ratings(items: ItemQuerySet) -> QuerySet[Rating]:
    return visible(Rating.objects.with_exclusion().filter(item__in=items)).select_related(
        "item__ruling__lead", "reviewer"
    )


def _rows_of_project(project: Project, items: ItemQuerySet) -> Iterator[dict[str, Any]]:
    """Each rating as it was given, under its own rubric."""
    run_names, rubrics = dict(project.runs.values_list("pk", "name")), project.rubrics.in_bulk()
    for rating in _ratings(items).iterator():
        item = rating.item
        item.rubric = rubrics[item.rubric_id]
        yield _row(project, item.rubric, [rating], run_names[item.run_id], item.answer_id)


def _rows_of_run(run: Run) -> Iterator[dict[str, Any]]:
    """One row for each answer and reviewer, with their levels that are still valid from other rubrics."""
    items = ReviewItem.objects.of_run(run) | items_under_other_rubrics(run)
    rows = ratings_by_reviewer(run.rubric, _ratings(items).prefetch_related("item__rubric"))
    for some in in_batches(rows.values(), 200):
        only_earlier = [ratings[-1].item.trace_id for ratings in some if ratings[-1].item.rubric_id != run.rubric_id]
        results = run.results.filter(trace__in=only_earlier).select_related("trace")
        answer_ids = {result.trace_id: answer_id_of(result, run.rubric) for result in results}
        for ratings in some:
            item = ratings[-1].item
            answer_id = item.answer_id if item.rubric_id == run.rubric_id else answer_ids[item.trace_id]
            yield _row(run.project, run.rubric, ratings, run.name, answer_id)


def _row(project: Project, rubric: Rubric, ratings: list[Rating], run_name: str, answer_id: str) -> dict[str, Any]:
    """The last rating gives all but the levels."""
    rating, item, zone = ratings[-1], ratings[-1].item, project.config.zone
    levels, first_levels = merged(each.levels for each in ratings), merged(each.first_levels for each in ratings)
    row = {"case_id": item.label, "trial": item.trial, "reviewer": rating.reviewer.username, **rubric.cells(levels)}
    rest: dict[str, Any] = {
        "note": rating.note,
        "wrong_step": rating.wrong_step,
        "blind": rating.blind,
        "rated_at": rating.created_at.astimezone(zone).isoformat(),
        "run": run_name,
        "answer_id": answer_id,
    }
    if rating.amended_at:
        rest["amended_at"] = rating.amended_at.astimezone(zone).isoformat()
    rest |= {"dropped": True} if item.status == ReviewItem.Status.DROPPED else {}
    rest |= {"excluded": True} if getattr(rating, "is_excluded", False) else {}
    rest |= {"first_levels": rubric.cells(first_levels)} if first_levels != levels else {}
    if rulings := [each.item.ruling for each in ratings if hasattr(each.item, "ruling")]:
        ruled = merged(levels_on(unchanged(each.item.rubric, rubric), each.levels) for each in rulings)
        rest |= {
            "ruled_levels": rubric.cells(ruled),
            "ruled_by": rulings[-1].lead.username,
            "ruling_note": rulings[-1].note,
        }
    return row | {column: value for column, value in rest.items() if column not in row}  # a dimension keeps its name
