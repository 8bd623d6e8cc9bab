"""What is left of a record once its words are gone. Each names what it keeps, so that a new field is dropped."""

from typing import Any

from evalhub.formats.feedback.record import FeedbackRecord
from evalhub.formats.messages import Message
from evalhub.formats.records import CaseRecord, Entry, ModelCall, ToolCall, TraceRecord, Turn

BLANK = "[erased]"  # not "", which would read as an agent that said nothing

_TRACE_KEEPS = {"case_id", "trial", "trace_id", "model", "calls_recorded", "token_usage", "latency_ms", "started_at"}
_CASE_KEEPS = {"case_id", "category", "risk_level", "min_score"}
_FEEDBACK_KEEPS = {
    *("id", "trace_id", "case_id", "timestamp", "updated_at", "actions"),
    *("retry_count", "dwell_time", "task_completion", "rating", "rating_scale", "max_bad_rating"),
}
# Parameters that hold a figure or a name from the settings, and never quote a conversation.
_MESSAGE_KEEPS = {
    *("step", "tool", "tools", "check", "after", "times", "figure", "figures", "limit", "dimension", "floor"),
    *("score", "min_score", "seconds", "status", "model", "variable", "file", "line", "suite", "run", "n"),
}


def blank_text(text: Any) -> Any:
    return BLANK if text else text


def blank_trace(trace: TraceRecord) -> TraceRecord:
    """Who spoke when, and which tools were called, stay: gates count calls, and ratings point at steps."""
    return TraceRecord(
        **_kept(trace, _TRACE_KEEPS),
        input=BLANK,
        error=blank_text(trace.error),
        transcript=[_blank_entry(entry) for entry in trace.transcript],
        model_calls=[_blank_model_call(call) for call in trace.model_calls],
    )


def blank_case(case: CaseRecord) -> CaseRecord:
    return CaseRecord(**_kept(case, _CASE_KEEPS), input=BLANK)


def blank_feedback(feedback: FeedbackRecord) -> FeedbackRecord:
    """It has no question, so that it can never become a draft."""
    return FeedbackRecord(**_kept(feedback, _FEEDBACK_KEEPS), comment=BLANK)


def blank_message(message: Message) -> Message:
    params = {name: value if name in _MESSAGE_KEEPS else _blank_param(value) for name, value in message.params.items()}
    return Message(code=message.code, params=params)


def _kept(record: TraceRecord | CaseRecord | FeedbackRecord, names: set[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names & record.model_fields_set}


def _blank_entry(entry: Entry) -> Entry:
    if isinstance(entry, Turn):
        return Turn(role=entry.role, text=blank_text(entry.text), step=entry.step)
    return ToolCall(
        name=entry.name,
        arguments=BLANK,
        result=None if entry.result is None else BLANK,
        error=blank_text(entry.error),
        timestamp=entry.timestamp,
        ended_at=entry.ended_at,
        step=entry.step,
    )


def _blank_model_call(call: ModelCall) -> ModelCall:
    return ModelCall(
        model=call.model,
        usage=call.usage,
        error=blank_text(call.error),
        latency_ms=call.latency_ms,
        timestamp=call.timestamp,
    )


def _blank_param(value: Any) -> Any:
    if isinstance(value, Message | dict):  # a nested message comes back from storage as a dict
        return blank_message(Message.model_validate(value))
    return BLANK
