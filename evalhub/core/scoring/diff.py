"""What changed between two runs, case by case."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

from evalhub.core import figures
from evalhub.core.messages import Message, message
from evalhub.core.records.report import Report, ReportedResult, Verdict
from evalhub.core.scoring.alignment import AlignedStep, align, call_key, describe_steps
from evalhub.core.scoring.arguments import shortened
from evalhub.core.scoring.comparison import (
    change_in,
    is_same_version,
    mean,
    mean_of_score,
    mean_score,
    pass_rate,
    scored,
)
from evalhub.core.scoring.outlines import OutlinedRun, Results, outlined, read_pairs
from evalhub.core.values import Value

ChangeKind = Literal["worse", "unscored", "slipped", "changed", "new", "gone", "better"]
WORST_FIRST: list[ChangeKind] = ["worse", "unscored", "slipped", "changed", "new", "gone", "better"]

MAX_STEP_CHANGES = 20
# Smaller moves are noise, and would put every case on the list.
MIN_SCORE_CHANGE = 0.05
MIN_DIMENSION_CHANGE = 0.5  # half the scale
MIN_USAGE_SHARE = 0.2
MIN_TOKENS = 100
MIN_MILLISECONDS = 500

VERDICTS = {
    "pass": message("diff.verdict.pass"),
    "fail": message("diff.verdict.fail"),
    "unscored": message("diff.verdict.unscored"),
    "missing": message("diff.verdict.missing"),
}


class CaseDiff(Value):
    """Of several trials, the verdicts, scores and steps are those of the two that best show the change."""

    case_id: str
    kind: ChangeKind  # "slipped" keeps its verdicts, but has a lower score or a newly failed rule
    changes: list[Message]  # the most important first
    trial: int | None = None
    before_trial: int | None = None
    before_verdict: Verdict | None = None
    after_verdict: Verdict | None = None
    before_score: float | None = None
    after_score: float | None = None
    steps: list[AlignedStep] = []


def diff_reports(base: Report | OutlinedRun, run: Report | OutlinedRun) -> Iterator[CaseDiff]:
    """The cases that changed, worst first."""
    base, run = outlined(base), outlined(run)
    return diff_cases(base, run, changed_cases(base, run))


def changed_cases(base: OutlinedRun, run: OutlinedRun) -> list[str]:
    """Their ids, worst first. A case that a partial run never held is neither new nor gone."""
    before, after = base.cases, run.cases
    if base.partial or run.partial:
        ids = [case_id for case_id in after if case_id in before]
    else:
        ids = [*after, *(case_id for case_id in before if case_id not in after)]
    pairs = read_pairs(base, run, ids, digests=True)
    changed = {case_id: severity for case_id, old, new in pairs if (severity := _severity(old, new))}
    return sorted(changed, key=changed.__getitem__)


def diff_cases(base: OutlinedRun, run: OutlinedRun, case_ids: Iterable[str]) -> Iterator[CaseDiff]:
    return (diff_case(old, new) for _, old, new in read_pairs(base, run, case_ids))


def diff_case(old: Results, new: Results) -> CaseDiff:
    if not old:
        after = next((result for result in new if result.verdict != "pass"), new[0])
        return _case_diff("new", [message("diff.case_new", verdict=VERDICTS[after.verdict])], None, after, [])
    if not new:
        return _case_diff("gone", [message("diff.case_gone")], old[0], None, [])
    pair = _pair(old, new)
    changes = [change for aspect in ASPECTS for change in aspect(pair)]
    return _case_diff(_kind(pair), changes, pair.before, pair.after, _aligned(pair))


class _Pair(NamedTuple):
    """A case in both runs."""

    old: Results
    new: Results
    before: ReportedResult  # the two trials that best show the change
    after: ReportedResult
    rate_change: float
    score_change: float


def _pair(old: Results, new: Results) -> _Pair:
    rate_change = change_in(pass_rate, old, new)
    return _Pair(old, new, *_telling_trials(old, new, rate_change), rate_change, change_in(mean_score, old, new))


def _severity(old: Results, new: Results) -> tuple[int, bool, float, float] | None:
    """The lowest is the worst. None if nothing changed."""
    lower_risk = (new or old)[0].risk_level != "high"
    if not (old and new):
        return WORST_FIRST.index("new" if new else "gone"), lower_risk, 0, 0
    pair = _pair(old, new)
    if not any(any(aspect(pair)) for aspect in CHEAPEST_FIRST):
        return None
    return WORST_FIRST.index(_kind(pair)), lower_risk, pair.rate_change, pair.score_change


def _case_diff(
    kind: ChangeKind,
    changes: list[Message],
    before: ReportedResult | None,
    after: ReportedResult | None,
    steps: list[AlignedStep],
) -> CaseDiff:
    return CaseDiff(
        case_id=next(result.case_id for result in (after, before) if result),
        kind=kind,
        changes=changes,
        trial=after.trial if after else None,
        before_trial=before.trial if before else None,
        before_verdict=before.verdict if before else None,
        after_verdict=after.verdict if after else None,
        before_score=before.score if before else None,
        after_score=after.score if after else None,
        steps=steps,
    )


def _telling_trials(old: Results, new: Results, rate_change: float) -> tuple[ReportedResult, ReportedResult]:
    """Trial numbers pair nothing. Show a pass beside a failure if the pass rate moved, else a new behaviour."""
    if len(old) == len(new) == 1:
        return old[0], new[0]
    if rate_change:
        was, now = ("pass", "fail") if rate_change < 0 else ("fail", "pass")
        old, new = [one for one in old if one.verdict == was], [one for one in new if one.verdict == now]
    seen = {_behaviour_key(result): result for result in old}
    after = min(new, key=lambda result: _behaviour_key(result) in seen)
    alike = min(old, key=lambda result: result.verdict != after.verdict)
    return seen.get(_behaviour_key(after), alike), after


def _behaviour_key(result: ReportedResult) -> Hashable:
    return result.verdict, result.agent_error, result.intent, _calls_key(result), frozenset(_failed_rules(result))


def _calls_key(result: ReportedResult) -> Hashable:
    return None if result.tool_calls is None else tuple(map(call_key, result.tool_calls))


def _aligned(pair: _Pair) -> list[AlignedStep]:
    before, after = pair.before.tool_calls, pair.after.tool_calls
    return [] if before is None or after is None else align(before, after)


def _failed_rules(result: ReportedResult) -> dict[str, str]:
    return {check.rule: check.reason for check in reversed(result.checks) if not check.passed}


def _kind(pair: _Pair) -> ChangeKind:
    old, new, before, after, rate_change, score_change = pair
    if rate_change:
        return "worse" if rate_change < 0 else "better"
    if len(scored(new)) / len(new) < len(scored(old)) / len(old):
        return "unscored"
    if score_change <= -MIN_SCORE_CHANGE or _failed_rules(after).keys() - _failed_rules(before).keys():
        return "slipped"
    if _points_now(pair, met=False):
        return "slipped"
    return "better" if score_change >= MIN_SCORE_CHANGE else "changed"


def _edit(pair: _Pair) -> Iterator[Message]:
    if not is_same_version(pair.old, pair.new):
        yield message("diff.case_edited")


def _behaviour(pair: _Pair) -> Iterator[Message]:
    before, after = pair.before, pair.after
    if after.agent_error and not before.agent_error:
        yield message("diff.agent_fails", reason=shortened(" ".join(after.reasons), 300))
    if before.intent and after.intent and before.intent != after.intent:
        yield message("diff.intent", old=before.intent, new=after.intent)
    if before.tool_calls is not None and after.tool_calls is None and after.verdict != "missing":
        yield message("diff.calls_unrecorded")
    if _calls_key(before) == _calls_key(after):
        return
    changes = describe_steps(_aligned(pair), blame=" ".join(_failed_rules(after).values()))
    if len(changes) > MAX_STEP_CHANGES:
        changes[MAX_STEP_CHANGES:] = [message("diff.more", n=len(changes) - MAX_STEP_CHANGES)]
    if len(changes) > 1:  # the first sentence is the one that a pull request shows
        changes[:2] = [message("diff.both", first=changes[0], second=changes[1])]
    yield from changes


def _rules(pair: _Pair) -> Iterator[Message]:
    was, now = _failed_rules(pair.before), _failed_rules(pair.after)
    for rule in dict.fromkeys(check.rule for check in pair.after.checks):
        if rule in now and rule not in was:
            yield message("diff.rule_fails", rule=rule, reason=now[rule])
        if rule in was and rule not in now:
            yield message("diff.rule_passes", rule=rule)


def _points_now(pair: _Pair, *, met: bool) -> list[str]:
    was = pair.before.points
    return [point for point, now in pair.after.points.items() if now == met and was.get(point, now) != now]


def _points(pair: _Pair) -> Iterator[Message]:
    for code, met in [("diff.point_missed", False), ("diff.point_met", True)]:
        yield from (message(code, point=shortened(point, 200)) for point in _points_now(pair, met=met))


def _dimensions(pair: _Pair) -> Iterator[Message]:
    was, now = pair.before.dimensions or {}, pair.after.dimensions or {}
    moved = [name for name in was if name in now and abs(now[name] - was[name]) >= MIN_DIMENSION_CHANGE]
    for name in sorted(moved, key=lambda name: (now[name] - was[name], name)):
        yield message("diff.dimension", dimension=name, old=figures.score(was[name]), new=figures.score(now[name]))


def _named_scores(pair: _Pair) -> Iterator[Message]:
    checked = {check.rule for check in pair.after.checks}  # a scorer's true or false is reported as a rule
    for name in dict.fromkeys(name for result in pair.old for name in result.scores):
        was, now = (mean_of_score(name, trials) for trials in (pair.old, pair.new))
        if now is None and scored(pair.new):
            yield message("diff.named_score_gone", score=name)
        elif isinstance(pair.before.scores.get(name), bool) and name in checked:
            continue
        elif was is not None and now is not None and round(abs(now - was), 6) >= MIN_SCORE_CHANGE * max(1, abs(was)):
            yield message("diff.named_score", score=name, old=figures.score(was), new=figures.score(now))


def _outcome(pair: _Pair) -> Iterator[Message]:
    old, new, before, after, rate_change, score_change = pair
    if len(old) == len(new) == 1 or not scored(old) or not scored(new):
        if before.verdict != after.verdict:
            yield message("diff.verdict", old=VERDICTS[before.verdict], new=VERDICTS[after.verdict])
    elif rate_change or len(scored(old)) / len(old) != len(scored(new)) / len(new):
        was, now = (sum(result.verdict == "pass" for result in trials) for trials in (old, new))
        yield message("diff.trials", old=was, old_n=len(scored(old)), new=now, new_n=len(scored(new)))
    if abs(score_change) >= MIN_SCORE_CHANGE:
        yield message("diff.score", old=figures.score(mean_score(old)), new=figures.score(mean_score(new)))


def _usage(pair: _Pair) -> Iterator[Message]:
    was, now = (mean([result.tokens for result in trials]) for trials in (pair.old, pair.new))
    if _matters(was, now, MIN_TOKENS):
        yield message("diff.tokens", old=f"{was:,.0f}", new=f"{now:,.0f}")
    was, now = (mean([result.latency_ms for result in trials]) for trials in (pair.old, pair.new))
    if _matters(was, now, MIN_MILLISECONDS):
        yield message("diff.latency", old=f"{was:,.0f}", new=f"{now:,.0f}")


def _matters(old: float | None, new: float | None, least: float) -> bool:
    return old is not None and new is not None and abs(new - old) >= max(least, MIN_USAGE_SHARE * old)


ASPECTS = [_edit, _behaviour, _rules, _points, _dimensions, _named_scores, _outcome, _usage]  # the most important first
CHEAPEST_FIRST = [_outcome, _edit, _points, _dimensions, _named_scores, _usage, _rules, _behaviour]
