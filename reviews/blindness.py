"""Who may see a rating, and whose rating is no longer blind."""

from django.db.models import F, Q, QuerySet

from evalhub.models import Result, User
from reviews.models import ItemQuerySet, Rating, Sighting


def note_opened(user: User, result: Result) -> None:
    """Call it from any page of one result. A later rating of this answer by this user is not blind."""
    if result.trace_id and not has_seen(user, result.trace_id):
        Sighting.objects.get_or_create(user=user, trace_id=result.trace_id)


def has_seen(user: User, trace_id: int) -> bool:
    return Sighting.objects.filter(user=user, trace=trace_id).exists()


def visible(ratings: QuerySet[Rating], user: User | None = None) -> QuerySet[Rating]:
    """Until an item is complete, a rating is its author's alone."""
    complete = Q(item__rated__gte=F("item__places"))
    return ratings.filter(complete | Q(reviewer=user) if user else complete)


def withheld_in(items: ItemQuerySet) -> int:
    """How many of their ratings stay hidden until another reviewer has rated."""
    return Rating.objects.filter(item__in=items.incomplete()).count()
