"""The gate decides whether a run may be released. If it cannot decide, the outcome is inconclusive and never a pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalhub.core.config.thresholds import TABLES, Thresholds, parse_relative
from evalhub.core.figures import points
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.decision import Condition, Decision, GateOutcome, NewlyFailing
from evalhub.core.records.report import Report, too_few_scored
from evalhub.core.scoring.comparison import (
    PASS_RATE_ALPHA,
    SCORE_ALPHA,
    CasePair,
    Trial,
    Trials,
    change_in,
    drop_behind_edits,
    had_judge_outage,
    mean,
    paired_changes,
    pass_rate,
    scored,
    shared_cases,
    testable,
)
from evalhub.core.scoring.diff import diff_case
from evalhub.core.scoring.outlines import Outline, OutlinedRun, outlined, read_pairs
from evalhub.core.stats.paired import PairedChange

DEFAULT_MINIMUM = 0.85


class Measurement(NamedTuple):
    value: float | None
    n: int  # the results that it rests on
    cases: tuple[str, ...] = ()  # those behind a count


def _breaks(rule_type: str) -> Callable[[Trial], bool | None]:
    def broke(result: Trial) -> bool | None:
        passes = [check.passed for check in result.checks if check.type == rule_type]
        return not all(passes) if passes else None

    return broke


# Each is None for a result that it does not apply to.
COUNTS: dict[str, Callable[[Trial], bool | None]] = {
    "forbidden_tool_violations": _breaks("forbidden_tools"),
    "auth_check_missing": _breaks("auth_check"),
    "floor_breaches": lambda result: result.floor_breach or (False if result.dimensions else None),
    "high_risk_failures": lambda result: (
        result.verdict == "fail" if result.risk_level == "high" and scored([result]) else None
    ),
    "agent_errors": lambda result: None if result.verdict == "missing" else result.agent_error,
}
SCORES: dict[str, Callable[[Trial], float | None]] = {
    "total_score": lambda result: result.score,
    "pass_rate": lambda result: result.verdict == "pass",
}
USAGE: dict[str, Callable[[Trial], float | None]] = {
    "avg_tool_calls": lambda result: result.call_count,
    "avg_tokens": lambda result: result.tokens,
    "avg_latency_ms": lambda result: result.latency_ms,
}
RATES: dict[str, Callable[[Trial], float | None]] = {
    "schema_error_rate": lambda result: None if result.call_count is None else bool(_breaks("tool_schema")(result)),
}


def counts_calls(thresholds: Thresholds) -> bool:
    """Only then does the gate read ``call_count``."""
    return thresholds.avg_tool_calls is not None or thresholds.schema_error_rate is not None


def measure(name: str, results: Trials) -> Measurement:
    if name in COUNTS:
        return count(COUNTS[name], results)
    table, _, named = name.partition(".")
    if table in TABLES:
        values = [(getattr(result, table) or {}).get(named) for result in results]
    else:
        value_of = (SCORES | USAGE | RATES)[name]
        values = [value_of(result) for result in (scored(results) if name in SCORES else results)]
    average = mean(values)
    return Measurement(None if average is None else round(average, 6), len(values) - values.count(None))


def count(counts: Callable[[Trial], bool | None], results: Trials) -> Measurement:
    checked = [(result.case_id, found) for result in results if (found := counts(result)) is not None]
    cases = [case_id for case_id, found in checked if found]
    return Measurement(len(cases), len(checked), tuple(dict.fromkeys(cases)))


@dataclass(frozen=True)
class Baseline:
    """The baseline, paired with the run's gated cases."""

    results: Trials
    pairs: list[CasePair]
    tested: list[CasePair]  # those of the pairs that a paired test may read
    same_scorecard: bool

    @property
    def before(self) -> Trials:
        return [result for old, _ in self.pairs for result in old]

    @property
    def after(self) -> Trials:
        return [result for _, new in self.pairs for result in new]

    def having(self, name: str) -> "Baseline":
        """Only the cases that have this figure in both runs."""
        return replace(self, pairs=[pair for pair in self.pairs if all(measure(name, side).n for side in pair)])

    @property
    def newly_failing(self) -> list[CasePair]:
        """Cases that always passed and no longer do, or sometimes passed and now never do."""
        fallen = [(old, new) for old, new in self.pairs if change_in(pass_rate, old, new) < 0]
        return [(old, new) for old, new in fallen if pass_rate(old) == 1 or pass_rate(new) == 0]


