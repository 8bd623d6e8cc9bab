"""A rating of a dimension stays valid under a new rubric, until that dimension's own words change.

Nothing is copied when a rubric changes. Figures read the earlier ratings, and people are asked for the rest.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any, Literal

from django.db.models import QuerySet

from evalhub.core.records.rubric import Criterion, Question
from evalhub.models import Rubric, Run, User
from reviews.models import ItemQuerySet, Levels, Rating, ReviewItem, Ruling

ByQuestion = dict[str, dict[str, int]]  # each reviewer's level, by the key of each question
MeanLevels = dict[str, float]

RULING = ""  # in place of a reviewer's name


def earlier_items(rubric: Rubric, traces: Iterable[Any] | None = None) -> ItemQuerySet:
    """The complete items under other rubrics. An answer that was dropped under this rubric stays dropped."""
    items = ReviewItem.objects.filter(project=rubric.project_id)
    items = items if traces is None else items.filter(trace__in=traces)
    others = items.exclude(rubric=rubric).exclude(trace__in=items.filter(rubric=rubric).dropped().values("trace"))
    return others.counted().complete().filter(used_in_calibration=False)


def items_under_other_rubrics(run: Run) -> ItemQuerySet:
    return earlier_items(run.rubric, run.results.values("trace"))


def unchanged(given_under: Rubric, rubric: Rubric) -> list[Criterion]:
    return [criterion for criterion in rubric.criteria if criterion in given_under.criteria]


def levels_on(criteria: Iterable[Criterion], levels: Levels) -> Levels:
    return {key: levels[key] for criterion in criteria for key in criterion.keys_in(levels)}


def valid_levels(
    rubric: Rubric,
    items: ItemQuerySet,
    ratings: QuerySet[Rating],
    field: Literal["levels", "first_levels"],
    rulings: QuerySet[Ruling] | None = None,
) -> dict[int, ByQuestion]:
    """By trace: what these ratings of these items, under any rubric, say about this rubric's questions.

    All levels of one question come from one item, so no figure pairs a withheld rating with a shown one. That is the
    item under this rubric once enough people have answered the question there, and until then the latest earlier one.
    """
    given: dict[int, ByQuestion] = defaultdict(lambda: defaultdict(dict))
    for item, reviewer, levels in ratings.filter(item__in=items).values_list("item", "reviewer__username", field):
        for key, level in levels.items():
            given[item][key][reviewer] = level
    if not given:
        return {}
    for item, levels in [] if rulings is None else rulings.filter(item__in=items).values_list("item", "levels"):
        given[item] |= {key: {RULING: level} for key, level in levels.items()}

    sources = list(items.values_list("pk", "trace", "rubric", "required_ratings"))
    others = Rubric.objects.in_bulk({source[2] for source in sources} - {rubric.pk})
    criteria = {pk: unchanged(other, rubric) for pk, other in others.items()} | {rubric.pk: rubric.criteria}
    found: dict[int, ByQuestion] = defaultdict(dict)
    ranks: dict[tuple[int, str], tuple[bool, bool, int]] = {}
    for item, trace, given_under, required in sources:
        for key in levels_on(criteria[given_under], dict.fromkeys(given[item], 0)):
            levels = given[item][key]
            rank = RULING in levels or len(levels) >= required, given_under == rubric.pk, item
            if rank >= ranks.get((trace, key), rank):
                found[trace][key], ranks[trace, key] = levels, rank
    return dict(found)


def peoples_levels(rubric: Rubric, items: ItemQuerySet) -> dict[int, MeanLevels]:
    """By trace, for each question: the ruling, else the reviewers' mean."""
    found = valid_levels(rubric, items, Rating.objects.counted(), "levels", Ruling.objects.all())
    return {trace: {key: fmean(each.values()) for key, each in given.items()} for trace, given in found.items()}


def carried_levels(rubric: Rubric, traces: Iterable[Any]) -> dict[int, MeanLevels]:
    """By trace: what nobody needs to rate again."""
    return peoples_levels(rubric, earlier_items(rubric, traces))


def missing_questions(questions: list[Question], levels: MeanLevels) -> list[Question]:
    return [question for question in questions if not question.criterion.keys_in(levels)]


def questions_to_ask(item: ReviewItem, carried: dict[int, MeanLevels] | None = None) -> list[Question]:
    """Those without a valid earlier rating. But all, if a lead wants the whole answer rated again."""
    if item.used_in_calibration:
        return item.questions
    carried = carried_levels(item.rubric, [item.trace_id]) if carried is None else carried
    return missing_questions(item.questions, carried.get(item.trace_id, {})) or item.questions


def own_earlier_levels(item: ReviewItem, reviewer: User) -> Levels:
    """What the reviewer need not decide again about this answer, even if nobody else has rated it."""
    earlier = Rating.objects.filter(reviewer=reviewer, item__trace=item.trace_id, item__version=item.version_id)
    levels: Levels = {}
    for rating in earlier.exclude(item=item).select_related("item__rubric"):
        levels |= levels_on(unchanged(rating.item.rubric, item.rubric), rating.levels)
    return levels


def ratings_by_reviewer(rubric: Rubric, ratings: QuerySet[Rating]) -> dict[tuple[int, int], list[Rating]]:
    """By trace and reviewer, with the rating under this rubric last. Each is cut to its valid levels: never save it."""
    found, criteria = defaultdict(list), dict[int, list[Criterion]]()
    for rating in sorted(ratings.select_related("item"), key=lambda each: each.item.rubric_id == rubric.pk):
        item = rating.item
        if item.rubric_id not in criteria:
            criteria[item.rubric_id] = unchanged(rubric if item.rubric_id == rubric.pk else item.rubric, rubric)
        rating.levels = levels_on(criteria[item.rubric_id], rating.levels)
        rating.first_levels = levels_on(criteria[item.rubric_id], rating.first_levels)
        if rating.levels:
            found[item.trace_id, rating.reviewer_id].append(rating)
    return dict(found)


def merged(levels: Iterable[Levels]) -> Levels:
    """Of two levels for one question, the later one stays."""
    return {key: level for each in levels for key, level in each.items()}
