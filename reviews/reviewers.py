"""One row for each reviewer: how they agree with the others, how long they take, and whether to look closer."""

from collections import Counter, defaultdict
from statistics import median
from typing import TYPE_CHECKING, Any

from django.core.cache import cache
from pydantic import Field

from evalhub.core.records.report import Interval
from evalhub.core.values import Value
from evalhub.models import Project, Rubric, Run
from reviews.agreement import cache_key, valid_items
from reviews.earlier_ratings import levels_on, unchanged, valid_levels
from reviews.models import ItemQuerySet, Outcome, Preference, Rating, ReviewItem

if TYPE_CHECKING:
    from evalhub.core.stats.reviewers import Answers

Times = dict[int, dict[str, float | None]]  # the seconds of every rating, by item and reviewer


class ReviewerRow(Value):
    name: str
    n: int = Field(description="The answers that they rated.")
    weighted_kappa: float | None = Field(description="With the reviewers who are not excluded, over all dimensions.")
    weighted_kappa_ci: Interval | None
    kappa_n: int = Field(description="The complete answers that they and another reviewer rated blind.")
    median_seconds: float | None
    timed: int
    flags: list[str] = Field(description="Any of `too_fast`, `one_level` and `chance`.")
    excluded: bool

    @property
    def kappa(self) -> dict[str, Any]:
        return {"value": self.weighted_kappa, "interval": self.weighted_kappa_ci}


def reviewer_rows(rubric: Rubric, run: Run | None = None) -> list[ReviewerRow]:
    """From the same ratings as the agreement figures, and from those that are left out."""
    only_excluded = ReviewItem.objects.filter(project=rubric.project_id, rated=0, ratings__isnull=False)
    only_excluded = only_excluded.filter(trace__in=run.results.values("trace")) if run else only_excluded
    items = valid_items(rubric, run) | ReviewItem.objects.filter(pk__in=only_excluded.values("pk"))
    key = cache_key("reviewers", items, rubric.pk, rubric.digest, run and run.pk)
    return cache.get_or_set(key, lambda: _measure(rubric, items), timeout=None) or []


def side_by_side_rows(project: Project) -> list[ReviewerRow]:
    """The same for preferences. Sides are random, so someone who always picks one side agrees only by chance."""
    from evalhub.core.stats.reviewers import Answers

    preferences = Preference.objects.filter(pair__project=project, pair__obvious="")
    times: Times = defaultdict(dict)
    for pair, name, seconds in preferences.values_list("pair", "reviewer__username", "seconds"):
        times[pair][name] = seconds
    if not times:
        return []
    given, order = defaultdict[int, dict[str, int]](dict), [Outcome.BASE, Outcome.TIE, Outcome.RUN]
    shown = preferences.visible().filter(blind=True)
    for pair, name, preferred in shown.values_list("pair", "reviewer__username", "preferred"):
        given[pair][name] = order.index(Outcome(preferred)) + 1
    answers = [Answers(pair, "", levels) for pair, levels in given.items()]
    excluded = set(project.exclusions.values_list("reviewer__username", flat=True))
    return _rows(answers, times, Counter(name for each in times.values() for name in each), excluded)


def _rows(answers: list["Answers"], times: Times, rated: dict[str, int], excluded: set[str]) -> list[ReviewerRow]:
    from evalhub.core.stats.reviewers import Flag, standings, too_fast

    known = [{name: seconds for name, seconds in each.items() if seconds is not None} for each in times.values()]
    found, hurried = standings(answers, excluded), too_fast(known)

    def row(name: str) -> ReviewerRow:
        standing, seconds = found.get(name), [each[name] for each in known if name in each]
        flags = [*([Flag.TOO_FAST] if name in hurried else []), *(standing.flags if standing else [])]
        return ReviewerRow(
            name=name,
            n=rated[name],
            weighted_kappa=standing.kappa.value if standing else None,
            weighted_kappa_ci=standing.kappa.interval if standing else None,
            kappa_n=standing.kappa.n if standing else 0,
            median_seconds=median(seconds) if seconds else None,
            timed=len(seconds),
            flags=[flag.value for flag in flags],
            excluded=name in excluded,
        )

    return [row(name) for name in sorted(rated)]


def _measure(rubric: Rubric, items: ItemQuerySet) -> list[ReviewerRow]:
    related = [each.pk for each in rubric.project.rubrics.all() if unchanged(each, rubric)]
    ratings = Rating.objects.with_exclusion().filter(item__in=items.filter(rubric__in=related))
    times: Times = defaultdict(dict)
    traces, excluded = defaultdict(set), set()
    fields = "item", "item__trace", "reviewer__username", "seconds", "is_excluded"
    for item, trace, name, seconds, is_excluded in ratings.values_list(*fields):
        times[item][name] = seconds
        traces[name].add(trace)
        excluded |= {name} if is_excluded else set()
    if not traces:
        return []
    return _rows(_answers(rubric, items), times, {name: len(each) for name, each in traces.items()}, excluded)


def _answers(rubric: Rubric, items: ItemQuerySet) -> list["Answers"]:
    from evalhub.core.stats.reviewers import Answers

    # A flag on withheld ratings would tell a lead who also rates what they hold.
    given = valid_levels(rubric, items.complete(), Rating.objects.filter(blind=True), "first_levels")
    return [
        Answers(trace, criterion.name, by_question[key])
        for trace, by_question in given.items()
        for criterion in rubric.criteria
        for key in levels_on([criterion], dict.fromkeys(by_question, 0))
    ]
