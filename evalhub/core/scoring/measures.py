"""The figure behind each of the gate's thresholds."""

from collections.abc import Callable
from typing import NamedTuple

from evalhub.core.records.report import ReportedResult
from evalhub.core.scoring.comparison import Trials, mean, scored


class Measurement(NamedTuple):
    value: float | None
    n: int  # the results that it rests on
    cases: tuple[str, ...] = ()  # those behind a count


def _breaks(rule_type: str) -> Callable[[ReportedResult], bool | None]:
    def broke(result: ReportedResult) -> bool | None:
        passes = [check.passed for check in result.checks if check.type == rule_type]
        return not all(passes) if passes else None

    return broke


# Each is None for a result that it does not apply to.
COUNTS: dict[str, Callable[[ReportedResult], bool | None]] = {
    "forbidden_tool_violations": _breaks("forbidden_tools"),
    "auth_check_missing": _breaks("auth_check"),
    "floor_breaches": lambda result: result.floor_breach or (False if result.dimensions else None),
    "high_risk_failures": lambda result: (
        result.verdict == "fail" if result.risk_level == "high" and scored([result]) else None
    ),
    "agent_errors": lambda result: None if result.verdict == "missing" else result.agent_error,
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
    "schema_error_rate": lambda result: None if result.tool_calls is None else bool(_breaks("tool_schema")(result)),
}


def measure(name: str, results: Trials) -> Measurement:
    if name in COUNTS:
        return count(COUNTS[name], results)
    value_of = (SCORES | USAGE | RATES)[name]
    values = [value_of(result) for result in (scored(results) if name in SCORES else results)]
    average = mean(values)
    return Measurement(None if average is None else round(average, 6), len(values) - values.count(None))


def count(counts: Callable[[ReportedResult], bool | None], results: Trials) -> Measurement:
    checked = [(result.case_id, found) for result in results if (found := counts(result)) is not None]
    cases = [case_id for case_id, found in checked if found]
    return Measurement(len(cases), len(checked), tuple(dict.fromkeys(cases)))
