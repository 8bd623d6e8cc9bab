"""A calibration round: discuss the items most argued over, sharpen the rubric, and measure again on fresh ones."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import transaction

from evalhub.formats.config import Config
from evalhub.formats.messages import Refusal
from evalhub.formats.rubric import Criterion
from evalhub.models import Result, Rubric, Run
from evalhub.services.bulk import update_many
from evalhub.services.projects import change_settings, lock_project
from evalhub.services.runs import rescore, rubric_for
from evalhub.stats.sampling import Drawn, allocate, draw, stratum_of
from reviews.agreement import items_under, low_kappas, most_argued
from reviews.items import enqueue, items_for
from reviews.models import BatchMember, CalibrationRound, ReviewBatch, ReviewItem

FRESH_ITEMS = 30  # enough to tell whether kappa meets the threshold
RECENT_RUNS = 5
FRESH = "fresh"


@transaction.atomic
def open_round(rubric: Rubric) -> CalibrationRound:
    """On the dimensions below the threshold or, with none, on all."""
    project = rubric.project
    lock_project(project.pk)
    if begun := project.calibration_rounds.filter(rubric=rubric, new_rubric=None).first():
        return begun
    dimensions = [low.dimension for low in low_kappas(project, rubric)] or [c.name for c in rubric.criteria]
    if not (items := most_argued(items_under(rubric), dimensions)):
        raise Refusal("review.nothing_argued")
    round = project.calibration_rounds.create(rubric=rubric, dimensions=dimensions)
    round.items.set(items)
    return round


@transaction.atomic
def sharpen(round: CalibrationRound, criteria: Sequence[Criterion]) -> None:
    """Make these the project's wording of their dimensions, rescore the baselines, and queue items under it."""
    project = round.project
    lock_project(project.pk)
    round.refresh_from_db()
    if round.new_rubric_id:
        raise Refusal("review.round_finished")
    if all(criterion in round.rubric.criteria for criterion in criteria):
        raise Refusal("review.rubric_unchanged")

    config = change_settings(project, _reworded(_settings_behind(round), criteria))
    round.new_rubric = rubric_for(project, config)
    round.batch = _queue_again(round, round.new_rubric)
    round.save()
    for suite in project.suites.filter(baseline__rubric=round.rubric).select_related("baseline"):
        assert suite.baseline
        reworded = suite.baseline.config.overlaid(_reworded(suite.baseline.config, criteria))
        name = f"{suite.baseline.name[:150]}-round-{round.pk}"
        round.baselines_to_pin.add(rescore(suite.baseline, reworded, name))


def _settings_behind(round: CalibrationRound) -> Config:
    """The project's, unless the rubric came from a command's file and the project has none of its own."""
    round.project.refresh_from_db()
    stored = round.project.config
    if rubric_for(round.project, stored) == round.rubric:
        return stored
    latest = round.rubric.runs.order_by("created_at").last()
    if latest is None or "dimensions" in stored.chosen():
        raise Refusal("review.rubric_moved_on")
    return latest.config


def _reworded(config: Config, criteria: Sequence[Criterion]) -> dict[str, Any]:
    table = {dimension.name: dimension.model_dump() for dimension in config.dimensions}
    for criterion in criteria:
        table[criterion.name] |= criterion.model_dump()
    return {"dimensions": table}


def _queue_again(round: CalibrationRound, rubric: Rubric) -> ReviewBatch:
    places, seed = round.project.config.human_review.min_reviewers, secrets.randbelow(10**9)
    results = Result.objects.filter(trace__in=round.items.values("trace")).order_by("-pk")
    discussed = items_for(list(dict(results.values_list("trace", "pk")).values()), rubric, places)
    for item in discussed:
        item.rehearsed = True
    update_many(discussed, ["rehearsed"])
    sample = _fresh_sample(round, seed)
    fresh = items_for([drawn.item for drawn in sample], rubric, places)

    batch = round.project.review_batches.create(seed=seed)
    drawn = [Drawn(item, "discussed", 1.0) for item in discussed]
    drawn += [Drawn(item, FRESH, each.probability) for item, each in zip(fresh, sample, strict=True)]
    BatchMember.objects.bulk_create(
        BatchMember(batch=batch, item=each.item, position=place, stratum=each.stratum, probability=each.probability)
        for place, each in enumerate(drawn)
    )
    enqueue([each.item for each in drawn], places, batch)
    return batch


def _fresh_sample(round: CalibrationRound, seed: int) -> list[Drawn[int]]:
    """Results that nobody has rated, mixed as in a review sample so that the two kappas compare."""
    runs = round.rubric.runs.filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], status=Run.Status.FINISHED)
    recent = list(runs.order_by("-created_at").values_list("pk", flat=True)[:RECENT_RUNS])
    taken = ReviewItem.objects.filter(project=round.project).exclude(rated=0, status=ReviewItem.Status.IDLE)
    unread = Result.objects.filter(run__in=recent, trace__blanked=False).exclude(trace__in=taken.values("trace"))
    strata = defaultdict(list)
    for pk, verdict, disputed in unread.order_by("pk").values_list("pk", "verdict", "disputed"):
        strata[stratum_of(verdict, disputed) or ""].append(pk)
    sizes = {stratum: len(results) for stratum, results in strata.items()}
    counts = allocate(sizes, round.project.config.human_review.sample_rate)
    if sum(counts.values()) < FRESH_ITEMS:
        counts = allocate(sizes, budget=FRESH_ITEMS)
    sample = draw(strata, counts, seed)
    share = FRESH_ITEMS / max(FRESH_ITEMS, len(sample))
    return [Drawn(each.item, each.stratum, each.probability * share) for each in sample[:FRESH_ITEMS]]
