"""Putting a few calls to the rules."""

from evalhub.core.config.settings import parse_config
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall, Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.checks import check_rules
from evalhub.core.scoring.tool_errors import mark_errors


def call(name, result=None, error=None, **arguments):
    return {"name": name, "arguments": arguments, "result": result, "error": error}


def trace_of(calls, answer="", **fields):
    steps = [ToolCall(step=step, **call(c) if isinstance(c, str) else c) for step, c in enumerate(calls, 1)]
    return TraceRecord(transcript=[*steps, Turn(role="assistant", text=answer)], **fields)


def findings(calls=(), *rules, case=None, tools=None, **trace):
    config = parse_config({"rules": list(rules), "tools": tools or {}})
    marked = mark_errors(trace_of(calls, **trace), config.tools)
    return check_rules(CaseRecord(case_id="a", input="?", **case or {}), marked, config.rules, config.tools)


def outcome(*args, **kwargs):
    """True for a pass, None where no rule applied, else the reason."""
    checks = findings(*args, **kwargs).checks
    said = {str(check.reason): check.passed for check in checks}
    return next((reason for reason, passed in said.items() if not passed), True) if checks else None
