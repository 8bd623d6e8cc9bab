"""A newcomer first rates a few items that a lead has ruled on, and sees the ruling after each."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from evalhub.core.records.rubric import Question
from evalhub.models import Project, Role, Rubric, User
from reviews.agreement import current_rubric
from reviews.assignment import rateable_by
from reviews.earlier_ratings import unchanged
from reviews.models import AnswerPair, Assignment, Practice, Rating, ReviewItem, Ruling

PRACTICE_ITEMS = 5
MOST_CONSIDERED = 50


class Exercise(NamedTuple):
    item: ReviewItem
    questions: list[Question]  # those that the ruling answers, in words that are still in use
    number: int
    total: int


def next_exercise(project: Project, user: User) -> Exercise | None:
    """None for anyone but a newcomer, and wherever there is no ruling to practise on."""
    if not _is_newcomer(project, user):
        return None
    done = list(Practice.objects.filter(item__project=project, reviewer=user).values_list("item__trace", flat=True))
    if len(done) >= PRACTICE_ITEMS or not (rubric := _rubric_ahead(project, user)):
        return None
    # An answer that still waits for a rating is kept blind, and so are the same words in another run.
    waiting = ReviewItem.objects.filter(project=project).waiting()
    is_asked = Exists(waiting.filter(Q(trace=OuterRef("item__trace")) | Q(answer_id=OuterRef("item__answer_id"))))
    compared = Q(base=OuterRef("item__trace")) | Q(run=OuterRef("item__trace"))
    is_compared = Exists(AnswerPair.objects.filter(compared, project=project).waiting())
    ruled = ReviewItem.objects.filter(project=project, trace__erased=False).counted().complete().exclude(trace__in=done)
    rulings = (
        Ruling.objects.filter(~is_asked, ~is_compared, item__in=ruled)
        .select_related("item__rubric")
        .order_by("-created_at")
    )
    usable: dict[int, Ruling] = {}
    for ruling in rulings[:MOST_CONSIDERED]:
        if any(criterion.keys_in(ruling.levels) for criterion in unchanged(ruling.item.rubric, rubric)):
            usable.setdefault(ruling.item.trace_id, ruling)
    if not usable:
        return None
    ruling = next(iter(usable.values()))
    asked = [each for each in ruling.item.questions if each.key in ruling.levels and each.criterion in rubric.criteria]
    return Exercise(ruling.item, asked, len(done) + 1, min(PRACTICE_ITEMS, len(done) + len(usable)))


def _is_newcomer(project: Project, user: User) -> bool:
    """A reviewer who has not begun to rate here. Leads make the rulings, so they need no practice."""
    own = {"item__project": project, "reviewer": user}
    has_begun = Exists(Rating.objects.filter(**own)) | Exists(Assignment.objects.filter(**own))
    has_rulings = Exists(Ruling.objects.filter(item__project=project))
    return project.memberships.filter(has_rulings, ~has_begun, user=user, role=Role.REVIEWER).exists()


def _rubric_ahead(project: Project, user: User) -> Rubric | None:
    first = rateable_by(project, user).select_related("rubric").order_by("queued_at", "position").first()
    return first.rubric if first else current_rubric(project)
