"""Is a run better or worse than another? Only shared case versions count, each as the mean of its trials."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import fsum
from statistics import fmean
from typing import Any, Literal

from evalhub.core import figures
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.report import Report, ReportedResult, too_few_scored
from evalhub.core.scoring.outlines import Outline, OutlinedRun, by_case, outlined
from evalhub.core.stats.intervals import Interval, unbounded_interval
from evalhub.core.stats.paired import PairedChange, compare_paired

Trial = Outline | ReportedResult
Trials = Sequence[Trial]
Measure = Callable[[Trials], float | None]
CasePair = tuple[Trials, Trials]  # one case version's trials, before and after
PairedValues = tuple[Sequence[float], Sequence[float]]  # of the same cases, before and after

SCORED = ("pass", "fail")
PASS_RATE_ALPHA = 0.05
SCORE_ALPHA = 0.01


@dataclass(frozen=True)
class Comparison:
    outcome: Literal["better", "worse", "no_change", "unknown"]
    headline: Message
    shared: int  # case versions that both runs scored
    pass_rate: PairedChange | None = None
    score: PairedChange | None = None
    scores: Sequence["ScoreChange"] = ()
    means: Sequence["Means"] = ()


def compare_reports(base: Report | OutlinedRun, run: Report | OutlinedRun) -> Comparison:
    """Part of a run can show that it is worse, but never that it is as good or better."""
    base, run = outlined(base), outlined(run)
    found = _compare(base.results, run.results, same_scorecard=base.scorecard == run.scorecard)
    means = paired_means(base.results, run.results, same_scorecard=base.scorecard == run.scorecard)
    found = replace(found, scores=_score_changes(base, run), means=means)
    if base.scorecard != run.scorecard or not (gap := _gap_in(run) or _gap_in(base)):
        return found
    if found.outcome == "worse":
        return replace(found, headline=message("compare.worse_so_far", gap=gap, n=found.shared))
    return replace(
        found, outcome="unknown", headline=message("compare.cannot_tell", gap=gap), pass_rate=None, score=None
    )


def _gap_in(report: OutlinedRun) -> Message | None:
    counts = {"run": report.run, "scored": len(scored(report.results)), "n": len(report.results)}
    if report.status != "finished":
        return message("compare.unfinished", **counts)
    if report.partial:
        return message("compare.partial", run=report.run)
    return (
        message("compare.few_scored", **counts)
        if too_few_scored(len(scored(report.results)), len(report.results))
        else None
    )


def _compare(before: Trials, after: Trials, *, same_scorecard: bool) -> Comparison:
    """Worse by the gate's own tests, and better by the same tests with the two runs swapped."""
    pairs = shared_cases(testable(before), testable(after))
    shared = len(pairs)
    if not same_scorecard:
        return Comparison("unknown", message("compare.other_scorecard"), shared)
    if shared < 2:
        return Comparison("unknown", message("compare.too_few_shared", n=shared), shared)
    rates, scores = _values(pairs, pass_rate), _values(pairs, mean_score)
    changes = _tested(rates, scores)
    if any(change and change.dropped for change in changes):
        return Comparison("worse", message("compare.worse", n=shared), shared, *changes)
    if shared < len(after) and (doubt := drop_behind_edits(before, after)):
        return Comparison("unknown", doubt, shared, *changes)
    if any(change and change.dropped for change in _tested(rates[::-1], scores[::-1])):
        return Comparison("better", message("compare.better", n=shared), shared, *changes)
    return Comparison("no_change", message("compare.no_change", n=shared), shared, *changes)


@dataclass(frozen=True)
class ScoreChange:
    """A named score, on the case versions that have it in both runs."""

    name: str
    before: float
    after: float
    n: int
    interval: Interval | None  # of the change

    @property
    def sentence(self) -> Message:
        facts = {"score": self.name, "old": figures.score(self.before), "new": figures.score(self.after), "n": self.n}
        if self.interval is None:
            return message("score.changed_alike", **facts)
        return message(
            "score.changed", **facts, low=figures.change(self.interval[0]), high=figures.change(self.interval[1])
        )


def _score_changes(base: OutlinedRun, run: OutlinedRun) -> list[ScoreChange]:
    """There are none under another scorecard, where a score of the same name may mean something else."""
    names = dict.fromkeys(name for result in run.results for name in result.scores)
    if not names or base.scorecard != run.scorecard:
        return []
    pairs = [pair for pair in _in_both(base.results, run.results) if is_same_version(*pair)]
    changes = []
    for name in names:
        old, new = _values(pairs, partial(mean_of_score, name))
        interval = unbounded_interval([after - before] for before, after in zip(old, new, strict=True))
        if old:
            changes.append(ScoreChange(name, fmean(old), fmean(new), len(old), interval))
    return changes


@dataclass(frozen=True)
class Means:
    """A figure in both runs, on the case versions that have it in both."""

    kind: Literal["pass_rate", "score", "dimension", "named_score", "tokens", "cost", "latency_ms"]
    name: str  # of a dimension or a named score
    before: float
    after: float
    n: int


