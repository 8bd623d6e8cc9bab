"""Langfuse dataset items, traces and observations, from its API or an export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from evalhub.core import adapters
from evalhub.core.adapters.nodes import decoded
from evalhub.core.limits import MAX_SCORE
from evalhub.core.messages import UserError, message
from evalhub.core.records.importers.base import NAMES_NO_CASE, QUESTION_NAMES, Fields, Import, Values, fields_of, stated
from evalhub.core.tables import cells
from evalhub.core.tables.rows import Row

_ANSWER_NAMES = ("answer", "output", "response", "text", "result", "expected_output")
_BOOKKEEPING = ("createdAt", "updatedAt", "datasetId", "projectId", "htmlPath", "public", "bookmarked")
_EARLIEST = datetime.min.replace(tzinfo=UTC)


def cases(fields: Fields, state: Import) -> list[Values] | None:
    is_item = fields.has_any("datasetId", "datasetName", "sourceTraceId") or (
        "expectedOutput" in fields and fields.get("status") in ("ACTIVE", "ARCHIVED")
    )
    if not (is_item and "input" in fields and "expectedOutput" in fields) or "case_id" in fields:
        return None
    question, context = _question(fields.take("input"))
    row = state.case_id(fields, question) | {
        "input": question,
        "expected_answer": _answer(fields.take("expectedOutput")),
    }
    status = fields.take("status")
    row |= stated(context=context, status="retired" if status == "ARCHIVED" else status)
    return [_without_bookkeeping(fields) | row]


def traces(fields: Fields, state: Import) -> list[Values] | None:
    if isinstance(inner := fields.get("trace"), dict) and "observations" in fields and "case_id" not in fields:
        fields = Fields(inner | stated(observations=fields.get("observations"), scores=fields.get("scores")))
    observations = _objects(fields.get("observations"), "type")
    is_export = "timestamp" in fields and fields.has_any("observations", "htmlPath", "sessionId", "projectId")
    is_trace = (observations or is_export) and "id" in fields and "output" in fields and "case_id" not in fields
    has_tools = "case_id" in fields and any(each.get("type") == "TOOL" for each in observations)
    if not (is_trace or has_tools) or fields.has_any("tool_calls", "messages", "final_answer"):
        return None

    fields.take("observations")
    observations.sort(key=lambda each: cells.time(each.get("startTime"), "startTime", UTC) or _EARLIEST)
    question, context = _question(fields.take("input"))
    answer, seconds = _answer(fields.take("output")), cells.number(fields.take("latency"), "latency")
    calls = _tool_calls(observations)
    if calls is None and not adapters.is_conversation(decoded(answer)):
        state.upload.note(message("convert.no_calls"))
    failure = next((_error(each) for each in observations if _is_root(each) and _error(each)), None)
    row = _ids(fields, state) | {"input": question, "final_answer": answer}
    row |= stated(
        context=context,
        tool_calls=calls,
        model_calls=[_model_call(each) for each in observations if each.get("type") == "GENERATION"] or None,
        retrieved=_passages(observations),
        scores=_scores(fields, state),
        started_at=None if fields.has_any("started_at", "start_time") else fields.take("timestamp"),
        latency_ms=seconds and seconds * 1000,
        error=failure if answer is None else None,
    )
    return [_without_bookkeeping(fields) | row]


def with_observations_joined(rows: Iterable[Row]) -> Iterator[Row]:
    """Newer exports have a row for each observation, and none for the trace."""
    by_trace: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        is_candidate = "case_id" not in row.values and "type" in row.values and not row.problem
        if is_candidate and (fields := fields_of(row)).get("traceId") and "startTime" in fields:
            by_trace[cells.text(fields.get("traceId"))].append(row)
        else:
            yield row
    for trace_id, parts in by_trace.items():
        try:
            yield replace(parts[0], values=_joined(trace_id, [fields_of(part) for part in parts]), headers={})
        except UserError as error:
            raise error.at(parts[0].file, parts[0].line) from None


def _joined(trace_id: str, observations: list[Fields]) -> Values:
    roots = [each for each in observations if _is_root(each)]
    if len(roots) != 1:
        raise UserError("convert.no_root", trace_id=trace_id)
    trace = {name: roots[0].get(name) for name in ("input", "output", "userId", "sessionId", "metadata", "scores")}
    start = roots[0].get("startTime")
    return trace | {"id": trace_id, "timestamp": start, "observations": [each.rest for each in observations]}


def _ids(fields: Fields, state: Import) -> Values:
    """A trace of an experiment names its dataset item. Any other is its own case, unless one has its question."""
    trace_id = fields.take("id")
    if "case_id" in fields:
        return {} if "trace_id" in fields else {"trace_id": trace_id}
    case_id = Fields(decoded(fields.get("metadata"))).get("case_id", "dataset_item_id")
    trial = state.count(cells.text(case_id)) if case_id and "trial" not in fields else None
    return stated(trace_id=trace_id, trial=trial) | {"case_id": case_id or trace_id, NAMES_NO_CASE: not case_id}


def _without_bookkeeping(fields: Fields) -> Values:
    for name in _BOOKKEEPING:
        fields.take(name)
    return {name: value for name, value in fields.rest.items() if value not in ([], {})}


def _objects(value: Any, key: str) -> list[Fields]:
    """A list of traces gives only the ids of their observations and scores."""
    listed = decoded(value)
    is_whole = isinstance(listed, list) and all(isinstance(each, dict) and key in each for each in listed)
    return [Fields(each) for each in listed] if is_whole else []


def _unwrapped(value: Any) -> Any:
    """An export encodes a text as JSON, and the observe decorator records a call as its args and kwargs."""
    match decoded(f"[{value}]") if isinstance(value, str) and value.startswith('"') else None:
        case [str(text)]:
            value = text
    match value := decoded(value):
        case {"args": [], "kwargs": dict(named)} if len(value) == 2:
            return named
        case {"args": [only], "kwargs": named} if len(value) == 2 and not named:
            return only
    return value


def _question(stated_input: Any) -> tuple[Any, Values | None]:
    """The question, and whatever else the application was given."""
    value = _unwrapped(stated_input)
    if not isinstance(value, dict):
        return value, None
    fields = Fields(value)
    if isinstance(fields.get("messages"), list):
        return fields.take("messages"), fields.rest or None
    if isinstance(fields.get(*QUESTION_NAMES), str):
        return fields.take(*QUESTION_NAMES), fields.rest or None
    match list(value.values()):
        case [str(only)]:
            return only, None
    return value, None


def _answer(output: Any) -> Any:
    value = _unwrapped(output)
    if isinstance(value, dict) and len(value) == 1 and isinstance(text := Fields(value).get(*_ANSWER_NAMES), str):
        return text
    return value


def _is_root(observation: Fields) -> bool:
    return not observation.get("parentObservationId") and observation.get("type") != "TOOL"


def _error(observation: Fields) -> str | None:
    return cells.text(observation.get("statusMessage") or "ERROR") if observation.get("level") == "ERROR" else None


def _tool_calls(observations: list[Fields]) -> list[Values] | None:
    """None if they are not known. Before there was a type for them, tools were recorded as plain spans."""
    tools = [each for each in observations if each.get("type") == "TOOL"]
    spans = [each for each in observations if each.get("type") in ("SPAN", "EVENT")]
    if not tools and (len(spans) == len(observations) or len(spans) > 1 or not all(map(_is_root, spans))):
        return None
    return [
        stated(
            name=tool.get("name"),
            arguments=given if isinstance(given := _unwrapped(tool.get("input")), dict | None) else {"input": given},
            result=_unwrapped(tool.get("output")),
            error=_error(tool),
            timestamp=tool.get("startTime"),
            ended_at=tool.get("endTime"),
        )
        for tool in tools
    ]


def _model_call(generation: Fields) -> Values:
    usage = Fields(decoded(generation.get("usageDetails") or generation.get("usage"))).rest
    # Each token is counted under one key, such as input or input_cached_tokens.
    counts = {
        side: sum(n for name, n in usage.items() if side in name.split("_") and isinstance(n, int)) or None
        for side in ("input", "output")
    }
    return {
        "model": generation.get("model", "providedModelName"),
        "usage": counts | {"total": usage.get("total") or None},
        "response": _unwrapped(generation.get("output")),
        "error": _error(generation),
        "timestamp": generation.get("startTime"),
    }


def _passages(observations: list[Fields]) -> list[Any] | None:
    found = [_unwrapped(each.get("output")) for each in observations if each.get("type") == "RETRIEVER"]
    lists = [Fields(output).get("documents", "results") or output for output in found if output is not None]
    return [passage for each in lists for passage in (each if isinstance(each, list) else [each])] if lists else None


def _scores(fields: Fields, state: Import) -> Any:
    """Scores that share a name are averaged. A label or a text is no number."""
    listed = decoded(fields.take("scores"))
    if not isinstance(listed, list):
        return listed
    by_name: dict[str, list[Fields]] = defaultdict(list)
    for score in map(Fields, listed):
        name = cells.text(score.get("name"))
        is_number = isinstance(value := score.get("value"), int | float) and abs(value) <= MAX_SCORE
        if is_number and score.get("dataType") in (None, "NUMERIC", "BOOLEAN"):
            by_name[name].append(score)
        else:
            state.leave_out("Langfuse", [f"scores.{name}" if name else "scores"])
    return {name: _score(scores) for name, scores in by_name.items()}


def _score(scores: list[Fields]) -> Values:
    values = [score.get("value") for score in scores]
    is_boolean = len(scores) == 1 and scores[0].get("dataType") == "BOOLEAN"
    return {
        "value": bool(values[0]) if is_boolean else sum(values) / len(values),
        "reason": "\n".join(cells.text(comment) for score in scores if (comment := score.get("comment"))),
    }
