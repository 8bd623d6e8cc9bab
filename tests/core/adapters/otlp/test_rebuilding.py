import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhub.core.adapters.otlp.attributes import HIDDEN
from evalhub.core.records.live import case_of
from evalhub.core.records.trace import Usage
from tests.spans import START, calls, chat, rebuilt, refund, replies, says, span, tool

ASKED, ANSWER = says("user", "Refund A1."), says("assistant", "Refunded.")
CALL = calls("refund", {"order": "A1"})


def steps(trace):
    return [(call.name, call.arguments, call.result, call.error) for call in trace.calls]


def test_a_call_that_is_asked_for_run_and_repeated_counts_once():
    trace = rebuilt(*refund())
    assert steps(trace) == [("refund", {"order": "A1"}, "done", None)]
    assert (trace.question, trace.final_answer, trace.calls_recorded) == ("Refund A1, please.", "Refunded.", True)
    assert (trace.token_usage, trace.latency_ms) == (Usage(input=20, output=4), 60_000)


def test_a_call_made_twice_under_one_id_counts_twice_with_its_own_results():
    once = [ASKED, CALL, replies("busy")]
    twice = [*once, CALL, replies("done")]
    trace = rebuilt(span(1), chat(2, [ASKED], CALL), chat(3, once, CALL), chat(4, twice, ANSWER))
    assert [call.result for call in trace.calls] == ["busy", "done"]


def test_earlier_turns_are_history_and_their_calls_do_not_count_again():
    earlier = [says("system", "Be kind."), says("user", "Is A1 mine?"), calls("check", {}), replies(True), ANSWER]
    trace = rebuilt(span(1), chat(2, [*earlier, ASKED], says("assistant", "Done.")))
    assert (trace.question, trace.calls, trace.calls_recorded) == ("Refund A1.", [], True)
    assert [getattr(entry, "text", None) or entry.name for entry in case_of(trace).history] == [
        "Is A1 mine?",
        "check",
        "Refunded.",
    ]


@pytest.mark.parametrize(
    "later_input",
    [[replies("done")], [replies("done", "other")], [ASKED, CALL, replies("done", "other")]],
    ids=["history kept by the vendor", "and ids that do not join", "ids that do not join"],
)
def test_a_result_finds_its_call_by_id_or_else_by_position(later_input):
    trace = rebuilt(span(1), chat(2, [ASKED], CALL), chat(3, later_input, ANSWER))
    assert steps(trace) == [("refund", {"order": "A1"}, "done", None)]


@pytest.mark.parametrize(
    ("ran_with", "expected"),
    [({"order": "A1", "dry": False}, ["A1"]), ("A1", ["A1"]), (None, ["A1"]), ({"order": "B2"}, ["A1", "B2"])],
)
def test_a_tool_span_without_an_id_joins_a_call_unless_an_argument_differs(ran_with, expected):
    trace = rebuilt(span(1), chat(2, [ASKED], CALL), tool(3, "refund", ran_with), chat(4, [ASKED], ANSWER))
    assert [call.arguments["order"] for call in trace.calls] == expected


def test_a_tool_whose_clock_runs_behind_is_not_counted_twice():
    trace = rebuilt(span(1), tool(2, "refund", {"order": "A1"}, call_id="c1"), chat(3, [ASKED], CALL))
    assert len(trace.calls) == 1


@pytest.mark.parametrize("nested", [True, False])
def test_two_instrumentors_do_not_double_the_tokens(nested):
    same = {} if nested else {"gen_ai.response.id": "r1"}
    twin = chat(3, [ASKED], ANSWER, same, parent=2 if nested else 1, startTimeUnixNano=str(START + 2 * 10**9 + 1))
    trace = rebuilt(span(1), chat(2, [ASKED], ANSWER, same), twin)
    assert (trace.token_usage.total, len(trace.transcript), trace.calls_recorded) == (12, 1, True)


def test_a_response_id_that_an_endpoint_reuses_hides_no_call():
    same = {"gen_ai.response.id": "r1"}
    trace = rebuilt(span(1), chat(2, [ASKED], CALL, same), chat(4, [ASKED, CALL, replies(1)], ANSWER, same))
    assert len(trace.model_calls) == 2


@pytest.mark.parametrize("lost", [0, 1, 3], ids=["the root", "the first model call", "the last model call"])
def test_a_trace_that_lost_a_span_is_incomplete(lost):
    spans = refund()
    if lost == 1:
        del spans[2]
    del spans[lost]
    trace = rebuilt(*spans)
    assert not trace.calls_recorded
    assert [call.name for call in trace.calls] == ["refund"]
    assert trace.token_usage.total is None


