"""What people would have scored a whole run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from django.db.models import Q

from evalhub.common.bulk import in_batches
from evalhub.core.config.settings import Config
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.live import case_of
from evalhub.core.records.report import Figure
from evalhub.core.records.rubric import levels_pass, questions_about, weighted_score
from evalhub.core.scoring.checks import Check
from evalhub.core.scoring.verdict import INCOMPLETE_TRACE, pass_mark
from evalhub.core.stats import estimate as stats
from evalhub.core.stats.sampling import stratum_of
from evalhub.core.values import digest
from evalhub.models import Result, Run
from reviews.earlier_ratings import MeanLevels, items_under_other_rubrics, missing_questions, peoples_levels
from reviews.models import BatchMember, Frame, ReviewBatch, ReviewItem, StoredEstimate
from reviews.questions import ungradable_traces

# A rule could not be checked, so no levels from people can make this a pass.
UNDECIDED = Q(verdict=Result.Verdict.UNSCORED, causes__contains=f'"{INCOMPLETE_TRACE}"')


class Draw(NamedTuple):
    frame: Frame
    sampled: set[int]  # the rated traces that chance chose from its strata
    learnt: dict[int, float]  # the stored prediction, by trace; empty if there was nothing to learn from


class Unfinished(NamedTuple):
    """What an estimate still needs after an edit to the rubric."""

    answers: int
    dimensions: list[str]


class Evidence:
    """What a run's estimates rest on, read once however many questions a page asks of it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.unusable = unusable_traces(run)
        self._verdicts, lacking = _verdicts(run)
        # The dimensions that each answer still needs, if it was rated before an edit to the rubric.
        self.missing = {trace: names for trace, names in lacking.items() if trace not in self.unusable}
        self._samples, self._earlier_samples = _samples(run, self.unusable, self._verdicts)
        rows = run.results.filter(trace__isnull=False).values_list("trace", "verdict", "disputed", "judge_score")
        self._results = [row for row in rows if row[0] not in self.unusable]
        self.answered = len(rows)

    @property
    def is_census(self) -> bool:
        return all(trace in self._verdicts for trace, *_ in self._results)

    def left_out_of(self, observations: Sequence[stats.Observation]) -> int:
        return 0 if self.run.partial else self.answered - len(observations)

    def unrated_share(self, traces: Sequence[int]) -> float:
        return fmean([trace not in self._verdicts for trace in traces] or [0])

    def sampled(self, frame: Frame) -> set[int]:
        """The rated traces that chance chose from these strata."""
        return _drawn_from(without(frame, self.unusable), self._samples).sampled

    def reusable(self, frame: Frame) -> set[int]:
        """Those, or a larger sample from the same strata that was rated under another rubric."""
        earlier = _drawn_from(without(frame, self.unusable), self._earlier_samples).sampled
        return max(self.sampled(frame), earlier, key=len)

    def unfinished_sample(self) -> tuple[Frame, set[int]] | None:
        """The strata and the traces that would give an estimate, if people rated only the missing dimensions."""
        if all(trace in self._verdicts or trace in self.missing for trace, *_ in self._results):
            frame = defaultdict(list)
            for trace, verdict, disputed, _ in sorted(self._results):
                frame[stratum_of(verdict, disputed) or ""].append(trace)
            return (dict(frame), {trace for trace, *_ in self._results}) if self.missing else None
        ours = {trace for trace, *_ in self._results}
        samples = [each for each in self._earlier_samples if each.sampled <= ours and each.sampled & set(self.missing)]
        return max(samples, key=lambda sample: len(sample.sampled))[:2] if samples else None

    def unfinished(self) -> Unfinished | None:
        sample = self.unfinished_sample()
        lacking = [self.missing[trace] for trace in sample[1] if trace in self.missing] if sample else []
        names = [each.name for each in self.run.rubric.criteria if any(each.name in own for own in lacking)]
        return Unfinished(len(lacking), names) if lacking else None

    def observations(self, frame: Frame | None = None) -> list[stats.Observation]:
        """The results that people can decide, in the strata of the best-rated sample unless others are given."""
        if self.run.partial:
            return []
        sampled, learnt = set[int](), dict[int, float]()
        if frame:
            _, sampled, learnt = _drawn_from(without(frame, self.unusable), self._samples)
        elif self._samples and not self.is_census:
            frame, sampled, learnt = max(self._samples, key=lambda sample: len(sample.sampled))
        if frame:
            strata = {trace: stratum for stratum, traces in frame.items() for trace in traces}
        else:
            strata = {trace: stratum_of(verdict, disputed) or "" for trace, verdict, disputed, _ in self._results}
        ratings = {trace: stats.HumanVerdict(*said, sampled=trace in sampled) for trace, said in self._verdicts.items()}
        return [
            stats.Observation(strata[trace], judged, ratings.get(trace), learnt.get(trace))
            for trace, _, _, judged in self._results
            if trace in strata
        ]


def unusable_traces(run: Run) -> set[int]:
    """The answers that no estimate counts, however people rate them."""
    dropped = ReviewItem.objects.filter(project=run.project_id, rubric=run.rubric_id).dropped().values("trace")
    undecided = run.results.filter(UNDECIDED | Q(trace__in=dropped)).values_list("trace", flat=True)
    return {*undecided, *ungradable_traces(run.results.all(), run.rubric)}


def without(frame: Frame, traces: set[int]) -> Frame:
    left = {stratum: [trace for trace in members if trace not in traces] for stratum, members in frame.items()}
    return {stratum: members for stratum, members in left.items() if members}


