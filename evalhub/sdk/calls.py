"""One call of an agent under test. The request and the outcome are JSON data, so they can pass between processes.

A request has `case_id`, `trial`, `query`, `context`, `history`, `timeout` and `max_tool_calls`.
An outcome has `recorded` (the trace so far), `timed_out`, and either `reply` or `error`.
"""

import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from typing import Any

from evalhub.core.messages import UserError, message
from evalhub.sdk import scope
from evalhub.sdk.errors import describe_crash, log_exceptions
from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.trace import Trace

TICK_SECONDS = 0.05
MAX_REPLY_MB = 5
MAX_REPLY_BYTES = MAX_REPLY_MB * 1_000_000
MAX_ERROR_CHARACTERS = 2000


class BadReply(UserError):
    """Fails one result. Any other UserError stops the command."""


def call_agent(
    function: Callable[[Json, Trace], Any], request: Json, is_paused: Callable[[Trace], bool] = lambda trace: False
) -> Json:
    """Call the function in a new thread, and wait until it ends or times out. Paused time is not counted."""
    trace = Trace(request["query"], case_id=request["case_id"], trial=request["trial"], instrumented=False)
    trace.max_tool_calls = request["max_tool_calls"]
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
            trace.stop(message("agent.timeout", seconds=f"{request['timeout']:g}"))
    trace.closed = True
    return _outcome(trace, result) | {"timed_out": seconds_left < 0}


def _outcome(trace: Trace, result: futures.Future) -> Json:
    try:
        if trace.stopped:
            raise BadReply(trace.stopped.code, **trace.stopped.params)
        reply = result.result()
        recorded = trace.row()
        if reply is trace or (reply is None and recorded.keys() & {"final_answer", "error"}):
            reply = {"final_answer": recorded.get("final_answer", "")}
        return {"recorded": recorded, "reply": trace.redacted(_as_json(reply))}
    except BaseException as error:
        cause = str(error.message).strip() if isinstance(error, BadReply) else describe_crash(error)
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
        raise BadReply("agent.wrong_type", type=type(reply).__name__)
    try:
        text = json.dumps(dict(reply), ensure_ascii=False, default=snapshot)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadReply("agent.malformed", cause=str(error)) from None
    if len(text.encode(errors="replace")) > MAX_REPLY_BYTES:
        raise BadReply("agent.too_large", limit=MAX_REPLY_MB)
    return dict(json.loads(text, parse_constant=str))
