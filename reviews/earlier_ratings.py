"""A rating of a dimension stays valid under a new rubric, until that dimension's own words change."""

from evalhub.models import Rubric, Run, User
from reviews.models import ItemQuerySet, Levels, Rating, ReviewItem


def items_under_other_rubrics(run: Run) -> ItemQuerySet:
    """The complete items for the run's answers. An answer that was dropped under its own rubric stays dropped."""
    items = ReviewItem.objects.filter(project=run.project_id, trace__in=run.results.values("trace"))
    dropped = items.filter(rubric=run.rubric_id).dropped().values("trace")
    others = items.exclude(rubric=run.rubric_id).exclude(trace__in=dropped)
    return others.counted().complete().filter(used_in_calibration=False)


def still_valid(levels: Levels, given_under: Rubric, rubric: Rubric) -> Levels:
    unchanged = [criterion for criterion in rubric.criteria if criterion in given_under.criteria]
    return {key: levels[key] for criterion in unchanged for key in criterion.keys_in(levels)}


def own_earlier_levels(item: ReviewItem, reviewer: User) -> Levels:
    """What the reviewer need not decide again about this answer."""
    earlier = Rating.objects.filter(reviewer=reviewer, item__trace=item.trace_id, item__version=item.version_id)
    levels: Levels = {}
    for rating in earlier.exclude(item=item).select_related("item__rubric"):
        levels |= still_valid(rating.levels, rating.item.rubric, item.rubric)
    return levels
