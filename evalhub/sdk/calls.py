"""One call of an agent under test. The request and the outcome are JSON data, so they can pass between processes.

A request has `case_id`, `trial`, `query`, `context`, `history`, `timeout` and `max_tool_calls`. It may have
`tool_replies`, with `replayed`: the places of those that are already used, which its outcome then brings up to date.
An outcome has `recorded` (the trace so far), `timed_out`, and either `reply` or `error`. It may have `spans`, as
an OTLP request in JSON.
"""

import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from typing import Any

from evalhub.sdk import replay, scope
from evalhub.sdk.errors import describe_crash, log_exceptions
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.trace import Trace

TICK_SECONDS = 0.05
MAX_REPLY_MB = 5
MAX_REPLY_BYTES = MAX_REPLY_MB * 1_000_000
MAX_ERROR_CHARACTERS = 2000


class BadReply(Exception):
    """Fails one result. Its argument is the result's error."""


def call_agent(
    function: Callable[[Json, Trace], Any], request: Json, is_paused: Callable[[Trace], bool] = lambda trace: False
) -> Json:
    """Call the function in a new thread, and wait until it ends or times out. Paused time is not counted."""
    trace = Trace(request["query"], case_id=request["case_id"], trial=request["trial"], instrumented=False)
    trace.max_tool_calls = request["max_tool_calls"]
    if "tool_replies" in request:
        trace.replay = replay.Replay(request["tool_replies"], request.get("replayed", ()))
        replay.in_progress.add(trace.replay)
    result: futures.Future = futures.Future()

    def run() -> None:
        try:
            with scope.entered(scope.Scope(trace)):
                reply = function(request, trace)
            result.set_result(reply)
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name="evalhub-agent", daemon=True).start()
    seconds_left = request["timeout"]
    while not (result.done() or trace.stopped):
        before = time.monotonic()
        if not futures.wait([result], TICK_SECONDS).done and not is_paused(trace):
            seconds_left -= time.monotonic() - before
        if seconds_left < 0:
            trace.stop(f"The agent timed out after {request['timeout']:g} s.")
    trace.closed = True
    outcome = _outcome(trace, result) | {"timed_out": seconds_left < 0}
    if trace.replay:
        replay.in_progress.discard(trace.replay)
        outcome["replayed"] = sorted(trace.replay.used)
    if trace.spans:
        outcome["spans"] = {"resourceSpans": [{"scopeSpans": [{"spans": trace.redacted(trace.spans[:])}]}]}
    return outcome


def _outcome(trace: Trace, result: futures.Future) -> Json:
    try:
        if trace.stopped:
            raise BadReply(trace.stopped)
        reply = result.result()
        recorded = trace.row()
        if reply is trace or (reply is None and recorded.keys() & {"final_answer", "error"}):
            reply = {"final_answer": recorded.get("final_answer", "")}
        return {"recorded": recorded, "reply": trace.redacted(_as_json(reply))}
    except BaseException as error:
        cause = str(error).strip() if isinstance(error, BadReply) else describe_crash(error)
    trace.error = trace.redacted(cause)[:MAX_ERROR_CHARACTERS]
    outcome = {"recorded": {}, "error": snapshot(trace.error)}
    with log_exceptions():
        outcome["recorded"] = trace.row()
    return outcome


def _as_json(reply: Any) -> Json:
    if isinstance(reply, str):
        reply = {"final_answer": reply}
    elif isinstance(reply, Trace):
        reply = reply.row()
    elif hasattr(reply, "model_dump"):  # a pydantic model
        reply = {"final_answer": reply.model_dump(by_alias=True)}
    elif not isinstance(reply, Mapping):
        raise BadReply(f"The agent returned {type(reply).__name__}, not text or a trace.")
    try:
        text = json.dumps(dict(reply), ensure_ascii=False, default=snapshot)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadReply(f"The agent’s reply is not a valid trace: {error}") from None
    if len(text.encode(errors="replace")) > MAX_REPLY_BYTES:
        raise BadReply(f"The agent’s reply is larger than {MAX_REPLY_MB} MB.")
    return dict(json.loads(text, parse_constant=str))
