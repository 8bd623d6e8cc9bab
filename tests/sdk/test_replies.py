import pytest

from evalhub.sdk.replies import tool_results


@pytest.mark.parametrize(
    ("content", "result"),
    [("12E345", "12E345"), ("1.10", "1.10"), ('{"ok": true}', {"ok": True}), ({"a": 1}, {"a": 1})],
)
def test_a_tools_reply_is_data_only_if_it_is_an_object_or_list(content, result):
    request = {"messages": [{"role": "tool", "tool_call_id": "1", "content": content}]}
    assert tool_results(request) == {"1": {"result": result}}
