"""Traces to and from rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache, lru_cache, partial
from typing import Any

from pydantic import ValidationError

from evalhub.core.adapters import write_messages
from evalhub.core.adapters.results import spells_no_error
from evalhub.core.json_text import decode_if_json
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import COLUMNS as CASE_COLUMNS
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.importers import converted_traces
from evalhub.core.records.importers.base import NAMES_NO_CASE
from evalhub.core.records.passages import take_passages
from evalhub.core.records.recorded_replies import with_replies_read
from evalhub.core.records.row_fields import CASE_ID_IN_CHINESE, INPUT_NAMES, as_row, columns_found, metadata, require
from evalhub.core.records.scores import take_scores
from evalhub.core.records.trace import ModelCall, Simulation, TraceRecord, Usage
from evalhub.core.records.transcripts import take_transcript
from evalhub.core.records.usage import read_usage, total_usage
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Columns, Names
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Upload

COLUMNS: Columns = {
    "case_id": CASE_ID_IN_CHINESE,
    "trial": (),
    "trace_id": (),
    "user_id": (),
    "session_id": (),
    "model": (),
    "input": INPUT_NAMES,
    "intent": (),
    "final_answer": ("output", "answer", "回答", "答案", "回复"),
    "tool_calls": (),
    "messages": (),
    "calls_recorded": (),
    "retrieved": (),
    "scores": (),
    "model_calls": (),
    "token_usage": (),
    "latency_ms": (),
    "started_at": ("start_time",),
    "error": ("errors",),
    "test_error": (),
    "simulated_user": (),
    "metadata": (),
}

_NAMES = Names(COLUMNS)
# A row may carry its case, and what that holds is not what the agent did.
_READ_ELSEWHERE = Names({**CASE_COLUMNS, "history": (*CASE_COLUMNS["history"], "chat_history")})
# An app may keep something else under these names, which is then metadata.
_TAKEN_IF_READ = {"session_id", "retrieved", "scores", "simulated_user"}
_ALWAYS_READ = COLUMNS.keys() - _TAKEN_IF_READ
_OUTCOMES = ("final_answer", "messages", "tool_calls", "error")

Spelling = tuple[cells.DateOrder | None, cells.DecimalMark | None]


@dataclass(frozen=True, slots=True)
class PlacedTrace:
    file: str
    line: int
    record: TraceRecord
    names_no_case: bool = False  # it came from another tool, and EvalHub chose its case_id


def read_traces(uploads: Sequence[Upload], zone: tzinfo) -> Iterator[PlacedTrace]:
    places: dict[tuple[str, int], tuple[str, int]] = {}
    for upload in uploads:
        parse = partial(_trace_of_case, zone=zone, spelling=cache(partial(_spelling, upload)))
        for row in converted_traces(read_table(upload, COLUMNS), upload, _NAMES):
            names_no_case = row.values.pop(NAMES_NO_CASE, False)
            record = row.parse(parse)
            if first := places.get((record.case_id, record.trial)):
                raise UserError(
                    "trace.repeated", case_id=record.case_id, trial=record.trial, file=first[0], line=first[1]
                ).at(row.file, row.line)
            places[record.case_id, record.trial] = row.file, row.line
            yield PlacedTrace(row.file, row.line, record, names_no_case)


def parse_trace(values: Mapping[str, Any], zone: tzinfo, *, is_json: bool = False) -> TraceRecord:
    return _trace(as_row(values, _NAMES, is_json=is_json), zone)


def has_outcome(values: Mapping[str, Any]) -> bool:
    """Whether it has any of the fields of which a trace needs one."""
    return any(_NAMES.column(name) in _OUTCOMES for name in values)


def trace_row(record: TraceRecord) -> dict[str, Any]:
    """The fields that are set, as JSON values."""
    row = record.model_dump(mode="json", exclude_defaults=True, exclude={"transcript", "calls_recorded"})
    row |= {"trial": record.trial, "final_answer": record.final_answer}
    if record.calls_recorded:
        row["tool_calls"] = [_call_row(call) for call in record.calls]
    if _is_conversation(record.transcript):
        row["messages"] = write_messages(record.transcript)
        if not (record.calls_recorded or record.unread):  # or the messages would say that there were no other calls
            row["calls_recorded"] = False
    return {column: row[column] for column in COLUMNS if column in row}


def _call_row(call: ToolCall) -> dict[str, Any]:
    unknown = {name for name in ("timestamp", "ended_at") if getattr(call, name) is None}
    return call.model_dump(mode="json", exclude={"kind", "step", *unknown})


def _is_conversation(entries: list[Entry]) -> bool:
    """Whether it holds more than some calls and then an answer."""
    return any(
        isinstance(entry, Turn) and (entry.role != "assistant" or place < len(entries))
        for place, entry in enumerate(entries, 1)
    )


def _spelling(upload: Upload) -> Spelling:
    """A second reading, needed only for a file with values such as 03/04/2026 or 1.800."""
    pairs = [(row.values.get("started_at"), row.values.get("latency_ms")) for row in read_table(upload, COLUMNS)]
    return cells.date_order(start for start, _ in pairs), cells.decimal_mark(latency for _, latency in pairs)


def _trace_of_case(values: dict[str, Any], zone: tzinfo, spelling: Callable[[], Spelling]) -> TraceRecord:
    require(values, "case_id")
    if cells.needs_order(values.get("started_at")) or cells.needs_mark(values.get("latency_ms")):
        return _trace(values, zone, *spelling())
    return _trace(values, zone)


def _trace(
    values: dict[str, Any], zone: tzinfo, order: cells.DateOrder | None = None, mark: cells.DecimalMark | None = None
) -> TraceRecord:
    if values.keys().isdisjoint(_OUTCOMES):
        raise UserError("trace.no_outcome", found=columns_found(values))
    values = dict(with_replies_read(values))
    get = values.get
    model_calls = [_model_call(call, zone) for call in cells.items(get("model_calls"), "model_calls") or []]
    session_id, retrieved, scores = _take_session_id(values), take_passages(values), take_scores(values)
    simulation = _take_simulation(values)
    lacks_calls = cells.yes_no(get("calls_recorded"), "calls_recorded") is False
    transcript = take_transcript(values, model_calls, zone, _is_read)
    models = [call.model for call in model_calls if call.model]
    return TraceRecord(
        case_id=cells.identifier(get("case_id"), "case_id"),
        trial=cells.count(get("trial"), "trial", least=1) or 1,
        trace_id=cells.optional_id(get("trace_id"), "trace_id"),
        user_id=cells.optional_id(get("user_id"), "user_id"),
        session_id=session_id,
        model=cells.label(get("model"), "model") or (models[-1] if models else ""),
        input=cells.text(get("input")),
        intent=cells.label(get("intent"), "intent"),
        transcript=transcript.entries,
        calls_recorded=transcript.calls_recorded and not lacks_calls,
        retrieved=retrieved,
        scores=scores,
        model_calls=model_calls,
        token_usage=_token_usage(values, model_calls),
        latency_ms=_duration(get("latency_ms"), "latency_ms", mark),
        started_at=cells.time(get("started_at"), "started_at", zone, order),
        error=_error(get("error")),
        test_error=cells.text(get("test_error")),
        simulated_user=simulation,
        metadata=metadata(values, _ALWAYS_READ),
    )


def _take_simulation(values: dict[str, Any]) -> Simulation | None:
    if values.get("simulated_user") is not None:
        with suppress(ValidationError):
            simulation = Simulation.model_validate(decode_if_json(values["simulated_user"]))
            del values["simulated_user"]
            return simulation
    return None


def _take_session_id(values: dict[str, Any]) -> str:
    with suppress(UserError):
        session_id = cells.optional_id(values.get("session_id"), "session_id")
        values.pop("session_id", None)
        return session_id
    return ""


@lru_cache(maxsize=1024)  # the rows of a file mostly share their keys
def _is_read(name: str) -> bool:
    return name in _ALWAYS_READ or _READ_ELSEWHERE.column(name) not in (None, "input")


def _model_call(value: Any, zone: tzinfo) -> ModelCall:
    fields = cells.mapping(value, "model_calls") or {}
    return ModelCall(
        model=cells.label(fields.get("model"), "model_calls"),
        usage=read_usage(fields.get("usage"), "model_calls"),
        response=fields.get("response"),
        error=_error(fields.get("error")),
        latency_ms=_duration(fields.get("latency_ms"), "model_calls"),
        timestamp=cells.time(fields.get("timestamp"), "model_calls", zone),
    )


def _token_usage(values: dict[str, Any], model_calls: list[ModelCall]) -> Usage:
    stated = values.get("token_usage")
    if stated is None and isinstance(values.get("usage"), dict):  # as in a vendor's reply
        stated = values["usage"]
    if stated is not None and (usage := read_usage(stated, "token_usage")) != Usage():
        return usage
    return total_usage([call.usage for call in model_calls])


def _duration(value: Any, column: str, mark: cells.DecimalMark | None = None) -> float | None:
    milliseconds = cells.number(value, column, mark)
    if milliseconds is not None and milliseconds < 0:
        raise UserError("cell.negative", column=column, value=cells.excerpt(value))
    return milliseconds


def _error(value: Any) -> str | None:
    """An empty list, false or null is no error, also when a cell spells it."""
    if spells_no_error(value):
        return None
    errors = decode_if_json(value) or []
    if isinstance(errors, list) and not any(isinstance(error, list) for error in errors):
        return "\n".join(cells.text(error) for error in errors if error) or None
    return cells.text(value)
