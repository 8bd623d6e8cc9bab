"""Storing ratings and rulings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from django.db import transaction
from django.utils import timezone

from evalhub.common.bulk import update_many
from evalhub.common.conflicts import lock_project
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import erase_text
from evalhub.core.records.rubric import Criterion, Dimension, levels_pass
from evalhub.core.records.scales.base import Scale
from evalhub.core.scoring.verdict import pass_mark
from evalhub.core.values import digest
from evalhub.models import Rubric, Run, User
from reviews.assignment import State, not_fully_reserved
from reviews.earlier_ratings import carried_levels, questions_to_ask
from reviews.items import check_readable, erased_among
from reviews.models import Assignment, CalibrationRound, Exclusion, Levels, Rating, ResultView, ReviewItem, Ruling

Effect = Literal["new", "changed", "unchanged"]

SLIP_WINDOW = timedelta(minutes=10)


@transaction.atomic
def rate(
    item: ReviewItem,
    reviewer: User,
    levels: Levels,
    *,
    note: str = "",
    wrong_step: int | None = None,
    seconds: float | None = None,
    at: datetime | None = None,
) -> None:
    """Add or amend one's own rating. Whoever was given the item may rate it, however late and however full it is."""
    lock_project(item.project_id)
    check_readable(item)
    _check_levels(item, levels)
    was_given = item.ratings.filter(reviewer=reviewer).exists() or item.assignments.filter(reviewer=reviewer).exists()
    if not was_given and not not_fully_reserved(ReviewItem.objects.filter(pk=item.pk), reviewer).exists():
        raise UserError("review.no_place")
    rating = Rating(item=item, reviewer=reviewer, levels=levels, note=note, wrong_step=wrong_step, seconds=seconds)
    rating.created_at = at or rating.created_at
    store([rating], by_hand=True)


def store(ratings: Sequence[Rating], *, by_hand: bool) -> Counter[Effect]:
    """Add or amend ratings, however full their items are. Call it under the project's lock."""
    items = ReviewItem.objects.select_related("version").in_bulk({rating.item_id for rating in ratings})
    seen = set(ResultView.objects.filter(trace__review_items__in=items).values_list("trace", "user"))
    erased = erased_among(items.values())
    stored: dict[int, dict[int, Rating]] = defaultdict(dict)
    for rating in Rating.objects.filter(item__in=items):
        stored[rating.item_id][rating.reviewer_id] = rating

    changes: Counter[Effect] = Counter()
    changed = []
    for rating in ratings:
        item, old = items[rating.item_id], stored[rating.item_id].get(rating.reviewer_id)
        rating.blind &= (item.trace_id, rating.reviewer_id) not in seen
        rating.first_levels = rating.first_levels or rating.levels
        if item.trace_id in erased:  # a sheet from before the erasure: its levels count, and nobody can add to them
            rating.note, item.required_ratings, item.wanted = erase_text(rating.note), 1, 1
        if old and old.content == rating.content:
            changes["unchanged"] += 1
            continue
        if old and not (rating.blind and _is_slip(old, item, by_hand=by_hand)):
            rating.first_levels = old.first_levels
        if old:
            replaced = [fingerprint(*old.content, at) for at in (None, old.changed_at)]
            rating.amended_at, rating.history = timezone.now(), [*old.history, *replaced]
        changes["changed" if old else "new"] += 1
        stored[item.pk][rating.reviewer_id] = rating
        changed.append(rating)

    Rating.objects.bulk_create(
        changed,
        update_conflicts=True,
        unique_fields=["item", "reviewer"],
        update_fields=["levels", "first_levels", "note", "wrong_step", "amended_at", "row_dated_at", "history"],
    )
    recount([items[pk] for pk in {rating.item_id for rating in changed}], stored)
    return changes


def fingerprint(levels: Levels, note: str, wrong_step: int | None, at: datetime | None) -> str:
    """Names one version of a rating, as a row of a file would give it."""
    return digest([levels, note.split(), wrong_step, at and at.astimezone(UTC).isoformat()])[:12]