def decide(run: Report | OutlinedRun, baseline: Report | OutlinedRun | None, thresholds: Thresholds) -> Decision:
    run, baseline = outlined(run), outlined(baseline) if baseline else None
    gated = [result for result in run.results if not result.known_failure]
    known_failures = list(_ids([result for result in run.results if result.known_failure]))
    base = None
    if baseline:
        pairs = tested = shared_cases(baseline.results, gated)
        if had_judge_outage(baseline.results) or had_judge_outage(gated):
            tested = shared_cases(testable(baseline.results), testable(gated))
        base = Baseline(baseline.results, pairs, tested, baseline.scorecard == run.scorecard)
    limits = _limits(thresholds, base)
    conditions = [_held_to(name, limit, gated, base, is_minimum=name in SCORES) for name, limit in limits.items()]
    conditions += _named_conditions(thresholds, gated, base)
    if had_judge_outage(gated):
        conditions = [_allowing_for_the_judge(one, gated) for one in conditions]
    notes = [message("gate.known_failures", cases=some_of(known_failures))] if known_failures else []
    pass_rate_change = None
    if base and (doubt := _why_not_comparable(base)):
        conditions.append(condition("baseline", "inconclusive", doubt, n=len(base.tested)))
    elif base:
        pass_rate_change, score_change = paired_changes(base.tested)
        conditions.append(paired_test("pass_rate_drop", message("gate.pass_rate"), pass_rate_change, PASS_RATE_ALPHA))
        conditions.append(paired_test("score_drop", message("gate.score"), score_change, SCORE_ALPHA))
        notes.append(_sensitivity(pass_rate_change))
        if doubt := drop_behind_edits(base.results, gated):
            conditions.append(condition("edited_cases", "inconclusive", doubt))
        if doubt := _gaps_in(base, gated):
            conditions.append(condition("baseline", "inconclusive", doubt))
    if base:
        notes.extend(_not_compared(run, base))
    notes += run.case_notes.messages
    if run.idle_rules:
        notes.append(message("run.idle_rules", rules=run.idle_rules))
    conditions.append(completeness(run, gated))

    failures, doubts = ([one.text for one in conditions if one.outcome == bad] for bad in ("fail", "inconclusive"))
    outcome: GateOutcome = "fail" if failures else "inconclusive" if doubts else "pass"
    return Decision(
        outcome=outcome,
        reasons=failures + doubts,
        run=run.run,
        baseline=baseline.run if baseline else None,
        conditions=conditions,
        newly_failing=_listed(base.newly_failing, baseline, run) if base and baseline else [],
        known_failures=known_failures,
        detectable_drop=pass_rate_change.detectable_drop if pass_rate_change else None,
        notes=[str(note) for note in notes],
        note_messages=notes,
    )


def _limits(thresholds: Thresholds, base: Baseline | None) -> dict[str, float | str]:
    minima = {} if base else dict.fromkeys(SCORES, DEFAULT_MINIMUM)
    return {**minima, **dict.fromkeys(COUNTS, 0), **thresholds.model_dump(exclude_none=True, exclude=set(TABLES))}


def _named_conditions(thresholds: Thresholds, gated: Trials, base: Baseline | None) -> Iterator[Condition]:
    for table in TABLES:
        for name, bounds in getattr(thresholds, table).items():
            key = f"{table}.{name}"
            for end, limit in bounds:
                if limit is not None:
                    yield _held_to(key, limit, gated, base and base.having(key), is_minimum=end == "min")
            if base and (doubt := _values_lost(key, base)):
                yield condition(key, "inconclusive", doubt)


