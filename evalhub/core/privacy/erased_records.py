"""Records with their text erased. Each function lists the fields to keep, so a new field is erased by default."""

from typing import Any, TypeVar

from evalhub.core.messages import Message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.scores import Score
from evalhub.core.records.trace import ModelCall, TraceRecord
from evalhub.core.values import Value

AnyScore = TypeVar("AnyScore", bound=Score)

ERASED = "[erased]"  # not "", which would read as an agent that said nothing

_TRACE_KEEPS = {"case_id", "trial", "trace_id", "model", "calls_recorded", "token_usage", "latency_ms", "started_at"}
_CASE_KEEPS = {"case_id", "category", "risk_level", "min_score"}
# Parameters that hold a figure or a name from the settings, and never quote a conversation.
_MESSAGE_KEEPS = {
    *(
        "step",
        "tool",
        "tools",
        "check",
        "after",
        "times",
        "figure",
        "figures",
        "limit",
        "dimension",
        "dimensions",
        "floor",
    ),
    *("score", "min_score", "seconds", "status", "model", "variable", "file", "line", "suite", "run", "n"),
}


def erase_text(text: Any) -> Any:
    return ERASED if text else text


def erase_trace(trace: TraceRecord) -> TraceRecord:
    """Who spoke when, and which tools were called, stay: gates count calls, and ratings point at steps."""
    return TraceRecord(
        **kept_fields(trace, _TRACE_KEEPS),
        input=ERASED,
        error=erase_text(trace.error),
        test_error=erase_text(trace.test_error),
        simulated_user=trace.simulated_user,
        transcript=[_erase_entry(entry) for entry in trace.transcript],
        scores=erase_scores(trace.scores),
        model_calls=[_erase_model_call(call) for call in trace.model_calls],
    )


def erase_scores(scores: dict[str, AnyScore]) -> dict[str, AnyScore]:
    return {
        name: score.model_copy(update={field: ERASED for field, text in score if text and field != "value"})
        for name, score in scores.items()
    }


def erase_case(case: CaseRecord) -> CaseRecord:
    return CaseRecord(**kept_fields(case, _CASE_KEEPS), input=ERASED)


def erase_message(message: Message) -> Message:
    params = {name: value if name in _MESSAGE_KEEPS else _erase_param(value) for name, value in message.params.items()}
    return Message(code=message.code, params=params)


def kept_fields(record: Value, names: set[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names & record.model_fields_set}


def _erase_entry(entry: Entry) -> Entry:
    if isinstance(entry, Turn):
        return Turn(role=entry.role, text=erase_text(entry.text), step=entry.step)
    return ToolCall(
        name=entry.name,
        arguments=ERASED,
        result=None if entry.result is None else ERASED,
        error=erase_text(entry.error),
        timestamp=entry.timestamp,
        ended_at=entry.ended_at,
        step=entry.step,
    )


def _erase_model_call(call: ModelCall) -> ModelCall:
    return ModelCall(
        model=call.model,
        usage=call.usage,
        error=erase_text(call.error),
        latency_ms=call.latency_ms,
        timestamp=call.timestamp,
    )


def _erase_param(value: Any) -> Any:
    if isinstance(value, Message | dict):  # a nested message comes back from storage as a dict
        return erase_message(Message.model_validate(value))
    return ERASED
