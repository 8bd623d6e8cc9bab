"""A calibration round: discuss the items with most disagreement, improve the rubric, and measure again on new items."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from evalhub.common.bulk import update_many
from evalhub.common.conflicts import lock_project
from evalhub.core.config.overlay import Path, nested
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.rubric import Criterion, Dimension
from evalhub.core.stats.sampling import Drawn, allocate, draw, stratum_of
from evalhub.models import Result, Rubric, Run
from evalhub.projects.projects import change_settings
from evalhub.runs.runs import rescore, rubric_for
from reviews.agreement import items_under, largest_disagreements, low_kappas
from reviews.batches import close_batch
from reviews.items import answer_id_of, enqueue, items_for
from reviews.models import BatchMember, CalibrationRound, Frame, ReviewItem
from reviews.questions import unasked_traces

FRESH_ITEMS = 30  # enough to tell whether kappa meets the threshold
RECENT_RUNS = 5
DISCUSSED, FRESH = "discussed", "fresh"


@transaction.atomic
def open_round(rubric: Rubric) -> CalibrationRound:
    """On the dimensions below the threshold or, with none, on all."""
    project = rubric.project
    lock_project(project.pk)
    if begun := project.calibration_rounds.filter(rubric=rubric, new_rubric=None).first():
        return begun
    dimensions = [low.dimension for low in low_kappas(project, rubric)] or [c.name for c in rubric.criteria]
    if not (items := largest_disagreements(items_under(rubric), [c for c in rubric.criteria if c.name in dimensions])):
        raise UserError("review.nothing_argued")
    round = project.calibration_rounds.create(rubric=rubric, dimensions=dimensions)
    round.items.set(items)
    return round


@transaction.atomic
def revise_rubric(round: CalibrationRound, criteria: Sequence[Criterion]) -> None:
    """Store this wording wherever the round's rubric is set, rescore the baselines, and queue items under it.

    What was edited under Settings since the ratings were made is part of the new rubric.
    """
    project = round.project
    lock_project(project.pk)
    round.refresh_from_db()
    if round.new_rubric_id:
        raise UserError("review.round_finished")
    settings = settings_behind(round)
    if not any(dimension.name in round.dimensions for dimension in settings.dimensions):
        raise UserError("review.dimensions_gone")
    wording = {criterion.name: criterion.model_dump() for criterion in criteria}
    owners, changes = _owners(round), dict[Path, Any]()
    for owner in owners:  # each keeps its own weights and floors
        dimensions = (settings if owner == owners[0] else project.config.for_suite(owner)).dimensions
        path = ("suites", owner, "dimensions") if owner else ("dimensions",)
        changes[path] = {d.name: d.model_dump() | wording.get(d.name, {}) for d in dimensions}
    config = change_settings(project, nested(changes)).for_suite(owners[0])
    if (new_rubric := rubric_for(project, config)) == round.rubric:
        raise UserError("review.rubric_unchanged")

    round.new_rubric, round.batch = new_rubric, project.review_batches.create(seed=secrets.randbelow(10**9))
    round.save()
    results = Result.objects.filter(trace__in=round.items.values("trace")).order_by("-pk")
    results = results.exclude(trace__in=unasked_traces(results, new_rubric))
    _queue(round, [Drawn(pk, DISCUSSED, 1.0) for pk in dict(results.values_list("trace", "pk")).values()])
    add_fresh_answers(round)
    for suite in project.suites.filter(baseline__rubric=round.rubric).select_related("baseline"):
        assert suite.baseline
        reworded = _reworded(suite.baseline.config, config.dimensions)
        name = f"{suite.baseline.name[:150]}-round-{round.pk}"
        with suppress(UserError):  # a baseline whose answers have been erased cannot be rescored
            round.baselines_to_pin.add(rescore(suite.baseline, reworded, name))


@transaction.atomic
def add_fresh_answers(round: CalibrationRound) -> int:
    """Queue unrated answers under the new rubric until the round has enough, and say how many were added."""
    lock_project(round.project_id)
    assert round.batch
    sample = _fresh_sample(fresh_answers(round.rubric, round), FRESH_ITEMS - fresh_items(round).count(), round)
    _queue(round, sample)
    return len(sample)


@transaction.atomic
def cancel(round: CalibrationRound) -> None:
    """A new rubric that has been saved stays in use, and so do the ratings under it."""
    if round.batch:
        close_batch(round.batch)
    else:
        round.delete()


def settings_behind(round: CalibrationRound) -> Config:
    """The stored ones, unless the rubric came from a command's file and its owner has none stored."""
    owner, config, latest = _owners(round)[0], round.project.config, _latest_run(round)
    stored, chosen = config.for_suite(owner), config.suites.get(owner, {}) if owner else config.chosen()
    return stored if _has_rubric(stored, round) or latest is None or "dimensions" in chosen else latest.config


