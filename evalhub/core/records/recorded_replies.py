"""Reading the model replies that the SDK recorded as their vendors sent them.

The SDK lists only the calls that it can see without the adapters. Here they are read again, with the tools that the
provider ran and the parts that nobody understands.
"""

from typing import Any

from evalhub.core.adapters import conversation, read_events, write_messages
from evalhub.core.adapters.events import Call, Event, Text, Unread
from evalhub.core.messages import UserError
from evalhub.core.records.entries import unread_note
from evalhub.core.records.usage import usage_in
from evalhub.sdk.replies import Json
from evalhub.sdk.steps import CallList


def with_replies_read(row: Json) -> Json:
    """A row in the form of any other trace file. One that did not come from the SDK is returned as it is."""
    replies, listed, messages = row.get("model_calls"), row.get("tool_calls", []), row.get("messages", [])
    if not (replies and _are_objects(replies) and any("runs_before" in reply for reply in replies)):
        return row
    if not (_are_objects(listed) and isinstance(messages, list)):
        return row
    runs = [call for call in listed if "model_call" not in call]
    requests = {f"{call['model_call']} {call.get('id')}": call for call in listed if "model_call" in call}
    calls, model_calls, unread, added = CallList(), [], [], 0
    for number, reply in enumerate(replies):
        before = reply["runs_before"] if isinstance(reply.get("runs_before"), int) else 0
        for run in runs[added:before]:
            calls.add_run(run)
        added = max(added, before)
        events = _events(reply)
        read = conversation(events)
        results = [requests.get(f"{number} {call.id}", {}) for call in read.calls]
        _add_calls(calls, reply, read.calls, results)
        model_calls.append(_model_call(reply, events, read.calls))
        unread += read.unread
    for run in runs[added:]:
        calls.add_run(run)

    row = row | {"model_calls": model_calls}
    if "tool_calls" in row:
        row["tool_calls"] = calls.rows
    if unread:
        row["messages"] = [*write_messages(map(unread_note, unread)), *messages]
    return row


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _events(reply: Json) -> list[Event]:
    response = reply.get("response")
    if reply.get("unreadable"):
        return [Unread("response", None)]
    if not (isinstance(response, dict) and any(response.get(key) for key in ("choices", "output", "content"))):
        return []
    try:
        return read_events(response, "response", role="assistant")
    except UserError:
        return [Unread(name, response[name]) for name in ("choices", "output", "content") if response.get(name)]


def _add_calls(calls: CallList, reply: Json, asked: list[Call], results: list[Json]) -> None:
    batches: dict[int, int] = {}  # from the reply's numbers to the trace's
    for event, result in zip(asked, results, strict=True):
        if reply.get("error") and not event.finished:  # the app had no calls to run, but the provider ran its own
            continue
        row = event.call.model_dump(include={"name", "arguments", "result", "error"})
        row = {name: value for name, value in row.items() if value is not None}
        row |= {name: result[name] for name in ("result", "error") if name in result}
        # Number single calls too. Otherwise the parser would group them with the rest of the reply.
        batch = batches.setdefault(event.call.batch, calls.next_batch) if event.call.batch else calls.next_batch
        row |= {"timestamp": reply.get("timestamp"), "batch": batch}
        if event.resumes:
            calls.add_run(row)
        else:
            calls.add_request(row, is_waiting=not event.finished)


def _model_call(reply: Json, events: list[Event], calls: list[Call]) -> Json:
    said = (event for event in events if isinstance(event, Text) and event.role == "assistant")
    text = "".join(part.text for part in said if not part.is_placeholder)
    asked = [{"id": one.id, "name": one.call.name, "arguments": one.call.arguments} for one in calls]
    was_refused = reply.get("error") and reply.get("usage") == {"input": 0, "output": 0}
    return {name: reply.get(name) for name in ("model", "error", "latency_ms", "timestamp")} | {
        "usage": reply["usage"] if was_refused else usage_in(reply).model_dump(),
        "response": {"text": text, "tool_calls": asked} if text or asked else None,
    }
