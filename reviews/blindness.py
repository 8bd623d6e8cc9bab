"""Who may see a rating, and whose rating is no longer blind."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import F, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponseBase

from evalhub.common.access import ProjectRequest
from evalhub.common.bulk import in_batches, insert_many
from evalhub.core.messages import Message
from evalhub.models import Result, Run, Trace, User
from reviews.models import AnswerPair, ItemQuerySet, Preference, Rating, ResultView, ReviewItem

# An idle item with no rating that counts has only excluded reviewers' ratings, and waits for nobody.
SHOWN = Q(item__rated__gte=F("item__required_ratings")) | Q(item__rated=0, item__status=ReviewItem.Status.IDLE)
NAMES_FAILING_CASES = {"gate.over_maximum_in", "alert.newly_failing", "drift.cases_that_fell", "failure.found_again"}


def note_shown(request: HttpRequest, trace_ids: Iterable[int | None]) -> None:
    """This response shows a verdict, score or rating of these answers. The user's later ratings of them are not blind.

    A template that includes ``partials/verdict.html`` need not call it.
    """
    vars(request).setdefault("shown_traces", set()).update(filter(None, trace_ids))


def note_cases_shown(request: HttpRequest, shown: Iterable[tuple[list[str], QuerySet[Run]]]) -> None:
    """For a page that tells how cases did, by their ids: each list in the latest of its runs that held one of them."""
    answers = Q()
    for case_ids, runs in shown:
        if case_ids:
            named = Q(version__case__case_id__in=case_ids)
            latest = Result.objects.filter(named, run__in=runs).order_by("-run__created_at").values("run")[:1]
            answers |= named & Q(run=Subquery(latest))
    if answers:
        note_shown(request, Result.objects.filter(answers).values_list("trace", flat=True))


def failing_cases_in(lines: Iterable[Message | None]) -> list[str]:
    """The case ids that a gate's reasons or an alert's evidence spell out."""
    case_ids: list[str] = []
    for line in lines:
        if line and line.code in NAMES_FAILING_CASES:
            cases = line.params["cases"]  # a list, or the first few of one
            case_ids += cases if isinstance(cases, list) else Message.model_validate(cases).params["names"]
    return case_ids


def note_exported(request: ProjectRequest, kind: str, run: Run | None) -> None:
    project = request.project
    if kind == "results":
        results = run.results.all() if run else Result.objects.filter(run__project=project)
        note_shown(request, results.filter(pending=False).values_list("trace", flat=True))
    elif kind == "ratings":
        ratings = visible(Rating.objects.filter(item__project=project))
        ratings = ratings.filter(item__trace__in=run.results.values("trace")) if run else ratings
        note_shown(request, ratings.values_list("item__trace", flat=True))
    elif kind == "preferences":
        pairs = AnswerPair.objects.filter(project=project, pk__in=Preference.objects.visible().values("pair"))
        pairs = pairs.of_traces(run.results.values("trace")) if run else pairs
        note_shown(request, [trace for both in pairs.values_list("base", "run") for trace in both])


def result_view_middleware(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[Any], HttpResponseBase]:
    """Stores what a page has shown, once for all its rows."""

    def middleware(request: Any) -> HttpResponseBase:
        response = get_response(request)
        for shown in in_batches(getattr(request, "shown_traces", ())):
            # Read first, so that looking again never waits for SQLite's write lock.
            unseen = Trace.objects.filter(pk__in=shown).exclude(result_views__user=request.user)
            result_views = [
                ResultView(user_id=request.user.pk, trace_id=pk) for pk in unseen.values_list("pk", flat=True)
            ]
            insert_many(result_views, unique=["user", "trace"])
        return response

    return middleware


def has_seen(user: User, trace_id: int) -> bool:
    return ResultView.objects.filter(user=user, trace=trace_id).exists()


def visible(ratings: QuerySet[Rating], user: User | None = None) -> QuerySet[Rating]:
    """Until an item is complete, a rating is its author's alone."""
    return ratings.filter(SHOWN | Q(reviewer=user) if user else SHOWN)


def withheld_in(items: ItemQuerySet) -> int:
    """How many of their ratings stay hidden until another reviewer has rated."""
    return Rating.objects.filter(item__in=items).exclude(SHOWN).count()
