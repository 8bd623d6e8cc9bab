"""The two things that a trace records: a tool's run, and an exchange with a model."""

import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from evalhub.core.adapters.events import Call
from evalhub.core.messages import message
from evalhub.core.records.entries import unread_note
from evalhub.core.records.trace import Usage
from evalhub.sdk.errors import describe
from evalhub.sdk.replies import Json, ModelReply, read_model_reply
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.streams import assemble


def now() -> str:
    return datetime.now(UTC).isoformat()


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
        outcome = self.outcome or {"error": str(message("sdk.unfinished"))}
        return {"name": self.name, "arguments": self.arguments, **outcome, "timestamp": self.timestamp}


@dataclass
class Exchange(Step):
    """One request to a model. It collects the reply's bytes as the agent reads them."""

    model: str
    status: int = 0
    streamed: bool = False
    chunks: list[bytes] = field(default_factory=list)
    results: dict[str, Json] = field(default_factory=dict)  # of the tool calls that the reply asks for
    started: float = field(default_factory=time.monotonic)
    last_heard: float | None = None
    final: ModelReply | None = None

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
        if self.final is not None:
            return self.final
        if not self.status:
            return ModelReply(error=str(message("sdk.unfinished")))
        body = b"".join(self.chunks)
        try:
            reply = read_model_reply(assemble(body) if self.streamed else json.loads(body))
        except (json.JSONDecodeError, UnicodeDecodeError):  # the app could not read it either
            reply = ModelReply(error=str(message("sdk.unreadable_reply")))
        except Exception:  # the app may have found a call in it
            reply = ModelReply(error=str(message("sdk.unreadable_reply")), unread=[unread_note("response")])
        if self.status >= 300:
            error = str(message("sdk.status", status=self.status, detail=reply.error or "")).strip()
            tokens = 0 if self.status < 500 else None  # a refused request used none; a failed one may have
            return ModelReply(usage=Usage(input=tokens, output=tokens), error=error)
        return reply

    def call_rows(self) -> Iterator[tuple[Call, Json]]:
        """After an error the app has no calls to run, but the provider may have run its own."""
        reply = self.reply
        for event in reply.calls:
            if event.finished or not reply.error:
                call = event.call
                row = {"name": call.name, "arguments": call.arguments, "result": call.result, "error": call.error}
                row = {name: value for name, value in row.items() if value is not None} | self.results.get(event.id, {})
                yield event, snapshot(row) | {"timestamp": self.timestamp}

    def row(self) -> Any:
        reply = self.reply
        asked = [{"id": one.id, "name": one.call.name, "arguments": one.call.arguments} for one in reply.calls]
        response = {"text": reply.text, "tool_calls": asked}
        return snapshot(
            {
                "model": reply.model or self.model,
                "usage": reply.usage,
                "error": reply.error,
                "latency_ms": round(((self.last_heard or time.monotonic()) - self.started) * 1000, 1),
                "timestamp": self.timestamp,
                "response": response if reply.text or reply.calls else None,
            }
        )


def tool_call_rows(steps: list[Step]) -> list[Json]:
    """Every decorated tool's run, and each call that a model requested and that matches no such run."""
    calls: list[Json | None] = []
    asked: dict[int, Json] = {}

    def replace_request(row: Json) -> None:
        if (place := _request_for(row, asked)) is not None:
            calls[place] = None
            row["batch"] = asked.pop(place)["batch"]

    for step in steps:
        if isinstance(step, ToolRun):
            replace_request(row := step.row())
            calls.append(row)
        elif isinstance(step, Exchange):
            batches: dict[int, int] = {}  # from the reply's numbers to the trace's
            for event, row in step.call_rows():
                # Number single calls too. Otherwise the parser would group them with the rest of the reply.
                number = len(calls) + 1
                row["batch"] = batches.setdefault(event.call.batch, number) if event.call.batch else number
                if event.resumes:
                    replace_request(row)
                if not event.finished:
                    asked[len(calls)] = row
                calls.append(row)
    return [call for call in calls if call]


def _request_for(run: Json, asked: dict[int, Json]) -> int | None:
    """The model's request that matches this run: it has the same name and, if possible, the same arguments."""

    def was_passed_on(place: int) -> bool:
        arguments, passed = asked[place]["arguments"], run["arguments"]
        return isinstance(arguments, dict) and isinstance(passed, dict) and arguments.items() <= passed.items()

    places = [place for place in reversed(asked) if _letters(asked[place]["name"]) == _letters(run["name"])]
    return max(places, key=was_passed_on, default=None)


def _letters(name: str) -> str:
    """`check_owner` is the function behind the model's `checkOwner`."""
    return "".join(filter(str.isalnum, name.casefold()))
