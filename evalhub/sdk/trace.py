"""A trace while it is being recorded."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from evalhub.sdk.errors import warn
from evalhub.sdk.replay import Replay
from evalhub.sdk.replies import Json, last_words
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.steps import Exchange, Step, model_call_rows, now, tool_call_rows

SHORTEST_KEY = 8  # anything shorter is a local endpoint's placeholder, and may be an ordinary word
SHARED_THREAD = (
    "A thread that lives longer than its task made calls, so the trace is marked incomplete. "
    "Use carry() to pass work to the thread."
)


class Stopped(BaseException):
    """Raised inside an agent that has timed out or made too many calls. `except Exception` does not catch it."""


@dataclass(eq=False)
class Trace:
    """Set `answer`, and `intent` or `error` if the agent has them."""

    input: str = ""
    answer: str | None = None
    intent: str = ""
    error: str | None = None
    case_id: str = ""
    trial: int | None = None
    user_id: str = ""
    model: str = ""
    trace_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    metadata: Json = field(default_factory=dict)
    session_id: str = ""
    retrieved: list[Any] | None = None  # None until the agent has searched
    scores: Json = field(default_factory=dict)

    max_tool_calls: int | None = None  # set only by the runner
    replay: Replay | None = field(default=None, repr=False)
    instrumented: bool = True
    stopped: str | None = None
    incomplete_reason: str | None = None  # why calls may be missing from it
    closed: bool = False
    steps: list[Step] = field(default_factory=list, repr=False)
    spans: list[Json] = field(default_factory=list, repr=False)  # only under the runner
    keys: set[str] = field(default_factory=set, repr=False)
    started_at: str = field(default_factory=now)
    started: float = field(default_factory=time.monotonic, repr=False)

    @property
    def is_test(self) -> bool:
        return self.max_tool_calls is not None

    def add(self, step: Step) -> None:
        if self.stopped:
            raise Stopped(str(self.stopped))
        if self.closed:
            return
        self.instrumented |= not (isinstance(step, Exchange) and step.is_automatic)
        self.steps.append(step)
        if self.max_tool_calls is not None and len(tool_call_rows(self.steps[:])) > self.max_tool_calls:
            self.stop(f"The agent went past the limit of {self.max_tool_calls} tool calls (max_tool_calls).")
            raise Stopped(str(self.stopped))

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason

    def hide(self, key: str) -> None:
        """Redact this key from the trace. Endpoints quote a wrong key in their errors, and agents repeat the errors."""
        if len(key) >= SHORTEST_KEY:
            self.keys.add(key)

    def row(self) -> Json:
        """The trace so far, as a line of a trace file."""
        recorded = self.steps[:]
        steps = [step for step in recorded if not step.is_doubtful]
        exchanges = [step for step in steps if isinstance(step, Exchange)]
        fields = {
            "case_id": self.case_id,
            "trial": self.trial,
            "trace_id": self.trace_id,
            "user_id": self.user_id,
            "session_id": self.session_id,
            "model": self.model,
            "input": self.input,
            "intent": self.intent,
            "final_answer": _last_words(exchanges) if self.answer is None and not self.error else self.answer,
            "error": self.error,
            "started_at": self.started_at,
            "latency_ms": round((time.monotonic() - self.started) * 1000, 1),
            "retrieved": self.retrieved,
            "scores": self.scores,
            "metadata": self.metadata,
        }
        row = {name: snapshot(value) for name, value in fields.items() if value not in (None, "", {})}
        if exchanges:
            row["model_calls"] = model_call_rows(steps)
        incomplete_reason = SHARED_THREAD if len(steps) < len(recorded) else self.incomplete_reason
        if incomplete_reason and not (self.error or self.stopped):
            # An incomplete list could pass a rule that the missing call would fail.
            warn(incomplete_reason)
            row["metadata"] = row.get("metadata", {}) | {"partial_tool_calls": tool_call_rows(steps)}
        elif self.instrumented or any(exchange.shows_tool_use for exchange in exchanges):
            row["tool_calls"] = tool_call_rows(steps)
        return dict(self.redacted(row))

    def redacted(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {name: self.redacted(value) for name, value in data.items()}
        if isinstance(data, list):
            return [self.redacted(item) for item in data]
        if isinstance(data, str):
            for key in tuple(self.keys):
                data = data.replace(key, "[key]")
        return data


def _last_words(exchanges: list[Exchange]) -> str | None:
    reply = exchanges[-1].reply if exchanges else None
    return last_words(reply.response) if reply and not reply.error else None
