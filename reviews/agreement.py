"""Whether reviewers agree, from first blind ratings only."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from django.core.cache import cache
from django.db.models import Count, F, Max, Sum

from evalhub.core.records.rubric import Criterion
from evalhub.core.values import digest
from evalhub.models import Project, Rubric, Run
from reviews.earlier_ratings import earlier_items, items_under_other_rubrics, valid_levels
from reviews.models import ItemQuerySet, Levels, Rating, ReviewItem

if TYPE_CHECKING:
    from evalhub.core.stats.agreement import Agreement

ByReviewer = dict[str, Levels]  # by reviewer


@dataclass(frozen=True)
class LowKappa:
    dimension: str
    kappa: float
    n: int
    rubric: Rubric


def items_under(rubric: Rubric, run: Run | None = None) -> ItemQuerySet:
    """The rated items of one run, or of all runs under the rubric."""
    items = (
        ReviewItem.objects.of_run(run) if run else ReviewItem.objects.filter(project=rubric.project_id, rubric=rubric)
    )
    return items.counted().filter(used_in_calibration=False)


def first_levels_of(items: ItemQuerySet, until: datetime | None = None) -> dict[int, ByReviewer]:
    given: dict[int, ByReviewer] = defaultdict(dict)
    blind = Rating.objects.counted().filter(item__in=items, blind=True)
    blind = blind.filter(created_at__lte=until) if until else blind
    for item_id, reviewer, levels in blind.values_list("item", "reviewer__username", "first_levels"):
        given[item_id][reviewer] = levels
    return dict(given)


def valid_items(rubric: Rubric, run: Run | None = None) -> ItemQuerySet:
    """Those, and the items under other rubrics, whose ratings of unchanged dimensions are still valid."""
    return items_under(rubric, run) | earlier_items(rubric, run.results.values("trace") if run else None)


def first_levels_in(run: Run, items: ItemQuerySet) -> dict[int, ByReviewer]:
    """By trace: these items' levels, and those that are still valid from other rubrics."""
    return _first_levels(run.rubric, items | items_under_other_rubrics(run))


def _first_levels(rubric: Rubric, items: ItemQuerySet) -> dict[int, ByReviewer]:
    found = valid_levels(rubric, items, Rating.objects.counted().filter(blind=True), "first_levels")
    return {trace: _by_reviewer(questions) for trace, questions in found.items()}


def _by_reviewer(by_question: dict[str, dict[str, int]]) -> ByReviewer:
    found: ByReviewer = defaultdict(dict)
    for key, given in by_question.items():
        for reviewer, level in given.items():
            found[reviewer][key] = level
    return dict(found)


def agreement_of(
    rubric: Rubric, run: Run | None = None, until: datetime | None = None, *, own_only: bool = False
) -> dict[str, "Agreement"]:
    """A calibration round compares two rubrics, so it asks for each one's own ratings only."""
    items = items_under(rubric, run) if own_only else valid_items(rubric, run)
    # With two of three ratings given, a confusion matrix would show the third reviewer the others' levels.
    items = items.exclude(rated__gt=1, rated__lt=F("required_ratings"))
    key = cache_key("agreement", items, rubric.pk, rubric.digest, run and run.pk, until, own_only)
    read = partial(first_levels_of, items, until) if own_only else partial(_first_levels, rubric, items)
    return cache.get_or_set(key, lambda: _measure(rubric, read()), timeout=None) or {}


def cache_key(name: str, items: ItemQuerySet, *parts: object) -> str:
    """It changes with any rating of the items."""
    return f"{name}:{digest(str([*parts, items.aggregate(count=Count('pk'), latest=Max('changed_at'))]))}"


def current_rubric(project: Project) -> Rubric | None:
    """That of the latest run on the main line, unless a calibration round has replaced it since."""
    runs = project.runs.loaded().filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], branch="")
    rounds = project.calibration_rounds.exclude(batch=None)
    latest = [
        *runs.order_by("-created_at").values_list("created_at", "rubric")[:1],
        *rounds.order_by("-pk").values_list("batch__created_at", "new_rubric")[:1],
    ]
    return project.rubrics.get(pk=max(latest)[1]) if latest else None


def low_kappas(project: Project, rubric: Rubric | None = None) -> list[LowKappa]:
    """The dimensions below the threshold. Too few ratings, or nearly all alike, is not below."""
    rubric = rubric or current_rubric(project)
    if rubric is None or not valid_items(rubric).filter(rated__gt=1).exists():
        return []
    threshold = project.config.human_review.kappa_threshold
    return [
        LowKappa(name, found.weighted_kappa.value, found.n, rubric)
        for name, found in agreement_of(rubric).items()
        if found.weighted_kappa.value is not None and found.status(threshold) == "below"
    ]


def largest_disagreements(items: ItemQuerySet, criteria: list[Criterion], limit: int = 10) -> list[ReviewItem]:
    """The complete items whose first levels lie furthest apart on these dimensions."""
    items = items.complete().filter(rated__gt=1, trace__erased=False)

    def find() -> list[int]:
        spread = {
            item_id: sum(_spread(criterion, by_reviewer) for criterion in criteria)
            for item_id, by_reviewer in first_levels_of(items).items()
        }
        return sorted(filter(spread.get, spread), key=lambda item_id: (-spread[item_id], item_id))[:limit]

    key = cache_key("disagreements", items, items.aggregate(Sum("pk")), criteria, limit)
    widest = cache.get_or_set(key, find, timeout=None) or []
    found = ReviewItem.objects.select_related("project").defer("project__config").in_bulk(widest)
    return [found[item_id] for item_id in widest]


def _by_question(criterion: Criterion, by_reviewer: ByReviewer) -> list[dict[str, int]]:
    """Each reviewer's level on each of the dimension's questions about one item."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for reviewer, levels in by_reviewer.items():
        for key in criterion.keys_in(levels):
            found[key][reviewer] = levels[key]
    return list(found.values())


def _spread(criterion: Criterion, by_reviewer: ByReviewer) -> float:
    """As a share of the scale, so that a yes beside a no is as wide as a 1 beside a 5."""
    variances = [_variance(list(given.values())) for given in _by_question(criterion, by_reviewer)]
    return sum(variances) / max(len(variances), 1) / (len(criterion.scale.levels) - 1) ** 2


def _variance(levels: list[int]) -> float:
    """As ``statistics.pvariance``, which takes twenty times as long."""
    return (len(levels) * sum(level**2 for level in levels) - sum(levels) ** 2) / len(levels) ** 2


def _measure(rubric: Rubric, by_item: dict[int, ByReviewer]) -> dict[str, "Agreement"]:
    from evalhub.core.stats.agreement import agreement_on_parts

    given = by_item.values()
    return {
        c.name: agreement_on_parts((_by_question(c, each) for each in given), len(c.levels)) for c in rubric.criteria
    }