def estimate_of(run: Run) -> stats.Estimate | None:
    return stats.estimate(Evidence(run).observations())


def human_verdicts(run: Run) -> dict[int, tuple[float, bool]]:
    """The score, and whether it passes, for each trace with all its levels: by the ruling, else the reviewers' mean."""
    return _verdicts(run)[0]


def _verdicts(run: Run) -> tuple[dict[int, tuple[float, bool]], dict[int, set[str]]]:
    """With the dimensions that the other rated traces lack. A score from the rest would be another score."""
    items = ReviewItem.objects.of_run(run).counted() | items_under_other_rubrics(run)
    if not (given := peoples_levels(run.rubric, items)):
        return {}, {}
    missing = _missing_dimensions(run, given)
    # Otherwise its rules have not been applied.
    results = run.results.filter(trace__in=items.values("trace"), pending=False)
    rows = results.values_list("trace", "version__record", "agent_error", "checks")
    verdicts = {
        trace: _verdict(run.config, given[trace], case, agent_error, checks)
        for trace, case, agent_error, checks in rows.iterator()
        if trace in given and trace not in missing
    }
    return verdicts, missing


def _missing_dimensions(run: Run, given: dict[int, MeanLevels]) -> dict[int, set[str]]:
    criteria = run.rubric.criteria
    absent = {trace: {c.name for c in criteria if not c.keys_in(levels)} for trace, levels in given.items()}
    for traces in in_batches([] if run.rubric.is_same_for_all else [trace for trace in absent if absent[trace]]):
        rows = run.results.filter(trace__in=traces).values_list("trace", "version__record", "trace__record")
        for trace, case, record in rows.iterator(200):
            asked = questions_about(case or case_of(record), record, criteria)
            absent[trace] = {question.criterion.name for question in missing_questions(asked, given[trace])}
    return {trace: names for trace, names in absent.items() if names}


def stored_estimates(runs: Iterable[Run]) -> dict[int, StoredEstimate]:
    return {stored.run_id: stored for stored in StoredEstimate.objects.filter(run__in=runs)}


def store_estimate(run: Run) -> None:
    found = estimate_of(run)
    figures: dict[str, Figure | None] = {"score": None, "pass_rate": None}
    if found:
        figures["score"] = Figure(value=found.score.value, ci=found.score.interval, n=found.rated)
        figures["pass_rate"] = Figure(value=found.pass_rate.value, ci=found.pass_rate.interval, n=found.rated)
    StoredEstimate.objects.update_or_create(run=run, defaults=figures)


def _drawn_from(frame: Frame, samples: list[Draw]) -> Draw:
    return next((sample for sample in samples if sample.frame == frame), Draw(frame, set(), {}))


def _samples(run: Run, unusable: set[int], rated: Collection[int]) -> tuple[list[Draw], list[Draw]]:
    """The samples that count, and those under other rubrics that still lack levels. Both newest first.

    They come from all runs that share its answers. Batches from the same strata are one sample.
    """
    items = ReviewItem.objects.filter(project=run.project_id, trace__in=run.results.values("trace"))
    shared = BatchMember.objects.filter(item__in=items)
    drawn = BatchMember.objects.filter(batch__in=shared.values("batch"), batch__run__isnull=False)
    members, earlier = defaultdict(list), set()
    fields = "batch", "item__rubric", "item__trace", "item__rated", "rated_before_draw"
    for batch_id, rubric, trace, ratings, rated_before_draw in drawn.values_list(*fields):
        if rubric != run.rubric_id:
            earlier.add(batch_id)
        is_rated = trace in rated or (batch_id in earlier and ratings > 0)
        members[batch_id].append((trace, is_rated, rated_before_draw))
    usable, unfinished = dict[str, Draw](), dict[str, Draw]()
    for batch in ReviewBatch.objects.filter(pk__in=members).select_related("prediction").order_by("-pk"):
        frame = without(batch.frame, unusable)
        reached = _reached([member for member in members[batch.pk] if member[0] not in unusable])
        # The part of an earlier sample that has all its levels may have been picked by hand.
        counts = batch.pk not in earlier or (reached and all(trace in rated for trace in reached))
        _, sampled, learnt = (usable if counts else unfinished).setdefault(digest(frame), Draw(frame, set(), {}))
        if hasattr(batch, "prediction"):  # the oldest counts, so that a larger budget keeps the prediction
            learnt.update(batch.prediction.scores)
        sampled.update(reached)
    return list(usable.values()), list(unfinished.values())


def _reached(members: list[tuple[int, bool, bool]]) -> list[int]:
    """An item that was rated before the draw counts only once the queue has got as far as it.

    Otherwise the first figures of a batch would lean towards whatever someone had picked by hand.
    """
    fresh = [(place, rated) for place, (_, rated, rated_before_draw) in enumerate(members) if not rated_before_draw]
    if not all(rated for _, rated in fresh):
        members = members[: max((place + 1 for place, rated in fresh if rated), default=0)]
    return [trace for trace, rated, _ in members if rated]


def _verdict(
    config: Config, levels: MeanLevels, case: CaseRecord | None, agent_error: bool, checks: list[Check]
) -> tuple[float, bool]:
    mark = pass_mark(case, config)
    rules_hold = not agent_error and all(check.passed for check in checks if check.required)
    return weighted_score(config.dimensions, levels), rules_hold and levels_pass(config.dimensions, levels, mark)
