import json
from datetime import UTC

import pytest

from evalhub import sdk
from evalhub.core.records.trace_rows import parse_trace
from evalhub.sdk.replies import tool_results
from evalhub.sdk.steps import Exchange


def recorded(body):
    streamed = isinstance(body, bytes)
    chunks = [body if streamed else json.dumps(body).encode()]
    return sdk.Trace(steps=[Exchange("m", status=200, streamed=streamed, chunks=chunks)]).row()


def read(body):
    return parse_trace(recorded(body), UTC)


@pytest.mark.parametrize(
    ("content", "result"),
    [("12E345", "12E345"), ("1.10", "1.10"), ('{"ok": true}', {"ok": True}), ({"a": 1}, {"a": 1})],
)
def test_a_tools_reply_is_data_only_if_it_is_an_object_or_list(content, result):
    request = {"messages": [{"role": "tool", "tool_call_id": "1", "content": content}]}
    assert tool_results(request) == {"1": {"result": result}}


def test_a_gateway_that_names_cached_tokens_both_ways_has_them_counted_once():
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "cache_read_input_tokens": 90}
    assert read({"usage": usage}).token_usage.total == 105


@pytest.mark.parametrize(("counts", "output"), [((1000, 100, 3100), 2100), ((0, 0, 0), None)])
def test_thinking_counts_as_output_and_no_tokens_at_all_as_unknown(counts, output):
    usage = dict(zip(["prompt_tokens", "completion_tokens", "total_tokens"], counts, strict=True))
    assert read({"usage": usage}).token_usage.output == output


def test_streamed_calls_that_share_an_index_stay_apart():
    calls = [{"index": 0, "id": n, "function": {"name": "find", "arguments": f'{{"id": "{n}"}}'}} for n in "AB"]
    events = [json.dumps({"choices": [{"delta": {"tool_calls": [call]}}]}) for call in calls]
    trace = read("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode())
    assert [call.arguments for call in trace.calls] == [{"id": "A"}, {"id": "B"}]


def test_a_reply_is_kept_as_it_was_sent_without_the_prompt_that_it_repeats():
    output, usage = [{"type": "message", "content": [{"type": "output_text", "text": "好"}]}], {"input_tokens": 3}
    echoed = {"instructions": "secret", "tools": [{"description": "secret"}], "prompt": {"variables": "secret"}}
    row = recorded({"object": "response", "model": "m-1", "output": output, "usage": usage} | echoed)
    (call,) = row["model_calls"]
    assert (call["model"], call["response"]["output"], call["usage"], row["final_answer"]) == (
        "m-1",
        output,
        usage,
        "好",
    )
    assert "secret" not in json.dumps(row)


def test_a_reply_that_is_fetched_later_could_hold_any_call():
    assert read({"object": "response", "status": "queued", "output": []}).unread == ["response"]


def test_a_stream_is_split_only_at_line_ends():
    chunk = json.dumps({"choices": [{"delta": {"content": "a\u2028b"}, "finish_reason": "stop"}]}, ensure_ascii=False)
    assert read(f"\ufeff: ping\r\n\r\ndata:{chunk}\r\n\r\n".encode()).final_answer == "a\u2028b"
