import pytest

from evalhub.sdk.replies import read_model_reply, tool_results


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