def _values_lost(name: str, base: Baseline) -> Message | None:
    """A mean of the few cases that still have a score says nothing about the rest."""
    had = sum(measure(name, old).n > 0 for old, _ in base.pairs)
    kept = len(base.having(name).pairs)
    is_lost = base.same_scorecard and kept and too_few_scored(kept, had)
    return message("gate.values_lost", name=name, lost=had - kept, n=had) if is_lost else None


def _held_to(name: str, limit: float | str, gated: Trials, base: Baseline | None, *, is_minimum: bool) -> Condition:
    relative = parse_relative(limit) if isinstance(limit, str) else None
    if not relative and name != "newly_failing":
        return threshold(name, measure(name, gated), float(limit), is_minimum=is_minimum)
    if base is None:
        return condition(name, "inconclusive", message("gate.needs_baseline", name=label(name)))
    if not base.same_scorecard and name not in USAGE:
        return condition(name, "inconclusive", message("gate.needs_same_scorecard", name=label(name)))
    if not relative:
        fallen = {new[0].case_id for _, new in base.newly_failing}
        figure = count(lambda result: result.verdict == "fail" and result.case_id in fallen, base.after)
        return threshold(name, figure, float(limit), is_minimum=False)
    if (was := measure(name, base.before).value) is None:
        return condition(name, "inconclusive", message("gate.no_baseline_figure", name=label(name)))
    # A mean is compared on the same cases. A count covers the whole run, or a new case could break any rule.
    figure = measure(name, gated if name in COUNTS else base.after)
    basis = message("gate.basis", formula=limit, baseline=plain(was))
    return threshold(name, figure, relative.of(was), basis, is_minimum=is_minimum)


def _allowing_for_the_judge(found: Condition, gated: list[Outline]) -> Condition:
    """A minimum still fails only if it would also fail with the best scores that the judge could have given."""
    if found.outcome != "fail" or found.name not in SCORES:
        return found
    at_best = [
        one._replace(verdict="fail" if one.verdict == "fail" else "pass", score=1) if one.judge_failed else one
        for one in gated
    ]
    if (measure(found.name, at_best).value or 0) < (found.limit or 0):
        return found
    return condition(
        found.name, "inconclusive", message("gate.needs_the_judge", name=label(found.name)), limit=found.limit
    )


def _why_not_comparable(base: Baseline) -> Message | None:
    if not base.same_scorecard:
        return message("compare.other_scorecard")
    return message("compare.too_few_shared", n=len(base.tested)) if len(base.tested) < 2 else None


def _gaps_in(base: Baseline, gated: Trials) -> Message | None:
    """A baseline that was saved during an outage must not turn the check off."""
    known, in_run = _ids(scored(testable(base.results))), _ids(gated)
    wanted = [case_id for case_id in _ids(base.results) if case_id in in_run]
    gaps = [case_id for case_id in wanted if case_id not in known]
    if not too_few_scored(len(wanted) - len(gaps), len(wanted)):
        return None
    return message("gate.baseline_has_gaps", gaps=len(gaps), n=len(wanted))


def _ids(results: Trials) -> dict[str, None]:
    return dict.fromkeys(result.case_id for result in results)


def _sensitivity(change: PairedChange | None) -> Message:
    if change is None or change.detectable_drop is None:
        return message("gate.detectable_unknown")
    return message("gate.detectable", points=f"{change.detectable_drop * 100:.1f}")


def _not_compared(run: OutlinedRun, base: Baseline) -> Iterator[Message]:
    cases, paired = run.cases, _ids(base.after)
    alone = [case_id for case_id, trials in cases.items() if case_id not in paired and not trials[0].known_failure]
    if alone:
        failing = sum(any(result.verdict == "fail" for result in cases[case_id]) for case_id in alone)
        yield message("gate.not_compared", n=len(alone), failing=failing, cases=some_of(alone))
    if not run.partial and (gone := [case_id for case_id in _ids(base.results) if case_id not in cases]):
        yield message("gate.gone", cases=some_of(gone))