def _owners(round: CalibrationRound) -> list[str]:
    """Where the round's rubric is set: in these suites' own settings, or, for an empty name, in the project's."""
    config = round.project.config
    candidates = ["", *(name for name, own in config.suites.items() if "dimensions" in own)]
    if owners := [name for name in candidates if _has_rubric(config.for_suite(name), round)]:
        return owners
    latest = _latest_run(round)  # the rubric has been edited since, or came from a file
    is_suites_own = latest and "dimensions" in latest.config.suites.get(latest.suite_name, {})
    return [latest.suite_name if latest and is_suites_own else ""]


def _has_rubric(config: Config, round: CalibrationRound) -> bool:
    return [dimension.criterion for dimension in config.dimensions] == round.rubric.criteria


def _latest_run(round: CalibrationRound) -> Run | None:
    return round.rubric.runs.listed().order_by("created_at").last()


def fresh_items(round: CalibrationRound) -> QuerySet[ReviewItem]:
    """Those on which the round measures its new kappa."""
    items = ReviewItem.objects.filter(memberships__batch=round.batch_id, memberships__stratum=FRESH)
    return items.exclude(status=ReviewItem.Status.DROPPED)


def fresh_answers(rubric: Rubric, round: CalibrationRound | None = None) -> Frame:
    """The ids of results that nobody has rated or is asked to, from the latest runs of this rubric's suites."""
    rubrics = [rubric.pk, round.new_rubric_id] if round else [rubric.pk]
    runs = Run.objects.filter(Q(rubric__in=rubrics) | Q(suite__in=rubric.runs.values("suite")))
    runs = runs.filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], status=Run.Status.FINISHED)
    recent = list(runs.order_by("-created_at").values_list("pk", flat=True)[:RECENT_RUNS])
    taken = ReviewItem.objects.filter(project=rubric.project_id).exclude(rated=0, status=ReviewItem.Status.IDLE)
    unrated = Result.objects.filter(run__in=recent, trace__erased=False).exclude(trace__in=taken.values("trace"))
    unrated = unrated.exclude(pk__in=_repeats(unrated, round)) if round else unrated
    unrated = unrated.exclude(trace__in=unasked_traces(unrated, (round and round.new_rubric) or rubric))
    rows = unrated.order_by("pk").values_list("version", "trial", "pk", "verdict", "disputed")
    strata = defaultdict(list)
    # Only the latest for each case, since several runs may hold the same answer.
    for pk, verdict, disputed in {row[:2] if row[0] else row[2]: row[2:] for row in rows}.values():
        strata[stratum_of(verdict, disputed) or ""].append(pk)
    return strata


def count_fresh_answers(rubric: Rubric, round: CalibrationRound | None = None) -> int:
    return sum(map(len, fresh_answers(rubric, round).values()))


def _repeats(results: QuerySet[Result], round: CalibrationRound) -> list[int]:
    """An agent can give the same answer in a later run. One that the round has already is not fresh."""
    held = ReviewItem.objects.filter(memberships__batch=round.batch_id) if round.batch_id else round.items.all()
    answer_ids, rubric = set(held.values_list("answer_id", flat=True)), round.new_rubric or round.rubric
    alike = results.filter(version__in=held.values("version")).select_related("trace")
    return [result.pk for result in alike if answer_id_of(result, rubric) in answer_ids]


def _fresh_sample(strata: Frame, size: int, round: CalibrationRound) -> list[Drawn[int]]:
    """Mixed as in a review sample, so that the two kappas compare."""
    assert round.batch
    sizes = {stratum: len(members) for stratum, members in strata.items()}
    counts = allocate(sizes, round.project.config.human_review.sample_rate)
    if sum(counts.values()) < FRESH_ITEMS:
        counts = allocate(sizes, budget=FRESH_ITEMS)
    sample, size = draw(strata, counts, round.batch.seed), max(size, 0)
    return [Drawn(each.item, FRESH, each.probability * min(1, size / len(sample))) for each in sample[:size]]


def _queue(round: CalibrationRound, sample: list[Drawn[int]]) -> None:
    assert round.batch
    assert round.new_rubric
    required_ratings = round.project.config.human_review.min_reviewers
    items = items_for([each.item for each in sample], round.new_rubric, required_ratings)
    start = round.batch.members.aggregate(last=Max("position", default=-1))["last"] + 1
    members = [
        BatchMember(batch=round.batch, item=item, position=place, stratum=each.stratum, probability=each.probability)
        for place, (item, each) in enumerate(zip(items, sample, strict=True), start)
    ]
    BatchMember.objects.bulk_create(members, ignore_conflicts=True)
    for member in members:
        member.item.used_in_calibration |= member.stratum == DISCUSSED
    update_many(items, ["used_in_calibration"])
    enqueue(items, required_ratings, round.batch)


def _reworded(config: Config, dimensions: Sequence[Dimension]) -> Config:
    """With the new rubric's words, and its own weights and floors."""
    own = {dimension.name: dimension for dimension in config.dimensions}
    table = {d.name: d.model_dump() | own.get(d.name, d).model_dump(include={"weight", "floor"}) for d in dimensions}
    suites = {name: {"dimensions": table} for name, settings in config.suites.items() if "dimensions" in settings}
    return config.overlaid({"dimensions": table, "suites": suites})
