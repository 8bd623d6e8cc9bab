"""Which tool calls failed."""

from collections.abc import Sequence

from evalhub.core.config.tools import Tools
from evalhub.core.json_text import as_text
from evalhub.core.patterns import found, new_deadline
from evalhub.core.records.entries import Entry, ToolCall
from evalhub.core.records.trace import TraceRecord

UNDECIDED = "error_pattern timed out"


def mark_errors(trace: TraceRecord, tools: Tools, undecided_step: int | None = None) -> TraceRecord:
    """Set ``error`` on every call whose reply matches the project's ``error_pattern``.

    ``undecided_step`` is where the pattern ran out of time when the trace was scored. It is not tried there again.
    """
    return trace.model_copy(update={"transcript": with_errors(trace.transcript, tools, undecided_step)})


def with_errors(entries: Sequence[Entry], tools: Tools, undecided_step: int | None = None) -> list[Entry]:
    if not tools.error_pattern:
        return list(entries)
    marked, deadline = list(entries), new_deadline(len(entries))
    for index, call in enumerate(entries):
        if not isinstance(call, ToolCall) or call.error or call.result is None:
            continue
        reply = as_text(call.result)
        try:
            if found(tools.error_pattern, reply, 0 if undecided_step and call.step == undecided_step else deadline):
                marked[index] = call.model_copy(update={"error": reply or tools.error_pattern})
        except TimeoutError:
            marked[index] = call.model_copy(update={"error": UNDECIDED})
            break  # this fails the trace, so waiting on the other replies would gain nothing
    return marked


def has_unrecovered_error(trace: TraceRecord) -> bool:
    """Whether some tool failed and never succeeded later."""
    last_errors = {call.name: call.error for call in trace.calls}
    return any(last_errors.values())
