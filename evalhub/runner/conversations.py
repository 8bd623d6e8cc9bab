"""A conversation between an agent and a simulated user, recorded as one trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Protocol

from evalhub.core.adapters import as_transcript
from evalhub.core.json_text import as_text
from evalhub.core.messages import Message, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.trace import Simulation, TraceRecord, Usage
from evalhub.core.records.trace_rows import parse_trace, trace_row
from evalhub.core.records.turns import is_from
from evalhub.core.records.usage import total_usage
from evalhub.sdk.replies import Json

STOP = "###STOP###"


@dataclass(frozen=True)
class UserReply:
    text: str = ""
    calls: Sequence[Usage] = ()  # those that were billed
    error: Message | None = None


class User(Protocol):
    model: str

    @property
    def exhausted(self) -> Message | None:
        """Why it may not spend any more."""

    def reply(self, scenario: str, conversation: Sequence[Entry]) -> UserReply: ...


class Conversation:
    """`ask` calls the agent with a message and its history, and returns that turn's row."""

    def __init__(self, case: CaseRecord, trial: int, ask: Callable[[str, list[Entry]], Json], user: User) -> None:
        self.case, self.trial, self.ask, self.user = case, trial, ask, user
        self.turns: list[TraceRecord] = []
        self.transcript: list[Entry] = []
        self.user_calls: list[Usage] = []

    def play(self, max_turns: int) -> Json:
        while len(self.turns) < max_turns:
            if cap := self.user.exhausted:
                return self._row("cap_reached", cap)
            reply = self._next_message()
            self.user_calls += reply.calls
            if reply.error or (STOP in reply.text and not self.turns):
                return self._row(
                    "user_failed", message("user.failed", cause=reply.error or message("user.said_nothing"))
                )
            if STOP in reply.text:
                return self._row("stopped")
            self._add_turn(reply.text)
            if self.turns[-1].error:
                return self._row("agent_failed")
        return self._row("max_turns")

    def _next_message(self) -> UserReply:
        if self.case.input and not self.turns:
            return UserReply(self.case.input)
        return self.user.reply(self.case.user_scenario, [*self.case.history, *self.transcript])

    def _add_turn(self, query: str) -> None:
        said = [_as_history(entry) for entry in self.transcript if not is_from("system", entry)]
        turn = parse_trace(self.ask(query, [*self.case.history, *said]), UTC)
        batches = max((entry.batch or 0 for entry in self.transcript if isinstance(entry, ToolCall)), default=0)
        new = [
            _after_batches(batches, e) for e in turn.transcript if not (is_from("system", e) and e in self.transcript)
        ]
        notes = [entry for entry in new if is_from("system", entry)]
        self.transcript += [*notes, Turn(role="user", text=query), *(e for e in new if not is_from("system", e))]
        self.turns.append(turn)

    def _row(self, ending: str, failure: Message | None = None) -> Json:
        simulation = {"model": self.user.model, "calls": self.user_calls, "ending": ending}
        own = {
            "case_id": self.case.case_id,
            "trial": self.trial,
            "transcript": as_transcript(self.transcript),
            "simulated_user": Simulation.model_validate(simulation),
            "test_error": str(failure or ""),
        }
        return trace_row(_summed(self.turns).model_copy(update=own))


def _as_history(entry: Entry) -> Entry:
    """With nothing that a model's endpoint would refuse, since many agents pass their history straight on."""
    if isinstance(entry, Turn):
        return entry
    result = entry.error or "" if entry.result is None else as_text(entry.result)
    return ToolCall(name=entry.name, arguments=entry.arguments, result=result)


def _after_batches(count: int, entry: Entry) -> Entry:
    """Each turn numbers its batches from 1, and calls of two turns were never asked for together."""
    if isinstance(entry, ToolCall) and entry.batch:
        return entry.model_copy(update={"batch": entry.batch + count})
    return entry


def _summed(turns: Sequence[TraceRecord]) -> TraceRecord:
    """The time and tokens are the agent's alone. A named score is the last that the agent gave."""
    if not turns:
        return TraceRecord()
    latencies = [turn.latency_ms for turn in turns if turn.latency_ms is not None]
    searches = [turn.retrieved for turn in turns if turn.retrieved is not None]
    labels = ("trace_id", "user_id", "session_id", "model", "intent", "started_at")
    return TraceRecord(
        **{name: value for turn in reversed(turns) for name in labels if (value := getattr(turn, name))},
        calls_recorded=all(turn.calls_recorded for turn in turns),
        retrieved=[passage for passages in searches for passage in passages] if searches else None,
        scores={name: score for turn in turns for name, score in turn.scores.items()},
        model_calls=[call for turn in turns for call in turn.model_calls],
        token_usage=total_usage([turn.token_usage for turn in turns]),
        latency_ms=round(sum(latencies), 1) if len(latencies) == len(turns) else None,
        error=turns[-1].error,
        metadata={name: value for turn in turns for name, value in turn.metadata.items()},
    )


def was_capped(row: Json) -> bool:
    return bool(row.get("simulated_user", {}).get("ending") == "cap_reached")