@transaction.atomic
def adjudicate(item: ReviewItem, lead: User, levels: Levels, note: str = "", at: datetime | None = None) -> None:
    """A ruling replaces the reviewers' mean. Their ratings stay, and agreement still uses them."""
    lock_project(item.project_id)
    check_readable(item)
    _check_levels(item, levels)
    if not ReviewItem.objects.filter(pk=item.pk).complete().exists():
        raise UserError("review.not_complete")
    ruling = {"lead": lead, "levels": levels, "note": note, "created_at": at or timezone.now()}
    for each in filter(None, [item, predecessor_of(item)]):
        Ruling.objects.update_or_create(item=each, defaults=ruling)
        ReviewItem.objects.filter(pk=each.pk).update(estimated=False)


def predecessor_of(item: ReviewItem) -> ReviewItem | None:
    """For an item that a calibration round discussed: the same answer under the rubric before, if levels carry over.

    The run that gave the answer has that rubric, so its estimate reads that item.
    """
    if not item.used_in_calibration:
        return None
    rounds = CalibrationRound.objects.filter(batch__members__item=item)
    discussed = ReviewItem.objects.filter(pk__in=rounds.values("items"), trace=item.trace_id)
    earlier = discussed.counted().complete().select_related("rubric").first()
    return earlier if earlier and _scales(earlier) == _scales(item) else None


def passes(item: ReviewItem, levels: Mapping[str, float]) -> bool:
    """By the levels alone, whatever the rules found. Pass the carried levels too."""
    config = item.run.config
    mark = pass_mark(item.version.record if item.version else None, config)
    known = {dimension.name: dimension for dimension in config.dimensions}
    # A round's rubric can have dimensions that the run lacked.
    return levels_pass([_weighted(c, known.get(c.name)) for c in item.rubric.criteria], levels, mark)


def _weighted(criterion: Criterion, known: Dimension | None) -> Dimension:
    scoring = known.model_dump(include={"weight", "floor"}) if known else {}
    return Dimension.model_validate(criterion.model_dump(include={"name", "scale"}) | scoring)


def _is_slip(old: Rating, item: ReviewItem, *, by_hand: bool) -> bool:
    """Corrected too soon for its author to have seen the other ratings."""
    return not item.is_complete or (by_hand and timezone.now() - old.created_at < SLIP_WINDOW)


def recount(items: list[ReviewItem], ratings: dict[int, dict[int, Rating]]) -> None:
    """From each item's ratings, by its id and then the reviewer's."""
    exclusions = Exclusion.objects.filter(project__in={item.project_id for item in items})
    excluded = set(exclusions.values_list("project", "reviewer"))
    runs = Run.objects.in_bulk({item.run_id for item in items})
    rubrics = Rubric.objects.in_bulk({item.rubric_id for item in items})
    traces = [item.trace_id for item in items if len(ratings[item.pk]) > 1]
    carried = {pk: carried_levels(rubric, traces) if traces else {} for pk, rubric in rubrics.items()}
    for item in items:
        given = [rating for who, rating in ratings[item.pk].items() if (item.project_id, who) not in excluded]
        item.run, item.rubric, item.rated = runs[item.run_id], rubrics[item.rubric_id], len(given)
        earlier = carried[item.rubric_id].get(item.trace_id, {})
        item.split = len({passes(item, {**earlier, **rating.levels}) for rating in given}) > 1
        item.changed_at, item.estimated = timezone.now(), False
        if item.status == ReviewItem.Status.IDLE and item.rated and not item.is_complete:
            item.status = ReviewItem.Status.QUEUED  # its ratings are withheld until someone finishes it
    update_many(items, ["rated", "required_ratings", "wanted", "split", "changed_at", "estimated", "status"])
    holds = Assignment.objects.filter(item__in=items, state=State.HELD).values_list("pk", "item", "reviewer")
    if ended := [pk for pk, item_id, reviewer_id in holds if reviewer_id in ratings[item_id]]:
        Assignment.objects.filter(pk__in=ended).delete()


def _scales(item: ReviewItem) -> dict[str, Scale]:
    return {question.key: question.criterion.scale for question in item.questions}


def _check_levels(item: ReviewItem, levels: Levels) -> None:
    if not (scales := _scales(item)):
        raise UserError("review.nothing_to_ask")
    asked = item.questions if levels.keys() == scales.keys() else questions_to_ask(item)
    needed = {each.key for each in item.questions if each in asked or each.criterion.keys_in(levels)}
    if levels.keys() != needed or any(level not in scales[key].levels for key, level in levels.items()):
        raise UserError("review.levels_needed", dimensions=sorted({each.criterion.name for each in asked}))
