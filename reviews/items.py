"""Making review items, and putting them in the queue or taking them out."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest, Least
from django.utils import timezone

from evalhub.common.bulk import in_batches, update_many
from evalhub.common.conflicts import lock_project
from evalhub.core.messages import UserError
from evalhub.core.values import digest
from evalhub.models import Project, Result, Rubric, Trace
from reviews.models import LEASE, Assignment, ItemQuerySet, ReviewBatch, ReviewItem

Status = ReviewItem.Status


def label_of(case_id: str | None, external_id: str, trace_id: int) -> str:
    return case_id or external_id or f"trace-{trace_id}"


def answer_id_of(result: Result, rubric: Rubric) -> str:
    assert result.trace
    said = result.trace.record.model_dump(
        mode="json", include={"transcript": {"__all__": {"text", "name", "arguments"}}, "case_id": True, "trial": True}
    )
    if passages := result.trace.record.retrieved:  # the same words may be faithful to one set and not to another
        said["retrieved"] = [passage.model_dump() for passage in passages]
    return f"a-{digest([said, rubric.digest])[:12]}"  # the prefix keeps a spreadsheet from reading a number


def items_for(result_ids: Sequence[int], rubric: Rubric, required_ratings: int) -> list[ReviewItem]:
    """The item of each result, made where there is none. Call it under the project's lock."""
    items: dict[int, ReviewItem] = {}
    for ids in in_batches(result_ids, 200):
        results = Result.objects.filter(pk__in=ids).select_related("trace", "version__case").defer("version__record")
        stored = rubric.review_items.filter(trace__in=results.values("trace"))
        known = {(item.trace_id, item.version_id): item for item in stored}
        found = {
            r.pk: known.get((r.trace_id or 0, r.version_id)) or _draft(r, rubric, required_ratings) for r in results
        }
        ReviewItem.objects.bulk_create(item for item in found.values() if item.pk is None)
        items |= found
    return [items[pk] for pk in result_ids]


def enqueue(items: Sequence[ReviewItem], required_ratings: int, batch: ReviewBatch | None = None) -> None:
    """In this order, behind whatever waits already. An erased or dropped answer is left out."""
    now, erased = timezone.now(), erased_among(items)
    items = [item for item in items if item.trace_id not in erased and item.status != Status.DROPPED]
    for position, item in enumerate(items):
        item.batch, item.queued_at, item.position = batch, now, position
        item.required_ratings = (
            item.required_ratings if item.rated else required_ratings
        )  # ratings that have been shown cannot be hidden again
        item.wanted = max(item.required_ratings, required_ratings)
        item.status = Status.CASE_WRONG if item.status == Status.CASE_WRONG else Status.QUEUED
    update_many(items, ["batch", "queued_at", "position", "required_ratings", "wanted", "status"])


@transaction.atomic
def ask_for_more(batch: ReviewBatch, required_ratings: int) -> None:
    """Offer the batch's items until each has this many ratings. Those that are complete stay complete."""
    lock_project(batch.project_id)
    if short := list(short_of(batch, required_ratings).order_by("memberships__position")):
        enqueue(short, required_ratings, batch)
        if batch.reviewers.count() < required_ratings:  # or the new reviewer would be offered nothing
            batch.reviewers.clear()


def short_of(batch: ReviewBatch, required_ratings: int) -> ItemQuerySet:
    """The batch's items that ask for fewer ratings than this."""
    items = ReviewItem.objects.filter(memberships__batch=batch, wanted__lt=required_ratings, rated__lt=required_ratings)
    return items.exclude(status=Status.DROPPED).filter(trace__erased=False)


def erased_among(items: Iterable[ReviewItem]) -> set[int]:
    """The ids of their traces that erasure or retention has erased."""
    erased = (Trace.objects.filter(pk__in=ids, erased=True) for ids in in_batches(item.trace_id for item in items))
    return {pk for traces in erased for pk in traces.values_list("pk", flat=True)}


def check_readable(item: ReviewItem) -> None:
    if erased_among([item]):
        raise UserError("blanked.trace")


@transaction.atomic
def queue_by_hand(result: Result) -> ReviewItem:
    if result.trace_id is None:
        raise UserError("review.nothing_to_read")
    run = result.run
    lock_project(run.project_id)
    required_ratings = run.project.config.human_review.min_reviewers
    [item] = items_for([result.pk], run.rubric, required_ratings)
    check_readable(item)
    if not item.questions:
        raise UserError("review.nothing_to_ask")
    if item.status == Status.IDLE:
        enqueue([item], required_ratings)
    return item


@transaction.atomic
def requeue(item: ReviewItem) -> None:
    """Whoever skipped it is asked again, or a small team could never complete it."""
    lock_project(item.project_id)
    item.refresh_from_db()
    check_readable(item)
    item.status, item.changed_at, item.estimated = Status.QUEUED, timezone.now(), False
    item.save(update_fields=["status", "changed_at", "estimated"])
    item.assignments.exclude(state=Assignment.State.HELD).delete()
    enqueue([item], item.project.config.human_review.min_reviewers, item.batch)


@transaction.atomic
def drop(item: ReviewItem) -> None:
    """Its ratings stay stored, and leave every figure."""
    chosen = ReviewItem.objects.filter(pk=item.pk)
    stop_waiting(item.project, chosen)
    chosen.update(status=Status.DROPPED, changed_at=timezone.now(), estimated=False)


@transaction.atomic
def stop_waiting(project: Project, items: QuerySet[ReviewItem]) -> int:
    """Take items out of the queue. One that has a rating is then complete, and its ratings are shown.

    Whoever has one open can still save their rating, unless the answer has been erased.
    """
    lock_project(project.pk)
    ids, now = list(items.values_list("pk", flat=True)), timezone.now()
    for some in in_batches(ids):
        holds = Assignment.objects.filter(item__in=some, state=Assignment.State.HELD)
        holds.filter(item__trace__erased=True).delete()
        holds.filter(held_until__gt=now + LEASE).update(held_until=now)  # reserved, and not open in a browser
        chosen, enough = ReviewItem.objects.filter(pk__in=some), Greatest("rated", 1)
        chosen.filter(rated__lt=F("wanted")).update(
            required_ratings=Least("required_ratings", enough), wanted=enough, changed_at=now
        )
        chosen.exclude(status=Status.DROPPED).update(status=Status.IDLE)
    return len(ids)


def _draft(result: Result, rubric: Rubric, required_ratings: int) -> ReviewItem:
    assert result.trace
    case_id = result.version.case.case_id if result.version else None
    return ReviewItem(
        project_id=rubric.project_id,
        trace_id=result.trace.pk,
        version_id=result.version_id,
        rubric=rubric,
        run_id=result.run_id,
        label=label_of(case_id, result.trace.external_id, result.trace.pk),
        trial=result.trial,
        answer_id=answer_id_of(result, rubric),
        required_ratings=required_ratings,
        wanted=required_ratings,
    )
