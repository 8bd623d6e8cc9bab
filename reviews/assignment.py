"""Who rates what: each item needs several ratings, and a reviewer reserves one for a limited time."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from evalhub.common.conflicts import lock_project
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import erase_text
from evalhub.models import Project, Role, User
from reviews.items import erased_among
from reviews.models import LEASE, Assignment, Exclusion, ItemQuerySet, Rating, ReviewBatch, ReviewItem

State = Assignment.State

RESERVATION = timedelta(days=7)  # for a sheet, or an item that a lead hands over


def active_reservations() -> QuerySet[Assignment]:
    return Assignment.objects.filter(state=State.HELD, held_until__gt=timezone.now())


def rateable_by(project: Project, user: User) -> ItemQuerySet:
    """The waiting items that this person may rate, free or not."""
    own = {"item": OuterRef("pk"), "reviewer": user}
    named = ReviewBatch.reviewers.through.objects.filter(reviewbatch=OuterRef("batch"))
    welcome = ~Exists(named) | Exists(named.filter(user=user)) | Exists(active_reservations().filter(**own))
    done = Exists(Rating.objects.filter(**own)) | Exists(Assignment.objects.filter(**own).exclude(state=State.HELD))
    return ReviewItem.objects.filter(project=project).waiting().filter(welcome, ~done, is_counted(project, user))


def is_counted(project: Project, user: User) -> Q:
    """Someone whose ratings are left out is given no work, since it would count for nothing."""
    return ~Q(Exists(Exclusion.objects.filter(project=project, reviewer=user)))


def not_fully_reserved(items: ItemQuerySet, user: User) -> ItemQuerySet:
    others = active_reservations().filter(item=OuterRef("pk")).exclude(reviewer=user)
    held = Coalesce(Subquery(others.values("item").annotate(n=Count("pk")).values("n")), 0)
    return items.alias(taken=F("rated") + held).filter(taken__lt=F("wanted"))


def available_for(project: Project, user: User) -> ItemQuerySet:
    """What this person has begun comes first, then what another has, so that kappa arrives early."""
    begun = Exists(Assignment.objects.filter(item=OuterRef("pk"), reviewer=user))
    free = not_fully_reserved(rateable_by(project, user), user).alias(begun=begun)
    return free.order_by("-begun", "-rated", "queued_at", "position", "pk")


def in_progress(project: Project, user: User) -> ItemQuerySet:
    """What this person has open. It stays on their screen even if it has left the queue meanwhile."""
    begun = available_for(project, user).filter(assignments__reviewer=user)
    if begun.exists():
        return begun
    held = active_reservations().filter(reviewer=user).values("item")
    return ReviewItem.objects.filter(project=project, pk__in=held, status=ReviewItem.Status.IDLE).order_by("position")


def skipped_by_all(project: Project) -> ItemQuerySet:
    """Waiting items that someone skipped, and that no named reviewer is left to rate. With none named, no reviewer."""
    skips = Assignment.objects.exclude(state=State.HELD)
    of_item = {"item": OuterRef(OuterRef("pk")), "reviewer": OuterRef("user")}
    has_not_answered = ~Exists(Rating.objects.filter(**of_item)) & ~Exists(skips.filter(**of_item))
    named = ReviewBatch.reviewers.through.objects.filter(reviewbatch=OuterRef("batch"))
    named_left = named.filter(Q(user__in=project.memberships.values("user")) | Q(user__is_superuser=True))
    anyone_left = Exists(named_left.filter(has_not_answered)) | (
        ~Exists(named) & Exists(project.memberships.filter(has_not_answered, role=Role.REVIEWER))
    )
    return ReviewItem.objects.filter(project=project, pk__in=skips.values("item")).waiting().filter(~anyone_left)


@transaction.atomic
def claim(project: Project, user: User, besides: int | None = None) -> int | None:
    """Hold this person's next item, and give its id."""
    lock_project(project.pk)
    item_id = available_for(project, user).exclude(pk=besides or 0).values_list("pk", flat=True).first()
    if item_id:
        hold([item_id], user, timezone.now() + LEASE)
    return item_id


@transaction.atomic
def renew(item: ReviewItem, user: User) -> None:
    """An expired hold is renewed only if the item still needs a rating."""
    lock_project(item.project_id)
    has_room = not_fully_reserved(ReviewItem.objects.filter(pk=item.pk), user).exists()
    holds, until = (
        Assignment.objects.filter(state=State.HELD) if has_room else active_reservations(),
        timezone.now() + LEASE,
    )
    holds.filter(item=item, reviewer=user, held_until__lt=until).update(held_until=until)


@transaction.atomic
def reserve(batch: ReviewBatch, user: User, limit: int | None = None) -> list[int]:
    """Hold the batch's free items for someone who rates away from the workbench."""
    lock_project(batch.project_id)
    ids = list(available_for(batch.project, user).filter(memberships__batch=batch).values_list("pk", flat=True)[:limit])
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
    """Give up the place permanently. If the case is wrong, nobody else is offered it until a lead has looked."""
    lock_project(item.project_id)
    own = item.assignments.filter(reviewer=user)
    if not own.exists():
        raise UserError("review.not_yours")
    note = erase_text(note) if erased_among([item]) else note
    if own.filter(state=State.HELD).update(state=reason, note=note) and reason == State.CASE_WRONG:
        flagged = ReviewItem.objects.filter(pk=item.pk).exclude(status=ReviewItem.Status.DROPPED)
        flagged.update(status=ReviewItem.Status.CASE_WRONG)


@transaction.atomic
def reassign(batch: ReviewBatch, leaving: User, taking: User | None) -> None:
    """Free all that one person holds in a batch, and hand another whatever of it they may rate."""
    lock_project(batch.project_id)
    held = Q(item__memberships__batch=batch, reviewer=leaving)
    ids = list(active_reservations().filter(held).values_list("item", flat=True))
    active_reservations().filter(held).update(
        held_until=timezone.now()
    )  # not deleted: a rating in progress still counts
    if taking and batch.reviewers.exists():
        batch.reviewers.remove(leaving)
        batch.reviewers.add(taking)
    elif batch.reviewers.exclude(pk=leaving.pk).exists():  # with no name left, the batch would be open to everyone
        batch.reviewers.remove(leaving)
    if taking is None:
        return
    free = set(available_for(batch.project, taking).filter(memberships__batch=batch).values_list("pk", flat=True))
    hold(free.intersection(ids), taking, timezone.now() + RESERVATION)
