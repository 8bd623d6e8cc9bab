"""Drawing a run's review sample."""

import secrets
from collections import Counter, defaultdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evalhub.common.conflicts import lock_project
from evalhub.core.config.settings import HumanReview
from evalhub.core.messages import UserError
from evalhub.core.stats.sampling import BudgetTooSmall, Drawn, allocate, draw, smallest_budget, stratum_of
from evalhub.models import Run
from reviews.assignment import active_reservations
from reviews.batches import close_batch
from reviews.earlier_ratings import carried_levels, missing_questions
from reviews.estimates import UNDECIDED, Evidence
from reviews.items import ask_for_more, enqueue, items_for
from reviews.models import BatchMember, Frame, ReviewBatch, ReviewItem
from reviews.predictions import store_prediction
from reviews.questions import unasked_traces, ungradable_traces

WEEK = timedelta(days=7)


def frame_of(run: Run, *, budgeted: bool = False) -> Frame:
    """A budget is spent on the estimate, so it draws only answers that the estimate counts."""
    frame, dropped = defaultdict(list), ReviewItem.objects.of_run(run).dropped().values("trace")
    results = run.results.exclude(trace__in=dropped).order_by("pk")
    results = results.exclude(UNDECIDED) if budgeted else results
    left_out = (ungradable_traces if budgeted else unasked_traces)(results, run.rubric)
    for trace_id, verdict, disputed in results.values_list("trace", "verdict", "disputed"):
        if trace_id and trace_id not in left_out and (stratum := stratum_of(verdict, disputed)):
            frame[stratum].append(trace_id)
    return dict(frame)


def sizes_of(frame: Frame) -> dict[str, int]:
    return {stratum: len(traces) for stratum, traces in frame.items()}


@transaction.atomic
def draw_sample(
    run: Run,
    *,
    budget: int | None = None,
    seed: int | None = None,
    settings: HumanReview | None = None,
    automatic: bool = False,
) -> ReviewBatch:
    """Open a batch in place of the suite's open one. Asking for the same sample again keeps its batch.

    With no seed, what an earlier sample of the run has had rated counts towards the budget.
    """
    settings = settings or run.project.config.human_review
    lock_project(run.project_id)
    _check_is_whole(run)
    if not (frame := frame_of(run, budgeted=budget is not None)):
        raise UserError("review.nothing_to_estimate" if frame_of(run) else "review.nothing_to_sample", name=run.name)
    if not _is_readable(run):
        raise UserError("blanked.run")
    try:
        counts = allocate(sizes_of(frame), settings.sample_rate, budget)
    except BudgetTooSmall as small:
        raise UserError("review.budget_too_small", budget=small.budget, minimum=small.minimum) from None

    if earlier := open_batch_for(run):
        same_design = (earlier.run_id, earlier.frame) == (run.pk, frame) and seed in {None, earlier.seed}
        if same_design and Counter(earlier.members.values_list("stratum", flat=True)) == counts:
            ask_for_more(earlier, settings.min_reviewers)
            return earlier
        close_batch(earlier)
    kept = Evidence(run).reusable(frame) if seed is None else set()
    seed = secrets.randbelow(10**9) if seed is None else seed
    batch = run.review_batches.create(project=run.project, suite=run.suite, seed=seed, frame=frame, automatic=automatic)
    store_prediction(batch, run)
    _fill(batch, run, _top_up(frame, counts, kept, seed), settings.min_reviewers)
    return batch


@transaction.atomic
def ask_for_missing(run: Run, settings: HumanReview | None = None) -> ReviewBatch:
    """After an edit to the rubric: queue the answers that were rated before it, for the changed dimensions alone."""
    lock_project(run.project_id)
    _check_is_whole(run)
    if not (unfinished := Evidence(run).unfinished_sample()):
        raise UserError("review.nothing_missing", name=run.name)
    if not _is_readable(run):
        raise UserError("blanked.run")
    frame, traces = unfinished
    if earlier := open_batch_for(run):
        if earlier.run_id == run.pk and set(earlier.members.values_list("item__trace", flat=True)) == traces:
            return earlier
        close_batch(earlier)
    counts = {stratum: len(traces.intersection(members)) for stratum, members in frame.items()}
    batch = run.review_batches.create(project=run.project, suite=run.suite, seed=secrets.randbelow(10**9), frame=frame)
    store_prediction(batch, run)
    required_ratings = (settings or run.project.config.human_review).min_reviewers
    _fill(batch, run, _top_up(frame, counts, traces, batch.seed), required_ratings)
    return batch


