"""The two things that a trace records: a tool's run, and an exchange with a model."""

import json
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any

from evalhub.sdk.errors import describe
from evalhub.sdk.replies import Json, ModelReply, has_calls, keep_reply, requested_calls
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.streams import assemble

UNFINISHED = "The call had not finished when the task ended."
UNREADABLE = "The model’s reply could not be read."


def now() -> str:
    return datetime.now(timezone.utc).isoformat()


@dataclass(kw_only=True)
class Step:
    timestamp: str = field(default_factory=now)
    thread: threading.Thread | None = None  # set when only its thread ties the step to the trace

    @property
    def is_doubtful(self) -> bool:
        """A thread that outlives the task that started it may be a worker for other tasks too."""
        return self.thread is not None and self.thread.is_alive() and self.thread is not threading.current_thread()


@dataclass
class ToolRun(Step):
    name: str
    arguments: Json
    outcome: Json | None = None

    def finish(self, **outcome: Any) -> None:
        self.outcome = {name: snapshot(value) for name, value in outcome.items()} | {"ended_at": now()}

    def row(self) -> Json:
        outcome = self.outcome or {"error": UNFINISHED}
        return {"name": self.name, "arguments": self.arguments, **outcome, "timestamp": self.timestamp}


@dataclass
class Exchange(Step):
    """One request to a model. It collects the reply's bytes as the agent reads them."""

    model: str
    status: int = 0
    streamed: bool = False
    offers_tools: bool = False
    is_automatic: bool = False  # the agent did not ask to be recorded
    chunks: list[bytes] = field(default_factory=list)
    results: dict[str, Json] = field(default_factory=dict)  # of the tool calls that the reply asks for
    started: float = field(default_factory=time.monotonic)
    last_heard: float | None = None
    final: ModelReply | None = None

    def answered(self, status: int, content_type: str) -> None:
        self.status = status
        self.streamed &= "json" not in content_type

    def hear(self, chunk: bytes) -> None:
        if self.final is None:
            self.chunks.append(chunk)
            self.last_heard = time.monotonic()

    def finish(self, error: BaseException | None = None) -> None:
        if self.final is not None:
            return
        self.final = self.reply
        self.chunks = []
        if error is not None:
            self.final = replace(self.final, error=describe(error))
            self.last_heard = time.monotonic()

    @property
    def reply(self) -> ModelReply:
        body = b"".join(self.chunks)  # first, because another thread may finish the exchange meanwhile
        if self.final is not None:
            return self.final
        if not self.status:
            return ModelReply(error=UNFINISHED)
        try:
            reply = keep_reply(assemble(body) if self.streamed else json.loads(body))
        except (json.JSONDecodeError, UnicodeDecodeError):  # the app could not read it either
            reply = ModelReply(error=UNREADABLE)
        except Exception:
            reply = ModelReply(error=UNREADABLE, is_unreadable=True)
        if self.status >= 300:
            error = f"The endpoint answered with status {self.status}. {reply.error or ''}".strip()
            usage = {"input": 0, "output": 0} if self.status < 500 else None  # a refused request used no tokens
            return ModelReply(usage=usage, error=error, is_unreadable=self.status < 400)  # a redirect leads past us
        return reply

    @property
    def shows_tool_use(self) -> bool:
        """An agent whose model has no tools may call functions by itself, where nothing records them."""
        return (self.offers_tools and not self.reply.error) or has_calls(self.reply.response)

    def requests(self) -> list[Json]:
        """After an error the app has no calls to run."""
        reply = self.reply
        calls = [] if reply.error else requested_calls(reply.response)
        return [call | self.results.get(call["id"], {}) | {"timestamp": self.timestamp} for call in calls]

    def row(self) -> Json:
        reply = self.reply
        return {
            "model": snapshot(reply.model or self.model),
            "usage": reply.usage,
            "error": snapshot(reply.error),
            "latency_ms": round(((self.last_heard or time.monotonic()) - self.started) * 1000, 1),
            "timestamp": self.timestamp,
            "response": reply.response,
        } | ({"unreadable": True} if reply.is_unreadable else {})


def tool_call_rows(steps: list[Step]) -> list[Json]:
    """A call that only a reply shows names that reply, as `model_call`. The server reads those calls again."""
    calls = CallList()
    replies = 0
    for step in steps:
        if isinstance(step, ToolRun):
            calls.add_run(step.row())
        elif isinstance(step, Exchange):
            batch = calls.next_batch
            for request in step.requests():
                calls.add_request(request | {"batch": batch, "model_call": replies})
            replies += 1
    return calls.rows


def model_call_rows(steps: list[Step]) -> list[Json]:
    """`runs_before` places each among the decorated tools' runs, which a clock is too coarse to do."""
    rows, runs = [], 0
    for step in steps:
        if isinstance(step, Exchange):
            rows.append(step.row() | {"runs_before": runs})
        else:
            runs += 1
    return rows


class CallList:
    """Every run of a tool, and each call that a model requested and that matches no such run."""

    def __init__(self) -> None:
        self._calls: list[Json | None] = []
        self._waiting: dict[int, Json] = {}  # requests, by their place among the calls

    @property
    def rows(self) -> list[Json]:
        return [call for call in self._calls if call]

    @property
    def next_batch(self) -> int:
        return len(self._calls) + 1

    def add_request(self, row: Json, *, is_waiting: bool = True) -> None:
        if is_waiting:
            self._waiting[len(self._calls)] = row
        self._calls.append(row)

    def add_run(self, run: Json) -> None:
        """It replaces the request that has the same name and, if possible, the same arguments."""

        def was_passed_on(place: int) -> bool:
            asked, passed = self._waiting[place].get("arguments"), run.get("arguments")
            return isinstance(asked, dict) and isinstance(passed, dict) and asked.items() <= passed.items()

        name = letters(str(run.get("name")))
        places = [place for place, row in reversed(self._waiting.items()) if letters(row["name"]) == name]
        if (place := max(places, key=was_passed_on, default=None)) is not None:
            self._calls[place] = None
            run = run | {"batch": self._waiting.pop(place)["batch"]}
        self._calls.append(run)


def letters(name: str) -> str:
    """`check_owner` is the function behind the model's `checkOwner`."""
    return "".join(filter(str.isalnum, name.casefold()))
