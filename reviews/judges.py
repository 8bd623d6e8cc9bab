"""Comparing the judge's levels with people's, on the answers that both rated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from django.core.cache import cache
from django.db.models import QuerySet

from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.rubric import Criterion
from evalhub.core.values import digest
from evalhub.models import JudgeCall, Result, Run
from evalhub.runs.runs import rescore
from reviews.agreement import first_levels_in, items_under, valid_items
from reviews.earlier_ratings import items_under_other_rubrics
from reviews.estimates import human_verdicts
from reviews.models import ReviewItem

if TYPE_CHECKING:
    from evalhub.core.stats.calibration import Alignment, Calibration, RatedAnswer

FEWEST_TO_COMPARE = 10


@dataclass(frozen=True)
class JudgeComparison:
    """Another run's judges and ours, on the rated answers that both scored."""

    run: Run
    ours: "Alignment"
    theirs: "Alignment"

    @property
    def outcome(self) -> Literal["better", "worse", "close", "too_few"]:
        """Theirs is better or worse only when each kappa lies outside the other's interval."""
        ours, theirs = self.ours.arbitrated, self.theirs.arbitrated
        if ours.value is None or theirs.value is None or ours.n < FEWEST_TO_COMPARE:
            return "too_few"
        our_low, our_high = ours.interval or (ours.value, ours.value)  # perfect agreement has none
        their_low, their_high = theirs.interval or (theirs.value, theirs.value)
        if theirs.value > our_high and ours.value < their_low:
            return "better"
        return "worse" if theirs.value < our_low and ours.value > their_high else "close"


class CheckedPass(NamedTuple):
    item: ReviewItem
    judge_score: float | None
    score: float  # people's
    upheld: bool


def alignment_of(run: Run) -> "Calibration | None":
    return _calibrate(run, rated_answers(run).values())


def compare(run: Run, other: Run) -> JudgeComparison | None:
    ours, theirs = rated_answers(run), rated_answers(other)
    shared = [trace for trace in ours if trace in theirs]
    first, second = (_calibrate(run, [answers[trace] for trace in shared]) for answers in (ours, theirs))
    return JudgeComparison(other, first.overall, second.overall) if first and second else None


def comparable_runs(run: Run) -> QuerySet[Run]:
    """Other runs that scored its rated answers under the same rubric, newest first."""
    rated = valid_items(run.rubric, run).values("trace")
    sharing = Result.objects.filter(trace__in=rated).values("run")
    others = run.project.runs.loaded().filter(pk__in=sharing, rubric=run.rubric_id).exclude(kind=Run.Kind.WATCH)
    return others.filter(notes_trial=None).exclude(pk=run.pk).order_by("-created_at")


def try_judges(run: Run, config: Config) -> Run:
    """Score the rated answers alone under other settings, as a new run."""
    rated = run.results.filter(trace__in=valid_items(run.rubric, run).values("trace"))
    if not rated.exists():
        raise UserError("review.nothing_rated")
    return rescore(run, config, only=rated)


def checked_passes(run: Run) -> list[CheckedPass]:
    """The complete items that the run passed, from people's lowest score up."""
    people = human_verdicts(run)
    judged = dict(run.results.filter(verdict=Result.Verdict.PASS).values_list("trace", "judge_score"))
    items = ReviewItem.objects.of_run(run).counted().complete() | items_under_other_rubrics(run)
    latest = {item.trace_id: item for item in items.select_related("project").defer("project__config").order_by("pk")}
    found = [CheckedPass(latest[pk], judged[pk], *people[pk]) for pk in latest if pk in judged and pk in people]
    return sorted(found, key=lambda each: each.score)


def rated_answers(run: Run) -> dict[int, "RatedAnswer"]:
    from evalhub.core.stats.calibration import RatedAnswer

    items = items_under(run.rubric, run)
    given, rated = first_levels_in(run, items), items | items_under_other_rubrics(run)
    results = run.results.filter(trace__in=rated.values("trace"))
    arbitrated = dict(results.values_list("trace", "levels"))
    calls = JudgeCall.objects.filter(result__in=results, role=JudgeCall.Role.PRIMARY)
    primary = {trace: attempt.levels for trace, attempt in calls.values_list("result__trace", "attempt")}  # the last
    return {
        trace: RatedAnswer(label, primary[trace], arbitrated[trace], given[trace])
        for trace, label in rated.order_by("trace").values_list("trace", "label")
        if trace in given and primary.get(trace) and arbitrated.get(trace)
    }


def _calibrate(run: Run, answers: Iterable["RatedAnswer"]) -> "Calibration | None":
    from evalhub.core.stats.calibration import calibrate

    criteria = run.rubric.criteria
    points = [each for answer in answers for each in by_point(answer, criteria)]
    levels = {criterion.name: len(criterion.levels) for criterion in criteria}
    # The bootstrap is slow and seeded, so it is kept under a digest of all that it reads.
    return cache.get_or_set(f"calibration:{digest(str([points, levels]))}", lambda: calibrate(points, levels), None)


def by_point(answer: "RatedAnswer", criteria: list[Criterion]) -> Iterator["RatedAnswer"]:
    """With levels under their dimension's name: the whole answer, then each further point of a checklist."""
    keys = {criterion.name: criterion.keys_in(answer.arbitrated) for criterion in criteria}

    def at(place: int, levels: Mapping[str, Any]) -> dict[str, Any]:
        return {name: levels[own[place]] for name, own in keys.items() if place < len(own) and own[place] in levels}

    for place in range(max(map(len, keys.values()))):
        yield replace(
            answer,
            primary=at(place, answer.primary),
            arbitrated=at(place, answer.arbitrated),
            people={reviewer: at(place, levels) for reviewer, levels in answer.people.items()},
            further_point=place > 0,
        )
