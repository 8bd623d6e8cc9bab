"""How much more ratings would narrow the intervals of a run's human-corrected figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from statistics import median

from evalhub.core.stats import estimate as stats
from evalhub.core.stats.sampling import allocate, smallest_budget
from evalhub.models import Project, Rubric
from reviews.estimates import Evidence, without
from reviews.models import Rating
from reviews.reviewers import reviewer_rows
from reviews.sampling import frame_of, sizes_of

ASSUMED_SECONDS = 90  # a rating, until the team's own times are known
FEWEST_TIMES = 10
STEPS = (30, 60, 120, 240)  # more items


@dataclass(frozen=True)
class Offer:
    budget: int | None  # None for the default sample
    items: int
    ratings: int  # beyond those already made
    seconds: float
    precision: stats.Precision


def offers_for(evidence: Evidence) -> Iterator[Offer]:
    """From the fewest ratings to the most."""
    if evidence.is_census:
        return
    run = evidence.run
    frame, settings = frame_of(run), run.project.config.human_review
    usable = without(frame, evidence.unusable)
    sizes, rated = sizes_of(usable), evidence.sampled(frame)
    done = {stratum: len(rated.intersection(traces)) for stratum, traces in frame.items()}
    observations, pace = evidence.observations(frame), seconds_per_rating(run.project) or ASSUMED_SECONDS
    budgets = {min(sum(sizes.values()), max(smallest_budget(sizes), len(rated) + step)) for step in STEPS}

    plans = {}
    for budget in [*sorted(budgets), None]:
        drawn_from = frame if budget is None else usable
        counts = allocate(sizes_of(drawn_from), settings.sample_rate, budget)
        # An item that was rated by hand, or for another run, costs nothing if the draw falls on it.
        unrated = sum(
            max(0, count - done[name]) * evidence.unrated_share([t for t in drawn_from[name] if t not in rated])
            for name, count in counts.items()
        )
        ratings = ceil(round(unrated, 6)) * settings.min_reviewers
        plans[tuple(counts.values())] = ratings, budget, counts
    for ratings, budget, counts in sorted(plans.values(), key=lambda plan: plan[0]):
        if ratings and (precision := stats.project(observations, counts)):
            yield Offer(budget, sum(counts.values()), ratings, ratings * pace, precision)


def seconds_per_rating(project: Project) -> float | None:
    """The seconds that a rating has lately taken, leaving out reviewers who are flagged or excluded."""
    timed = Rating.objects.counted().filter(item__project=project, seconds__isnull=False).order_by("-pk")
    if len(rubrics := list(timed.values_list("item__rubric", flat=True)[:FEWEST_TIMES])) < FEWEST_TIMES:
        return None
    flagged = [row.name for row in reviewer_rows(Rubric.objects.get(pk=rubrics[0])) if row.flags]
    careful = timed.exclude(reviewer__username__in=flagged)
    times = [seconds for [seconds] in careful.values_list("seconds")[:200] if seconds is not None]
    return median(times) if len(times) >= FEWEST_TIMES else None
