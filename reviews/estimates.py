"""What people would have scored a whole run."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from evalhub.formats.base import digest
from evalhub.formats.report import Figure
from evalhub.formats.rubric import levels_pass, weighted_score
from evalhub.models import Result, Run
from evalhub.scoring.verdict import pass_mark
from evalhub.stats import estimate as stats
from evalhub.stats.sampling import stratum_of
from reviews.models import BatchMember, Frame, Levels, Rating, ReviewBatch, ReviewItem, Ruling, StoredEstimate


def estimate_of(run: Run) -> stats.Estimate | None:
    return stats.estimate(observations_of(run))


def observations_of(run: Run, frame: Frame | None = None) -> list[stats.Observation]:
    """Every result that has an answer, in the strata of the best-rated sample unless others are given."""
    verdicts = human_verdicts(run)
    rows = list(run.results.exclude(trace=None).values_list("trace", "verdict", "disputed", "judge_score"))
    strata = {trace: stratum_of(verdict, disputed) or "" for trace, verdict, disputed, _ in rows}
    sampled: set[int] = set()
    if frame:
        sampled = sampled_traces(run, frame)
    elif len(verdicts) < len(rows):  # a census needs no sample
        frame, sampled = max(_samples(run), key=lambda sample: len(sample[1]), default=(None, sampled))
    if frame:
        strata = {trace: stratum for stratum, traces in frame.items() for trace in traces}

    def rating(trace: int) -> stats.Rating | None:
        return stats.Rating(*verdicts[trace], sampled=trace in sampled) if trace in verdicts else None

    return [stats.Observation(strata[trace], judged, rating(trace)) for trace, *_, judged in rows if trace in strata]


def human_verdicts(run: Run) -> dict[int, tuple[float, bool]]:
    """The score, and whether it passes, for each rated trace: by the ruling, else the reviewers' mean."""
    items = ReviewItem.objects.of_run(run).filter(rated__gt=0)
    given = defaultdict(list)
    for trace, levels in Rating.objects.filter(item__in=items).values_list("item__trace", "levels"):
        given[trace].append(levels)
    for trace, levels in Ruling.objects.filter(item__in=items).values_list("item__trace", "levels"):
        given[trace] = [levels]
    results = run.results.filter(trace__in=items.values("trace")).select_related("version")
    return {
        r.trace_id: _verdict(run, r, given[r.trace_id])
        for r in results.iterator()
        if r.trace_id and r.trace_id in given
    }


def sampled_traces(run: Run, frame: Frame) -> set[int]:
    """The rated traces that chance chose from these strata."""
    return next((sampled for drawn_from, sampled in _samples(run) if drawn_from == frame), set())


def stored_estimates(runs: Iterable[Run]) -> dict[int, StoredEstimate]:
    return {stored.run_id: stored for stored in StoredEstimate.objects.filter(run__in=runs)}


def store_estimate(run: Run) -> None:
    found = estimate_of(run)
    figures: dict[str, Figure | None] = {"score": None, "pass_rate": None}
    if found:
        figures["score"] = Figure(value=found.score.value, ci=found.score.interval, n=found.rated)
        figures["pass_rate"] = Figure(value=found.pass_rate.value, ci=found.pass_rate.interval, n=found.rated)
    StoredEstimate.objects.update_or_create(run=run, defaults=figures)


def _samples(run: Run) -> list[tuple[Frame, set[int]]]:
    """Newest first, over all runs that share its answers and rubric. Batches from the same strata are one sample."""
    shared = BatchMember.objects.filter(item__in=ReviewItem.objects.of_run(run))
    batches = ReviewBatch.objects.filter(pk__in=shared.values("batch"), run__isnull=False)
    members = defaultdict(list)
    for member in BatchMember.objects.filter(batch__in=batches).values_list(
        "batch", "item__trace", "item__rated", "head_start"
    ):
        members[member[0]].append(member[1:])
    samples: dict[str, tuple[Frame, set[int]]] = {}
    for batch in batches.order_by("-pk"):
        _, sampled = samples.setdefault(digest(batch.frame), (batch.frame, set()))
        sampled.update(_reached(members[batch.pk]))
    return list(samples.values())


def _reached(members: list[tuple[int, int, bool]]) -> list[int]:
    """An item that was rated before the draw counts only once the queue has got as far as it.

    Otherwise the first figures of a batch would lean towards whatever someone had picked by hand.
    """
    fresh = [(place, rated) for place, (_, rated, head_start) in enumerate(members) if not head_start]
    if not all(rated for _, rated in fresh):
        members = members[: max((place + 1 for place, rated in fresh if rated), default=0)]
    return [trace for trace, rated, _ in members if rated]


def _verdict(run: Run, result: Result, given: list[Levels]) -> tuple[float, bool]:
    config = run.config
    levels = {d.name: fmean(each[d.name] for each in given) for d in config.dimensions}
    mark = pass_mark(result.version.record, config) if result.version else config.evaluation.min_score
    rules_hold = not result.agent_error and all(check.passed for check in result.checks if check.required)
    return weighted_score(config.dimensions, levels), rules_hold and levels_pass(config.dimensions, levels, mark)
