"""The figure behind each of the gate's thresholds."""

from collections.abc import Callable
from typing import NamedTuple

from evalhub.formats.report import ReportedResult
from evalhub.scoring.comparison import Trials, mean, scored


class Measurement(NamedTuple):
    value: float | None
    n: int  # the results that it rests on
    cases: tuple[str, ...] = ()  # those behind a count


def _breaks(rule_type: str) -> Callable[[ReportedResult], bool]:
    return lambda result: any(check.type == rule_type and not check.passed for check in result.checks)


COUNTS: dict[str, Callable[[ReportedResult], bool]] = {
    "forbidden_tool_violations": _breaks("forbidden_tools"),
    "auth_check_missing": _breaks("auth_check"),
    "floor_breaches": lambda result: result.floor_breach,
    "high_risk_failures": lambda result: result.risk_level == "high" and result.verdict == "fail",
    "agent_errors": lambda result: result.agent_error,
}
SCORES: dict[str, Callable[[ReportedResult], float | None]] = {
    "total_score": lambda result: result.score,
    "pass_rate": lambda result: result.verdict == "pass",
}
USAGE: dict[str, Callable[[ReportedResult], float | None]] = {
    "avg_tool_calls": lambda result: None if result.tool_calls is None else len(result.tool_calls),
    "avg_tokens": lambda result: result.tokens,
    "avg_latency_ms": lambda result: result.latency_ms,
}
RATES: dict[str, Callable[[ReportedResult], float | None]] = {
    "schema_error_rate": lambda result: None if result.tool_calls is None else _breaks("tool_schema")(result),
}


def measure(name: str, results: Trials) -> Measurement:
    if name in COUNTS:
        return count(COUNTS[name], results)
    value_of = (SCORES | USAGE | RATES)[name]
    values = [value_of(result) for result in (scored(results) if name in SCORES else results)]
    average = mean(values)
    return Measurement(None if average is None else round(average, 6), len(values) - values.count(None))


def count(counts: Callable[[ReportedResult], bool], results: Trials) -> Measurement:
    traced = [result for result in results if result.verdict != "missing"]
    cases = [result.case_id for result in traced if counts(result)]
    return Measurement(len(cases) if traced else None, len(traced), tuple(dict.fromkeys(cases)))
