"""Who may see a rating, and whose rating is no longer blind."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponseBase

from evalhub.models import Result, Run, Trace, User
from evalhub.services.access import ProjectRequest
from evalhub.services.batches import in_batches
from evalhub.services.bulk import insert_many
from reviews.models import ItemQuerySet, Rating, ReviewItem, Sighting


def note_shown(request: HttpRequest, trace_ids: Iterable[int | None]) -> None:
    """This response shows a verdict, score or rating of these answers. The user's later ratings of them are not blind.

    A template that includes ``partials/verdict.html`` need not call it.
    """
    vars(request).setdefault("shown_traces", set()).update(filter(None, trace_ids))


def note_exported(request: ProjectRequest, kind: str, run: Run | None) -> None:
    project = request.project
    if kind == "results":
        results = run.results.all() if run else Result.objects.filter(run__project=project)
        note_shown(request, results.filter(pending=False).values_list("trace", flat=True))
    elif kind == "ratings":
        items = ReviewItem.objects.of_run(run) if run else ReviewItem.objects.filter(project=project)
        note_shown(request, items.complete().values_list("trace", flat=True))


def sightings_middleware(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[Any], HttpResponseBase]:
    """Stores what a page has shown, once for all its rows."""

    def middleware(request: Any) -> HttpResponseBase:
        response = get_response(request)
        for shown in in_batches(getattr(request, "shown_traces", ())):
            # Read first, so that looking again never waits for SQLite's write lock.
            unseen = Trace.objects.filter(pk__in=shown).exclude(sightings__user=request.user)
            sightings = [Sighting(user_id=request.user.pk, trace_id=pk) for pk in unseen.values_list("pk", flat=True)]
            insert_many(sightings, unique=["user", "trace"])
        return response

    return middleware


def has_seen(user: User, trace_id: int) -> bool:
    return Sighting.objects.filter(user=user, trace=trace_id).exists()


def visible(ratings: QuerySet[Rating], user: User | None = None) -> QuerySet[Rating]:
    """Until an item is complete, a rating is its author's alone."""
    complete = Q(item__rated__gte=F("item__places"))
    return ratings.filter(complete | Q(reviewer=user) if user else complete)


def withheld_in(items: ItemQuerySet) -> int:
    """How many of their ratings stay hidden until another reviewer has rated."""
    return Rating.objects.filter(item__in=items.incomplete()).count()
