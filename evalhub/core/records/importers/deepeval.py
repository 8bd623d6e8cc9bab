"""DeepEval's saved datasets, and the JSON of a test run."""

import re
from collections.abc import Callable
from typing import Any

from evalhub.core.json_text import decode_if_json
from evalhub.core.records.importers.base import ID_NAMES, Fields, Import, Values, stated, unconverted
from evalhub.core.tables import cells

_SOURCED = re.compile(r"deepeval_source=(?P<id>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
_COLUMNS = ("expected_output", "retrieval_context", "tools_called", "expected_tools")


def cases(fields: Fields, state: Import) -> list[Values] | None:
    has_no_id = "input" in fields and fields.has_any(*_COLUMNS) and not fields.has_any(*ID_NAMES)
    return [_case(fields, state)] if has_no_id else _each(fields, state, _case)


def traces(fields: Fields, state: Import) -> list[Values] | None:
    return None if fields.has_any("final_answer", "output", "answer") else _each(fields, state, _trace)


def _each(fields: Fields, state: Import, convert: Callable[[Fields, Import], Values]) -> list[Values] | None:
    if "input" in fields:
        return [convert(fields, state)] if "actual_output" in fields else None
    tests = fields.get("testCases")
    if not (isinstance(tests, list) and "conversationalTestCases" in fields):
        return None
    state.leave_out("DeepEval", ["conversationalTestCases"] if fields.get("conversationalTestCases") else [])
    return [convert(Fields(test), state) for test in tests]


def _case(fields: Fields, state: Import) -> Values:
    row = state.case_id(fields, fields.get("input")) | _expectations(fields)
    row |= {name: _texts(fields.take(name)) for name in ("context", "retrieval_context") if name in fields}
    return fields.rest | row


def _trace(fields: Fields, state: Import) -> Values:
    row = state.case_id_of_trace(fields, fields.get("input")) | _expectations(fields)
    passages, calls = _texts(fields.take("retrieval_context")), _tools(fields, "tools_called")
    metrics = map(Fields, cells.items(fields.take("metricsData"), "metricsData") or [])
    scores = {cells.text(m.get("name")): {"value": m.get("score"), "reason": m.get("error", "reason")} for m in metrics}
    row["final_answer"] = fields.take("actual_output")
    row |= stated(
        retrieved=passages and [_passage(passage) for passage in passages],
        tool_calls=calls and [_call(call) for call in calls],
        scores=scores or None,
    )
    return fields.rest | row


def _expectations(fields: Fields) -> Values:
    """By default DeepEval compares only the names of the expected tools, in any order."""
    expectations = decode_if_json(fields.take("expectations"))
    checks = [unconverted("expectations", expectations)] if expectations else []
    return stated(
        required_tools=[tool.get("name") for tool in _tools(fields, "expected_tools") or []] or None,
        case_rules=[*(cells.items(fields.take("case_rules"), "case_rules") or []), *checks] or None,
        metadata=None if "metadata" in fields else fields.take("additional_metadata"),
    )


def _tools(fields: Fields, column: str) -> list[Fields] | None:
    tools = cells.items(fields.take(column), column)
    return tools and [Fields(tool if isinstance(tool, dict) else {"name": tool}) for tool in tools]


def _call(tool: Fields) -> Values:
    return stated(name=tool.get("name"), arguments=tool.get("input_parameters"), result=tool.get("output"))


def _texts(value: Any) -> Any:
    """In CSV and JSONL, DeepEval joins a list with bars."""
    value = decode_if_json(value)
    if isinstance(value, str) and value.lstrip().startswith("['"):
        return cells.items(value, "retrieval_context")
    return value if value is None or isinstance(value, list) else cells.text(value).split("|")


def _passage(entry: Any) -> Any:
    if isinstance(entry, dict) and "context" in entry:
        return {"id": entry.get("source"), "text": entry["context"]}
    return sourced.groupdict() if isinstance(entry, str) and (sourced := _SOURCED.fullmatch(entry)) else entry
