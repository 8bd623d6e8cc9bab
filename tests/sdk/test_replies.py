import json

import pytest

from evalhub.sdk.replies import read_model_reply, tool_results
from evalhub.sdk.streams import assemble


@pytest.mark.parametrize(
    ("content", "result"),
    [("12E345", "12E345"), ("1.10", "1.10"), ('{"ok": true}', {"ok": True}), ({"a": 1}, {"a": 1})],
)
def test_a_tools_reply_is_data_only_if_it_is_an_object_or_list(content, result):
    request = {"messages": [{"role": "tool", "tool_call_id": "1", "content": content}]}
    assert tool_results(request) == {"1": {"result": result}}


def test_a_gateway_that_names_cached_tokens_both_ways_has_them_counted_once():
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "cache_read_input_tokens": 90}
    assert read_model_reply({"usage": usage}).usage.total == 105


@pytest.mark.parametrize(("counts", "output"), [((1000, 100, 3100), 2100), ((0, 0, 0), None)])
def test_thinking_counts_as_output_and_no_tokens_at_all_as_unknown(counts, output):
    usage = dict(zip(["prompt_tokens", "completion_tokens", "total_tokens"], counts, strict=True))
    assert read_model_reply({"usage": usage}).usage.output == output


def test_streamed_calls_that_share_an_index_stay_apart():
    calls = [{"index": 0, "id": n, "function": {"name": "find", "arguments": f'{{"id": "{n}"}}'}} for n in "AB"]
    events = [json.dumps({"choices": [{"delta": {"tool_calls": [call]}}]}) for call in calls]
    reply = read_model_reply(assemble("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()))
    assert [event.call.arguments for event in reply.calls] == [{"id": "A"}, {"id": "B"}]
