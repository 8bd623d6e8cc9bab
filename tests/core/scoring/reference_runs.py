"""Reports of the reference data, scored by rules alone."""

import tomllib
from functools import cache

from evalhub.core.config.settings import parse_config
from evalhub.core.records.case_rows import read_cases
from evalhub.core.records.report import Report, ReportedResult, Summary
from evalhub.core.records.trace_rows import read_traces
from evalhub.core.scoring.checks import check_rules
from evalhub.core.scoring.tool_errors import mark_errors
from evalhub.core.tables.rows import Upload
from tests.shared import shared


def result(case_id="a", verdict="pass", calls=(), **fields):
    calls = calls and [{"name": call} if isinstance(call, str) else call for call in calls]
    defaults = {"case_version": "1", "score": {"pass": 1, "fail": 0}.get(verdict), "tool_calls": calls}
    return ReportedResult(case_id=case_id, verdict=verdict, **defaults | fields)


def report(*results, **fields):
    return Report(**{"run": "run", "scorecard": "1", "summary": Summary(), "results": results} | fields)


def failed(rule, **fields):
    return {"rule": rule, "type": rule, "passed": False, "reason": "Broken."} | fields


@cache
def reference_run(folder, traces):
    config = parse_config(tomllib.loads(shared(f"data/{folder}/evalhub.toml").read_text()) | {"project": {}})
    case_file, trace_file = ([Upload(n, shared(f"data/{folder}/{n}").read_bytes())] for n in ("cases.jsonl", traces))
    cases = {case.case_id: case for case in read_cases(case_file, config.zone)}
    records = [mark_errors(placed.record, config.tools) for placed in read_traces(trace_file, config.zone)]
    missing = cases.keys() - {trace.case_id for trace in records}
    return report(
        *(scored(cases[trace.case_id], trace, config) for trace in records),
        *(result(case_id, "missing", None) for case_id in missing),
    )


def scored(case, trace, config):
    checks = check_rules(case, trace, config.rules, config.tools).checks
    return result(
        case.case_id,
        "pass" if all(check.passed for check in checks) and not trace.error else "fail",
        [call.model_dump() for call in trace.calls],
        trial=trace.trial,
        intent=trace.intent,
        risk_level=case.risk_level,
        agent_error=bool(trace.error),
        checks=[check.model_dump() | {"reason": str(check.reason)} for check in checks],
        reasons=[trace.error] if trace.error else [str(check.reason) for check in checks if not check.passed],
    )


def refund():
    return reference_run("refund", "baseline.jsonl"), reference_run("refund", "regressed.jsonl")


def airline(*trials):
    return report(*(one for one in reference_run("airline", "traces.jsonl").results if one.trial in trials))