@transaction.atomic
def sample_within_weekly_budget(run: Run) -> ReviewBatch | None:
    """For scheduled and live runs. Draws nothing while people are at work on the suite's batch, or twice for a run."""
    lock_project(run.project_id)
    earlier = open_batch_for(run)
    if run.review_batches.exists() or (earlier and _is_in_use(earlier)):
        return None
    settings = run.project.config.human_review
    spent = BatchMember.objects.filter(
        batch__project=run.project, batch__automatic=True, batch__created_at__gt=timezone.now() - WEEK
    )
    left = settings.weekly_budget - spent.exclude(batch=earlier, item__rated=0).count()  # those would be dropped
    fits = sum(allocate(sizes_of(frame_of(run)), settings.sample_rate).values()) <= left
    sizes = sizes_of(frame_of(run, budgeted=not fits))
    if not sizes or left < smallest_budget(sizes) or not _is_readable(run) or run.results.filter(pending=True).exists():
        return None
    return draw_sample(run, budget=None if fits else left, automatic=True)


def open_batch_for(run: Run) -> ReviewBatch | None:
    """Live runs have no suite, and share one batch as a suite's runs do."""
    return run.project.review_batches.filter(suite=run.suite_id, run__isnull=False, closed_at=None).first()


def _check_is_whole(run: Run) -> None:
    if run.partial:
        raise UserError("review.partial_run", name=run.name)
    if run.results.filter(pending=True).exists():
        raise UserError("review.run_not_scored", name=run.name)


def _is_readable(run: Run) -> bool:
    return run.results.filter(trace__erased=False).exists()


def _is_in_use(batch: ReviewBatch) -> bool:
    items, lately = ReviewItem.objects.filter(memberships__batch=batch), timezone.now() - WEEK
    if not items.waiting().exists():
        return False
    asked_for = not batch.automatic and batch.created_at > lately
    rated_lately = items.filter(rated__gt=0, changed_at__gt=lately).exists()
    return asked_for or rated_lately or active_reservations().filter(item__in=items).exists()


def _top_up(frame: Frame, counts: dict[str, int], kept: set[int], seed: int) -> list[Drawn[int]]:
    """A random part of a stratum, with a random part of its rest, is again a random part of it."""
    old = {name: [trace for trace in traces if trace in kept] for name, traces in frame.items()}
    new = {name: [trace for trace in traces if trace not in kept] for name, traces in frame.items()}
    reused = {name: min(count, len(old[name])) for name, count in counts.items()}
    drawn = draw(old, reused, seed) + draw(new, {name: counts[name] - reused[name] for name in counts}, seed)
    return [Drawn(each.item, each.stratum, counts[each.stratum] / len(frame[each.stratum])) for each in drawn]


def _fill(batch: ReviewBatch, run: Run, sample: list[Drawn[int]], required_ratings: int) -> None:
    result_ids = dict(run.results.values_list("trace", "pk"))
    items = items_for([result_ids[drawn.item] for drawn in sample], run.rubric, required_ratings)
    carried = carried_levels(run.rubric, run.results.values("trace"))
    unrated = [item for item in items if item.trace_id in carried and not item.rated]
    answered = {item.pk for item in unrated if not missing_questions(item.questions, carried[item.trace_id])}
    BatchMember.objects.bulk_create(
        BatchMember(
            batch=batch,
            item=item,
            position=position,
            stratum=drawn.stratum,
            probability=drawn.probability,
            rated_before_draw=item.rated > 0 or item.pk in answered,
        )
        for position, (item, drawn) in enumerate(zip(items, sample, strict=True))
    )
    enqueue([item for item in items if item.pk not in answered], required_ratings, batch)
