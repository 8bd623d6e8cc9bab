"""Who rates what: each item has so many places, and a reviewer holds one until it lapses."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from evalhub.formats.messages import Refusal
from evalhub.models import Project, User
from evalhub.services.projects import lock_project
from reviews.models import Assignment, ItemQuerySet, Rating, ReviewBatch, ReviewItem

State = Assignment.State

LEASE = timedelta(minutes=30)  # renewed while the reviewer works
RESERVATION = timedelta(days=7)  # for a sheet, or an item that a lead hands over


def live_holds() -> QuerySet[Assignment]:
    return Assignment.objects.filter(state=State.HELD, held_until__gt=timezone.now())


def left_for(project: Project, user: User) -> ItemQuerySet:
    """The waiting items that this person may rate, free or not."""
    own = {"item": OuterRef("pk"), "reviewer": user}
    named = ReviewBatch.reviewers.through.objects.filter(reviewbatch=OuterRef("batch"))
    welcome = ~Exists(named) | Exists(named.filter(user=user)) | Exists(live_holds().filter(**own))
    done = Exists(Rating.objects.filter(**own)) | Exists(Assignment.objects.filter(**own).exclude(state=State.HELD))
    return ReviewItem.objects.filter(project=project).waiting().filter(welcome, ~done)


def with_room(items: ItemQuerySet, user: User) -> ItemQuerySet:
    others = live_holds().filter(item=OuterRef("pk")).exclude(reviewer=user)
    held = Coalesce(Subquery(others.values("item").annotate(n=Count("pk")).values("n")), 0)
    return items.alias(taken=F("rated") + held).filter(taken__lt=F("places"))


def free_for(project: Project, user: User) -> ItemQuerySet:
    """What this person has begun comes first, then what another has, so that kappa arrives early."""
    begun = Exists(Assignment.objects.filter(item=OuterRef("pk"), reviewer=user))
    free = with_room(left_for(project, user), user).alias(begun=begun)
    return free.order_by("-begun", "-rated", "queued_at", "position", "pk")


@transaction.atomic
def claim(project: Project, user: User, besides: int | None = None) -> int | None:
    """Hold this person's next item, and give its id."""
    lock_project(project.pk)
    item_id = free_for(project, user).exclude(pk=besides or 0).values_list("pk", flat=True).first()
    if item_id:
        hold([item_id], user, timezone.now() + LEASE)
    return item_id


@transaction.atomic
def renew(item: ReviewItem, user: User) -> bool:
    lock_project(item.project_id)
    if has_room := with_room(ReviewItem.objects.filter(pk=item.pk), user).exists():
        until = timezone.now() + LEASE
        item.assignments.filter(reviewer=user, state=State.HELD, held_until__lt=until).update(held_until=until)
    return has_room


@transaction.atomic
def reserve(batch: ReviewBatch, user: User, limit: int | None = None) -> list[int]:
    """Hold the batch's free items for someone who rates away from the workbench."""
    lock_project(batch.project_id)
    ids = list(free_for(batch.project, user).filter(memberships__batch=batch).values_list("pk", flat=True)[:limit])
    hold(ids, user, timezone.now() + RESERVATION)
    return ids


def hold(item_ids: Iterable[int], user: User, until: datetime) -> None:
    """Never shortens a hold. Call it under the project's lock."""
    longer = set(user.assignments.filter(held_until__gte=until).values_list("item", flat=True))
    Assignment.objects.bulk_create(
        (Assignment(item_id=pk, reviewer=user, held_until=until) for pk in item_ids if pk not in longer),
        update_conflicts=True,
        unique_fields=["item", "reviewer"],
        update_fields=["held_until"],
    )


@transaction.atomic
def skip(item: ReviewItem, user: User, reason: State, note: str = "") -> None:
    """Give up the place for good. If the case is wrong, nobody else is offered it until a lead has looked."""
    lock_project(item.project_id)
    if not item.assignments.filter(reviewer=user).update(state=reason, note=note):
        raise Refusal("review.not_yours")
    if reason == State.CASE_WRONG:
        ReviewItem.objects.filter(pk=item.pk).update(status=ReviewItem.Status.CASE_WRONG)


@transaction.atomic
def reassign(batch: ReviewBatch, leaving: User, taking: User | None) -> None:
    """Free all that one person holds in a batch, and hand another whatever of it they may rate."""
    lock_project(batch.project_id)
    held = Q(item__memberships__batch=batch, reviewer=leaving)
    ids = list(live_holds().filter(held).values_list("item", flat=True))
    Assignment.objects.filter(held, state=State.HELD).delete()
    if taking and batch.reviewers.exists():
        batch.reviewers.remove(leaving)
        batch.reviewers.add(taking)
    elif batch.reviewers.exclude(pk=leaving.pk).exists():  # with no name left, the batch would be open to everyone
        batch.reviewers.remove(leaving)
    if taking is None:
        return
    free = set(free_for(batch.project, taking).filter(memberships__batch=batch).values_list("pk", flat=True))
    hold(free.intersection(ids), taking, timezone.now() + RESERVATION)