def paired_means(before: Trials, after: Trials, *, same_scorecard: bool) -> list[Means]:
    """Scores are left out under another scorecard."""
    found: list[Means | None] = []
    if same_scorecard:
        pairs = shared_cases(testable(before), testable(after))
        found += [_means("pass_rate", "", pairs, pass_rate), _means("score", "", pairs, mean_score)]
        pairs.clear()  # so that a large run has one list of pairs in memory at a time
    pairs = [pair for pair in _in_both(before, after) if is_same_version(*pair)]
    if same_scorecard:
        for name in dict.fromkeys(name for result in after for name in result.dimensions or {}):
            found.append(_means("dimension", name, pairs, partial(_mean_of_dimension, name)))
        for name in dict.fromkeys(name for result in after for name in result.scores):
            found.append(_means("named_score", name, pairs, partial(mean_of_score, name)))
    found += [_means(field, "", pairs, partial(_mean_of_field, field)) for field in ("tokens", "latency_ms")]
    return [means for means in found if means]


def _means(kind: Any, name: str, pairs: Sequence[CasePair], measure: Measure) -> Means | None:
    old, new = _values(pairs, measure)
    return Means(kind, name, fmean(old), fmean(new), len(old)) if old else None


def _mean_of_dimension(name: str, results: Trials) -> float | None:
    return mean(result.dimensions.get(name) for result in results if result.dimensions)


def _mean_of_field(field: str, results: Trials) -> float | None:
    return mean(getattr(result, field) for result in results)


def shared_cases(before: Trials, after: Trials) -> list[CasePair]:
    """The case versions that have a scored result on both sides."""
    return [pair for pair in _scored_in_both(before, after) if is_same_version(*pair)]


def is_judge_outage(*, lost: int, total: int) -> bool:
    """Whether the judge failed so often that failures found by rules alone would dominate the figures."""
    return too_few_scored(total - lost, total)


def had_judge_outage(results: Trials) -> bool:
    lost = sum(result.judge_failed and result.verdict not in SCORED for result in results)
    return is_judge_outage(lost=lost, total=len(results))


def testable(results: Trials) -> Trials:
    if had_judge_outage(results):
        return [one for one in results if not (one.judge_failed or one.agent_error)]
    return results


def drop_behind_edits(before: Trials, after: Trials) -> Message | None:
    """Edited cases are not compared. If including them shows a drop, its cause may be the edit or the agent."""
    before, after = testable(before), testable(after)
    edited = [pair for pair in _scored_in_both(before, after) if not is_same_version(*pair)]
    fallen = [new[0].case_id for old, new in edited if min(change_in(m, old, new) for m in (pass_rate, mean_score)) < 0]
    if fallen and any(change and change.dropped for change in paired_changes(list(_scored_in_both(before, after)))):
        return message("compare.edits_fell", n=len(fallen), cases=some_of(fallen))
    return None


def _in_both(before: Trials, after: Trials) -> Iterator[CasePair]:
    earlier = by_case(before)
    return ((earlier[case_id], trials) for case_id, trials in by_case(after).items() if case_id in earlier)


def _scored_in_both(before: Trials, after: Trials) -> Iterator[CasePair]:
    return ((old, new) for old, new in _in_both(before, after) if scored(old) and scored(new))


def is_same_version(old: Trials, new: Trials) -> bool:
    return old[0].case_version == new[0].case_version


def paired_changes(pairs: Sequence[CasePair]) -> tuple[PairedChange | None, PairedChange | None]:
    """In the pass rate, and in the score."""
    return _tested(_values(pairs, pass_rate), _values(pairs, mean_score))


def _tested(rates: PairedValues, scores: PairedValues) -> tuple[PairedChange | None, PairedChange | None]:
    return compare_paired(*rates, PASS_RATE_ALPHA), compare_paired(*scores, SCORE_ALPHA)


def _values(pairs: Sequence[CasePair], measure: Measure) -> PairedValues:
    before, after = array("d"), array("d")  # a quarter of the memory of lists
    for old, new in pairs:
        if (was := measure(old)) is not None and (now := measure(new)) is not None:
            before.append(was)
            after.append(now)
    return before, after


def scored(results: Trials) -> list[Trial]:
    return [result for result in results if result.verdict in SCORED]


def pass_rate(results: Trials) -> float | None:
    return mean([result.verdict == "pass" for result in results if result.verdict in SCORED])


def mean_score(results: Trials) -> float | None:
    """Without the judge's part, a score is on another scale."""
    return mean([result.score for result in scored(results) if not result.judge_failed])


def mean_of_score(name: str, results: Trials) -> float | None:
    return mean(result.scores.get(name) for result in results)


def mean(values: Iterable[float | None]) -> float | None:
    """Of the values that are known."""
    known = [value for value in values if value is not None]
    return fsum(known) / len(known) if known else None


def change_in(measure: Measure, old: Trials, new: Trials) -> float:
    """0 where either side is unknown."""
    before, after = measure(old), measure(new)
    return 0 if before is None or after is None else round(after - before, 6)
