"""Leaving a person's ratings out of every figure, and taking them back. No rating is changed or deleted."""

from collections import defaultdict

from django.db.models import Count, F, Q, QuerySet

from evalhub.common import audit_log
from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.core.messages import Message, UserError, message, some_of
from evalhub.models import Project, Run, User
from reviews.assignment import State
from reviews.items import stop_waiting
from reviews.models import AnswerPair, Assignment, PairAssignment, PairQuerySet, Preference, Rating, ReviewItem
from reviews.periodic import refresh_estimates
from reviews.rating_files import reviewer_name
from reviews.ratings import recount
from reviews.side_by_side.preferences import recount_pairs


def reviewers_of(project: Project) -> QuerySet[User]:
    """Everyone who has rated here, member or not."""
    rated = Q(pk__in=Rating.objects.filter(item__project=project).values("reviewer"))
    rated |= Q(pk__in=Preference.objects.filter(pair__project=project).values("reviewer"))
    return User.objects.filter(rated | Q(pk__in=project.exclusions.values("reviewer"))).order_by("username")


def find_reviewer(project: Project, name: str) -> User:
    """In any letter case, as a file of ratings names them."""
    known, name = list(reviewers_of(project)), reviewer_name(name)
    if not known:
        raise UserError("review.no_reviewers")
    by_name = {user.username.casefold(): user for user in known} | {user.username: user for user in known}
    if found := by_name.get(name) or by_name.get(name.casefold()):
        return found
    raise UserError("review.unknown_reviewer", name=name, known=some_of([user.username for user in known], 20))


def exclude(project: Project, reviewer: User) -> None:
    """An open batch asks someone else in their place. Older items are not asked again."""
    with project_transaction(project.pk):
        if not project.exclusions.get_or_create(reviewer=reviewer)[1]:
            return
        audit_log.record(project.pk, message("change.reviewer_excluded", name=reviewer.username))
        _leave_open_batches(project, reviewer)
        _leave_items(project, reviewer)
        _leave_pairs(project, reviewer)
    refresh_estimates()


def include(project: Project, reviewer: User) -> None:
    with project_transaction(project.pk):
        if not project.exclusions.filter(reviewer=reviewer).delete()[0]:
            return
        audit_log.record(project.pk, message("change.reviewer_included", name=reviewer.username))
        _recount(ReviewItem.objects.filter(project=project, ratings__reviewer=reviewer))
        recount_pairs(_pairs_of(project, reviewer))
    refresh_estimates()


def excluded_ratings(project: Project, run: Run | None = None) -> dict[str, int]:
    """How many ratings are left out, by reviewer: of the run's answers under any rubric, or of all."""
    ratings = Rating.objects.filter(item__project=project, reviewer__in=project.exclusions.values("reviewer"))
    ratings = ratings.filter(item__trace__in=run.results.values("trace")) if run else ratings
    return dict(ratings.values_list("reviewer__username").annotate(Count("pk")).order_by("reviewer__username"))


def exclusion_note(project: Project, run: Run | None = None) -> Message | None:
    """It names nobody, since reports and alerts are read outside the team."""
    n = sum(excluded_ratings(project, run).values())
    return message("review.excluded", n=n) if n else None


def _leave_open_batches(project: Project, reviewer: User) -> None:
    for batch in project.review_batches.filter(closed_at=None, reviewers=reviewer):
        batch.reviewers.remove(reviewer)
        if batch.reviewers.count() < project.config.human_review.min_reviewers:  # or nobody could take their place
            batch.reviewers.clear()


def _leave_items(project: Project, reviewer: User) -> None:
    Assignment.objects.filter(item__project=project, reviewer=reviewer, state=State.HELD).delete()
    theirs = ReviewItem.objects.filter(project=project, ratings__reviewer=reviewer)
    complete = list(theirs.complete().values_list("pk", "rated", "wanted"))
    _recount(theirs)
    for some in in_batches(complete):
        items = ReviewItem.objects.filter(pk__in=[pk for pk, *_ in some])
        # Ratings that have been shown cannot be hidden again.
        items.incomplete().filter(rated__gt=0).update(required_ratings=F("rated"))
        settled = items.filter(pk__in=[pk for pk, rated, wanted in some if rated >= wanted]).waiting()
        in_open_batch = Q(batch__isnull=False, batch__closed_at=None, trace__erased=False)
        stop_waiting(project, settled.exclude(in_open_batch))


def _leave_pairs(project: Project, reviewer: User) -> None:
    """A complete pair stays complete, until a lead asks people again."""
    PairAssignment.objects.filter(pair__project=project, reviewer=reviewer, skipped=False).delete()
    theirs = _pairs_of(project, reviewer)
    theirs.filter(rated__gte=F("wanted")).update(wanted=0)
    recount_pairs(theirs)


def _pairs_of(project: Project, reviewer: User) -> PairQuerySet:
    return AnswerPair.objects.filter(project=project, pk__in=reviewer.preferences.values("pair"))


def _recount(items: QuerySet[ReviewItem]) -> None:
    for ids in in_batches(list(items.values_list("pk", flat=True))):
        ratings: dict[int, dict[int, Rating]] = defaultdict(dict)
        for rating in Rating.objects.filter(item__in=ids):
            ratings[rating.item_id][rating.reviewer_id] = rating
        recount(list(ReviewItem.objects.filter(pk__in=ids).select_related("version")), ratings)