def _listed(pairs: list[CasePair], baseline: OutlinedRun, run: OutlinedRun) -> list[NewlyFailing]:
    """High-risk cases first."""
    listed = []
    case_ids = [new[0].case_id for _, new in sorted(pairs, key=lambda pair: pair[1][0].risk_level != "high")]
    for _, old, new in read_pairs(baseline, run, case_ids):
        diff = diff_case(old, [result for result in new if not result.known_failure])
        shown = next(result for result in new if result.trial == diff.trial)
        change = str(diff.changes[0])
        listed.append(NewlyFailing(case_id=shown.case_id, trial=shown.trial, change=change, reasons=shown.reasons))
    return listed


def condition(name: str, outcome: GateOutcome, text: Message, **figures: float | None) -> Condition:
    return Condition.model_validate({"name": name, "outcome": outcome, "text": str(text), "message": text, **figures})


def label(name: str) -> Message | str:
    return name if "." in name else message(f"gate.name.{name}")


def completeness(run: OutlinedRun, gated: Trials) -> Condition:
    unscored, missing = (sum(result.verdict == verdict for result in gated) for verdict in ("unscored", "missing"))
    if run.status != "finished":
        doubt = message("gate.unfinished", run=run.run)
    elif run.partial:
        doubt = message("gate.partial")
    elif not gated:
        doubt = message("gate.only_known_failures") if run.results else message("gate.empty")
    elif unscored or missing:
        doubt = message("gate.not_all_scored", unscored=unscored, missing=missing, n=len(gated))
    else:
        return condition("all_scored", "pass", message("gate.all_scored", n=len(gated)), n=len(gated))
    return condition("all_scored", "inconclusive", doubt, n=len(gated))


def threshold(
    name: str, figure: Measurement, limit: float, basis: Message | None = None, *, is_minimum: bool
) -> Condition:
    """``basis`` says how a limit was worked out from the baseline."""
    if figure.value is None:
        return condition(name, "inconclusive", message("gate.no_figure", name=label(name)), limit=limit)
    if not figure.n:
        return condition(name, "pass", message("gate.not_checked", name=label(name)), limit=limit, n=0)
    bound = message("gate.limit_from", limit=plain(limit), basis=basis) if basis else plain(limit)
    facts = {"name": label(name), "value": _beside(figure.value, limit), "n": figure.n, "limit": bound}
    if is_minimum:
        met = figure.value >= limit
        text = message("gate.minimum_met", **facts) if met else message("gate.under_minimum", **facts)
    elif met := figure.value <= limit:
        text = message("gate.maximum_met", **facts)
    elif figure.cases:
        text = message("gate.over_maximum_in", **facts, cases=some_of(figure.cases))
    else:
        text = message("gate.over_maximum", **facts)
    return condition(name, "pass" if met else "fail", text, value=figure.value, limit=limit, n=figure.n)


def paired_test(name: str, figure: Message, change: PairedChange | None, alpha: float) -> Condition:
    if change is None:
        return condition(name, "inconclusive", message("gate.no_figure", name=figure))
    low, high = change.interval
    facts = {"figure": figure, "change": points(change.change), "low": points(low), "high": points(high), "n": change.n}
    facts["p"] = "< 0.001" if change.p_drop < 0.001 else f"= {change.p_drop:.3f}"
    if change.uniform:
        text = message("gate.dropped_alike" if change.dropped else "gate.held_alike", **facts)
    elif change.dropped:
        text = message("gate.dropped", **facts)
    else:
        text = message("gate.slipped", **facts, alpha=alpha) if change.change < 0 else message("gate.held", **facts)
    return condition(name, "fail" if change.dropped else "pass", text, value=round(change.change, 6), n=change.n)


def plain(number: float) -> str:
    """With every decimal that is compared, so that a figure just past its limit never reads as equal to it."""
    return f"{number:.6f}".rstrip("0").rstrip(".")


def _beside(value: float, limit: float) -> str:
    """Three decimals, unless they would put the value on or across its limit."""
    rounded = round(value, 3)
    return plain(rounded if (rounded - limit) * (value - limit) > 0 else value)