def test_a_lost_first_model_call_is_noticed_behind_its_tool_span():
    root, _, ran, last = refund()
    trace = rebuilt(root, ran, last)
    assert not trace.calls_recorded
    assert trace.token_usage.total is None


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.output.messages": json.dumps([CALL])[:40]},
        {"gen_ai.output.messages": HIDDEN},
        {"gen_ai.input.messages": HIDDEN},
    ],
    ids=["cut off", "output hidden", "input hidden"],
)
def test_a_trace_that_lacks_content_is_incomplete(attributes):
    assert not rebuilt(span(1), chat(2, [ASKED], ANSWER, attributes)).calls_recorded


def test_a_tool_that_runs_after_the_answer_leaves_the_trace_whole():
    trace = rebuilt(*refund(), tool(5, "send_reply", {}))
    assert (len(trace.calls), trace.final_answer, trace.calls_recorded) == (2, "Refunded.", True)


def test_a_parent_in_another_service_is_not_waited_for():
    root, *rest = refund()
    assert rebuilt(root | {"parentSpanId": "ab" * 8, "flags": 0x301}, *rest).calls_recorded


def test_a_failed_model_call_fails_the_trace_only_if_no_retry_follows():
    failed = span(2, {"gen_ai.operation.name": "chat", "gen_ai.input.messages": [ASKED], "error.type": "RateLimit"})
    assert rebuilt(span(1), failed).error == "RateLimit"
    retried = rebuilt(span(1), failed, chat(3, [ASKED], ANSWER))
    assert (retried.error, retried.calls_recorded, retried.token_usage.total) == (None, True, 12)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("openinference.span.kind", ["input.value", "output.value", "tool.name"]),
        ("traceloop.span.kind", ["traceloop.entity.input", "traceloop.entity.output", "traceloop.entity.name"]),
    ],
)
def test_agent_and_tool_spans_alone_make_a_trace(kind, keys):
    given, returned, name = keys
    agent = span(1, {kind: "AGENT", given: "退款 A1", returned: {"output": "已退款"}, "user.id": "u7"})
    ran = span(
        2, {kind: "TOOL", name: "refund", given: {"args": [], "kwargs": {"order": "A1"}}, returned: {"ok": True}}
    )
    trace = rebuilt(agent, ran)
    assert (trace.question, trace.final_answer, trace.user_id, trace.calls_recorded) == (
        "退款 A1",
        "已退款",
        "u7",
        True,
    )
    assert steps(trace) == [("refund", {"order": "A1"}, {"ok": True}, None)]


def test_indexes_sort_as_numbers():
    turns = {
        f"gen_ai.prompt.{n}.{key}": text for n in (10, 9) for key, text in [("role", "user"), ("content", f"Q{n}")]
    }
    assert (
        rebuilt(span(1, turns | {"gen_ai.prompt.name": "refunds", "gen_ai.completion.0.content": "A"})).question
        == "Q10"
    )


WORDS = ["role", "parts", "content", "type", "name", "id", "arguments", "tool_calls", "function", "message", "choices"]
WORDS += [
    "user",
    "assistant",
    "tool",
    "text",
    "tool_call",
    "tool_call_response",
    "custom",
    "output",
    "usage",
    "messages",
]
ANY_JSON = st.recursive(
    st.none() | st.integers(-2, 2) | st.sampled_from([*WORDS, "", "\x00", "\ud800", "[{"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)
KEYS = ["input.value", "output.value", "traceloop.entity.input", "traceloop.entity.output", "gen_ai.usage.input_tokens"]
KEYS += ["gen_ai.input.messages", "gen_ai.output.messages", "ai.prompt", "ai.response.toolCalls", "app.state"]
KEYS += ["llm.output_messages.0.message.contents", "llm.output_messages.0.message.role"]
KEYS += ["gen_ai.prompt.0", "gen_ai.prompt.0.content", "gen_ai.completion.0.tool_calls", "gen_ai.completion.0.role.1"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(["chat", "execute_tool", "invoke_agent"]), st.dictionaries(st.sampled_from(KEYS), ANY_JSON))
def test_attributes_of_any_shape_give_a_trace_that_can_be_stored(operation, attributes):
    trace = rebuilt(span(1), span(2, {"gen_ai.operation.name": operation} | attributes))
    assert trace.model_validate_json(trace.model_dump_json()) == trace
    assert "\\u0000" not in trace.model_dump_json().replace("\\\\", "")
