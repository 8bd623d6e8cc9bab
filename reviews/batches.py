"""Closing a batch, and its reviewers' progress."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from django.db import transaction
from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from evalhub.common.conflicts import lock_project
from evalhub.models import Project, User
from reviews.assignment import State, active_reservations
from reviews.models import Assignment, Rating, ReviewBatch, ReviewItem

BEHIND_BY = 5  # ratings; a smaller lag is not reported


@dataclass(frozen=True)
class Participant:
    user: User
    rated: int
    held: int
    skipped: int
    median_seconds: float | None
    last_rated_at: datetime | None
    behind: bool


@transaction.atomic
def close_batch(batch: ReviewBatch) -> None:
    """Its ratings stay, and an item that someone has started stays in the queue until it is complete."""
    lock_project(batch.project_id)
    unstarted = ReviewItem.objects.filter(~Exists(active_reservations().filter(item=OuterRef("pk"))), rated=0)
    unstarted.filter(batch=batch, status=ReviewItem.Status.QUEUED).update(status=ReviewItem.Status.IDLE, batch=None)
    ReviewItem.objects.filter(batch=batch).complete().update(wanted=F("required_ratings"))
    # One with ratings that are left out stays a member, so that taking them back restores the sample.
    never_rated = unstarted.filter(memberships__batch=batch, ratings=None)
    dropped, _ = batch.members.filter(item__in=never_rated, rated_before_draw=False).delete()
    if dropped:  # beyond where the queue got to, only items rated before the draw are left, and they are no sample
        reached = batch.members.filter(rated_before_draw=False).aggregate(last=Max("position", default=-1))["last"]
        batch.members.filter(position__gt=reached).delete()
    batch.closed_at = batch.closed_at or timezone.now()
    batch.save(update_fields=["closed_at"])


def with_progress(batches: QuerySet[ReviewBatch]) -> QuerySet[ReviewBatch]:
    complete = Q(members__item__rated__gte=F("members__item__wanted"))
    left_queue = Q(members__item__status__in=[ReviewItem.Status.IDLE, ReviewItem.Status.DROPPED])
    return (
        batches.select_related("run", "suite", "project")
        .defer("frame", "run__config", "project__config")
        .annotate(
            size=Count("members"),
            started=Count("members", filter=Q(members__item__rated__gt=0)),
            complete=Count("members", filter=complete),
            outstanding=Count("members", filter=~complete & ~left_queue),
        )
    )


def team_of(project: Project) -> QuerySet[User]:
    """Everyone who can rate here."""
    members = Q(pk__in=project.memberships.values("user"))
    return User.objects.filter(members | Q(is_superuser=True), is_active=True).order_by("username")


def lacks_reviewers(project: Project) -> bool:
    return team_of(project).count() < project.config.human_review.min_reviewers


def participants_in(batch: ReviewBatch) -> list[Participant]:
    """Those who are named or have taken part. Behind is under half of what the busiest has rated."""
    in_batch = Q(item__memberships__batch=batch)
    ratings = defaultdict(list)
    for user_id, seconds, at in Rating.objects.filter(in_batch).values_list("reviewer", "seconds", "created_at"):
        ratings[user_id].append((seconds, at))
    held = Counter(active_reservations().filter(in_batch).values_list("reviewer", flat=True))
    skipped = Counter(Assignment.objects.filter(in_batch, ~Q(state=State.HELD)).values_list("reviewer", flat=True))
    named = set(batch.reviewers.values_list("pk", flat=True))
    most = max(map(len, ratings.values()), default=0)
    unfinished = batch.served_items.waiting().exists()

    def participant(user: User) -> Participant:
        own = ratings[user.pk]
        times = [seconds for seconds, _ in own if seconds is not None]
        return Participant(
            user=user,
            rated=len(own),
            held=held[user.pk],
            skipped=skipped[user.pk],
            median_seconds=median(times) if times else None,
            last_rated_at=max((at for _, at in own), default=None),
            behind=unfinished
            and (bool(own) or user.pk in named)
            and len(own) < most / 2
            and most - len(own) >= BEHIND_BY,
        )

    involved = {*ratings, *held, *skipped, *named}
    return [participant(user) for user in User.objects.filter(pk__in=involved).order_by("username")]
