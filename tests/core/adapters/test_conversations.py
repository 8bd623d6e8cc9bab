import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhub.core.adapters import as_transcript, read_messages, write_messages
from evalhub.core.messages import UserError
from evalhub.core.records.entries import ToolCall, Turn

USER = {"role": "user", "content": "Where?"}
ANSWER = {"role": "assistant", "content": "Here."}


def asks(*calls):
    requests = [{"id": id, "function": {"name": name, "arguments": arguments}} for id, name, arguments in calls]
    return {"role": "assistant", "content": None, "tool_calls": requests}


def reply(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def results(messages):
    return [(entry.name, entry.result) for entry in read_messages(messages) if isinstance(entry, ToolCall)]


@pytest.mark.parametrize(
    "middle",
    [
        [asks(("1", "find", '{"id": "007"}')), reply("1", '{"n": 18446744073709551617}'), ANSWER],
        [
            {"role": "assistant", "function_call": {"name": "find", "arguments": '{"id": "007"}'}},
            {"role": "function", "name": "find", "content": '{"n": 18446744073709551617}'},
            ANSWER,
        ],
        [
            {"type": "function_call", "id": "fc", "call_id": "1", "name": "find", "arguments": '{"id": "007"}'},
            {"type": "function_call_output", "call_id": "1", "output": '{"n": 18446744073709551617}'},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Here."}]},
        ],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "find", "input": {"id": "007"}}]},
            {
                "role": "user",
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": "1",
                        "content": [{"type": "text", "text": '{"n": 18446744073709551617}'}],
                    }
                ],
            },
            ANSWER,
        ],
    ],
    ids=["chat", "old chat", "responses", "anthropic"],
)
def test_every_vendor_gives_the_same_entries(middle):
    assert as_transcript(read_messages({"system": "Be brief.", "messages": [USER, *middle]})) == [
        Turn(role="system", text="Be brief."),
        Turn(role="user", text="Where?"),
        ToolCall(name="find", arguments={"id": "007"}, result={"n": 2**64 + 1}, step=1),
        Turn(role="assistant", text="Here.", step=2),
    ]


def test_replies_pair_by_id_and_in_order_where_an_id_is_reused():
    calls = asks(("1", "a", ""), ("1", "b", ""), ("2", "c", ""))
    messages = [calls, reply("2", "C"), reply("1", "A"), reply("1", "B"), asks(("1", "d", "")), reply("1", "D")]
    assert results(messages) == [("a", "A"), ("b", "B"), ("c", "C"), ("d", "D")]


def test_a_call_left_unanswered_does_not_take_a_later_reply():
    assert results([asks(("1", "a", "")), USER, asks(("1", "b", "")), reply("1", "B")]) == [("a", None), ("b", "B")]


@pytest.mark.parametrize("arguments", ['{"id": ', "{'id': 1}", '{"n": NaN}', '{"a": "x\ny"}', "[1]"])
def test_invalid_arguments_stay_text(arguments):
    assert read_messages([asks(("1", "a", arguments))])[0].arguments == arguments


@pytest.mark.parametrize("flag", [{"is_error": True}, {"status": "failed"}])
def test_a_flagged_reply_is_the_calls_error(flag):
    assert read_messages([asks(("1", "a", "")), reply("1", "Timed out") | flag])[0].error == "Timed out"


def test_a_running_reply_is_joined_with_the_rest():
    messages = [asks(("1", "a", "")), reply("1", "half") | {"status": "running"}, reply("1", "done")]
    assert results(messages) == [("a", "half\ndone")]


def test_a_tools_own_list_is_not_taken_for_content_parts():
    data = [{"type": "text", "id": 4}, {"type": "image", "size": 2}]
    assert results([asks(("1", "a", "")), reply("1", data)]) == [("a", data)]


def test_nothing_vanishes_and_a_placeholder_for_thought_is_not_the_answer():
    picture = {"role": "user", "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}]}
    search = {"type": "web_search_call", "id": "s", "action": {"query": "rain"}}
    assert read_messages([picture, search, reply("9", "stray"), {"type": "reasoning"}]) == [
        Turn(role="user", text="Look\n[image_url]"),
        ToolCall(name="web_search", arguments={"query": "rain"}),
        Turn(role="system", text="[tool result] stray"),
        Turn(role="system", text="[reasoning]"),
    ]


@pytest.mark.parametrize(
    ("message", "cause"),
    [("Hello", "is not a message"), ({"role": "boss"}, "is not a role"), (asks(("1", "", "")), "has no tool name")],
)
def test_what_is_no_message_is_refused(message, cause):
    with pytest.raises(UserError) as caught:
        read_messages([message])
    assert cause in str(caught.value.message)


WORDS = ["user", "assistant", "tool", "text", "tool_use", "tool_result", "function_call", "thinking", "", '{"a": 1}']
KEYS = ["role", "type", "content", "text", "name", "id", "tool_calls", "tool_call_id", "arguments", "error", "function"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)
MESSAGES = st.one_of(
    st.builds(lambda role, content: {"role": role, "content": content}, st.sampled_from(WORDS[:3]), JSON),
    st.builds(asks, st.tuples(st.sampled_from("12"), st.just("a"), JSON)),
    st.builds(reply, st.sampled_from("12"), JSON),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(MESSAGES, max_size=4))
def test_any_messages_are_refused_or_read_back_the_same_once_written(messages):
    try:
        entries = read_messages(messages)
    except UserError:
        return
    assert read_messages(write_messages(entries)) == entries
