"""What keeps any trace from passing, whatever the rules: parts that were not read, and calls left as text."""

import re

from evalhub.core.adapters.hidden_calls import calls_written_in
from evalhub.core.adapters.reasoning import outside_code
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.entries import ToolCall, Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.checks import Check

CALL_AS_TEXT = "call_as_text"
# Open WebUI notes each tool that it ran in the text of the answer.
_SHOWN_CALL = re.compile(r'<details type="tool_calls"[^<>]*? name="([^"<>]*)"')


def check_answer_is_no_call(trace: TraceRecord) -> list[Check]:
    """The user was shown the markup, so this is the agent's failure and not a gap in the record."""
    last = next((entry for entry in reversed(trace.transcript) if entry.step), None)
    if not (isinstance(last, Turn) and calls_written_in(last.text)):
        return []
    reason = message("rule.call_as_text", step=last.step)
    return [Check(rule=CALL_AS_TEXT, type=CALL_AS_TEXT, passed=False, reason=reason, step=last.step)]


def unread_parts(trace: TraceRecord) -> list[Message]:
    gaps = [message("trace.unread", names=some_of(names))] if (names := trace.unread) else []
    steps = [entry for entry in trace.transcript if entry.step]
    called = {call.name for call in trace.calls}
    later: list[str] = []  # an app may parse the markup itself, and then records the calls after it
    for entry in reversed(steps):
        if isinstance(entry, ToolCall):
            later.append(entry.name)
        elif not called.issuperset(_SHOWN_CALL.findall(outside_code(entry.text))):
            return [*gaps, message("trace.call_as_text", step=entry.step)]
        elif entry is not steps[-1] and (written := calls_written_in(entry.text)):
            recorded = [name for name in reversed(later) if name in entry.text][:written]
            if len(recorded) < written:
                return [*gaps, message("trace.call_as_text", step=entry.step)]
            for name in recorded:
                later.remove(name)
    return gaps
