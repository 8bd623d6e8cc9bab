import json
from zoneinfo import ZoneInfo

import pytest

from evalhub.core.messages import UserError
from evalhub.core.records.trace import Usage
from evalhub.core.records.trace_rows import parse_trace, read_traces, trace_row
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import CONTENT_TYPES, write_table
from tests.shared import shared

ZONE = ZoneInfo("Asia/Shanghai")
MESSAGES = [
    {"role": "user", "content": "Where?"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": '{"id": 1}'}}]},
    {"role": "assistant", "content": "Here."},
]
FULL = {
    "case_id": "007",
    "messages": MESSAGES,
    "tool_calls": [{"name": "find", "arguments": {"id": 1}, "result": False, "error": "Late", "timestamp": 1779611400}],
    "model_calls": [{"model": "m", "usage": {"prompt_tokens": 5, "completion_tokens": 0}, "response": {"a": 1}}],
    "start_time": "2026-05-24 16:30",
    "latency_ms": 0,
    "errors": ["One", "Two"],
    "branch": 3,
}


def parse(**values):
    return parse_trace(values, ZONE)


def read(text):
    return [placed.record for placed in read_traces([Upload("t.csv", text.encode())], ZONE)]


def test_calls_come_before_the_answer_and_steps_count_from_one():
    trace = parse(output="Done", tool_calls=[{"name": "a"}, {"name": "a"}])
    assert [(entry.kind, entry.step) for entry in trace.transcript] == [("call", 1), ("call", 2), ("turn", 3)]


def test_calls_and_answer_given_twice_count_once():
    trace = parse(**FULL, final_answer="Here.")
    assert [entry.kind for entry in trace.transcript] == ["turn", "call", "turn"]
    assert (trace.calls[0].error, trace.input, trace.question) == ("Late", "", "Where?")
    assert (trace.error, trace.metadata, trace.started_at.tzinfo) == ("One\nTwo", {"branch": 3}, ZONE)


def test_a_listed_call_that_the_messages_lack_is_kept():
    assert [call.name for call in parse(messages=MESSAGES, tool_calls=[{"name": "pay"}]).calls] == ["find", "pay"]


@pytest.mark.parametrize(
    ("values", "recorded"),
    [({}, False), ({"tool_calls": None}, False), ({"tool_calls": []}, True), ({"messages": MESSAGES[:1]}, True)],
)
def test_saying_nothing_about_calls_differs_from_making_none(values, recorded):
    assert parse(answer="", **values).calls_recorded is recorded


def test_a_responses_exchange_is_one_conversation():
    trace = parse(instructions="Be brief.", input="Where?", output=MESSAGES[1:], usage={"input_tokens": 4})
    assert (trace.said_by("system"), trace.question, trace.final_answer) == (["Be brief."], "Where?", "Here.")
    assert (len(trace.calls), trace.token_usage) == (1, Usage(input=4))


def test_model_and_tokens_default_to_the_model_calls_and_a_partial_sum_is_unknown():
    first = {"model": "a", "usage": {"input_tokens": 5, "cache_read_input_tokens": 10, "output_tokens": 1}}
    trace = parse(answer="", model_calls=[first, {"model": "b", "usage": {"input": 2}}])
    assert (trace.model, trace.token_usage) == ("b", Usage(input=17, output=None))


@pytest.mark.parametrize("error", [None, [], "[]", False, "FALSE", " "])
def test_an_empty_error_is_none(error):
    assert parse(errors=error).error is None


def test_nested_errors_are_kept_as_json():
    assert parse(errors=[["a", 1]]).error == '[["a", 1]]'


def test_values_from_the_api_are_made_storable():
    trace = parse(answer="a\x00\ud83d", score=[float("nan")])
    assert (trace.final_answer, trace.metadata) == ("a\ufffd\ufffd", {"score": [None]})


def test_other_rows_settle_dates_and_numbers():
    first, _ = read("case_id;answer;started_at;latency_ms\n1;a;03/04/2026;12.000\n2;b;24/04/2026;950,5\n")
    assert (first.started_at.month, first.latency_ms) == (4, 12000)


def test_an_empty_file_has_no_traces():
    assert read("") == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("case_id,answer\n1,a\n1,b\n", "line 3: Trial 1 of the case 1 is already in t.csv, line 2."),
        ("case_id,reply\n1,a\n", "line 2: A trace needs final_answer, messages, tool_calls or error. The columns"),
        ("case_id,answer\n,a\n", "line 2: case_id is blank."),
        ("case_id,answer,trial\n1,a,0\n", "line 2: trial: “0” is not a whole number from 1"),
        ("case_id,answer,latency_ms\n1,a,-1\n", "line 2: latency_ms: “-1” is below zero."),
        ("case_id,answer,started_at\n1,a,03/04/2026\n", "line 2: started_at: “03/04/2026” could mean more"),
        ('{"case_id": 1, "answer": "a"}\n{"case_id": 2, "ans', "line 2: This is not valid JSON"),
    ],
)
def test_a_broken_line_is_refused_with_its_cause(text, said):
    with pytest.raises(UserError) as caught:
        read(text)
    assert str(caught.value.message).startswith(f"t.csv, {said}")


def test_every_call_in_the_airline_runs_gets_its_own_reply():
    for line in shared("data/airline/traces.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        replies = [message["content"] for message in row["messages"] if message["role"] == "tool"]
        expected = [json.loads(reply) if reply.startswith(("{", "[")) else reply for reply in replies]
        assert [call.result for call in parse(**row).calls] == expected


@pytest.mark.parametrize("format", CONTENT_TYPES)
def test_an_export_imports_back_unchanged(format):
    files = ("airline/traces.jsonl", "empathy/traces.jsonl", "refund/regressed.jsonl")
    lines = [line for file in files for line in shared(f"data/{file}").read_bytes().splitlines()[:15]]
    traces = [*read(b"\n".join(lines).decode()), parse(**FULL), parse(case_id="blank", answer="")]
    export = Upload(f"t.{format}", b"".join(write_table(map(trace_row, traces), format)))
    assert [placed.record for placed in read_traces([export], ZONE)] == traces


def test_a_null_written_as_text_is_no_id_intent_or_error():
    calls = [{"name": "a", "error": "None"}, {"name": "b", "status": "ERROR", "result": "null"}]
    trace = parse_trace({"trace_id": "N/A", "user_id": "None", "intent": "null", "tool_calls": calls}, ZONE)
    assert (trace.trace_id, trace.user_id, trace.intent) == ("", "", "")
    assert [call.error for call in trace.calls] == [None, "failed"]
    assert parse_trace(trace_row(trace), ZONE) == trace


def test_model_calls_that_state_only_totals_are_summed():
    calls = [{"usage": {"total_tokens": 5}}, {"usage": {"input": 3, "output": 4}}]
    assert parse_trace({"final_answer": "Here.", "model_calls": calls}, ZONE).token_usage.total == 12
    assert parse_trace({"final_answer": "Here.", "model_calls": [*calls, {}]}, ZONE).token_usage.total is None


ASKED, ANSWERED = {"role": "user", "content": "Cancel it"}, {"role": "assistant", "content": "Done."}


@pytest.mark.parametrize(
    "unread",
    [
        {"role": "assistant", "content": [{"type": "act", "what": "cancel"}]},
        {"role": "assistant", "content": "Wait.", "actions": [{"do": "cancel"}]},
        {"role": "tool", "tool_call_id": "lost", "content": "cancel: ok"},
    ],
)
def test_a_call_that_cannot_be_read_is_not_taken_for_no_call(unread):
    trace = parse_trace({"messages": [ASKED, unread, ANSWERED]}, ZONE)

    assert (trace.calls_recorded, trace.final_answer) == (False, "Done.")
    assert "cancel" in trace.said_by("system")[0]
    assert parse_trace(trace_row(trace), ZONE) == trace


def test_a_list_of_calls_explains_a_reply_to_no_call():
    messages = [ASKED, {"role": "tool", "tool_call_id": "lost", "content": "ok"}, ANSWERED]
    assert parse(messages=messages, tool_calls=["cancel"]).calls_recorded
    assert not parse(messages=messages, tool_calls=[]).calls_recorded


def test_an_empty_conversation_records_nothing():
    assert not parse_trace({"messages": [], "final_answer": "Done."}, ZONE).calls_recorded


@pytest.mark.parametrize(
    "beside",
    [
        {"choices": [{"message": MESSAGES[1]}]},
        {"response": {"choices": [{"message": MESSAGES[1]}]}},
        {"response": {"role": "assistant", "content": [{"type": "tool_use", "name": "find", "input": {"id": 1}}]}},
        {"output": MESSAGES[1]},
    ],
)
def test_a_logged_exchange_has_its_reply_beside_its_messages(beside):
    for messages in ([ASKED], [ASKED, MESSAGES[1]]):
        trace = parse_trace({"messages": messages, **beside}, ZONE)
        assert [(call.name, call.arguments) for call in trace.calls] == [("find", {"id": 1})]


@pytest.mark.parametrize(
    "outcome", [{"result": {"isError": True, "content": []}}, {"isError": True}, {"success": "False"}]
)
def test_a_call_that_says_that_it_failed_has_an_error(outcome):
    assert parse(case_id="a", tool_calls=[{"name": "find"} | outcome]).calls[0].error


def test_a_result_in_text_blocks_is_text():
    blocks = [{"type": "text", "text": "Error: no such order"}]
    assert parse(case_id="a", tool_calls=[{"name": "find", "result": blocks}]).calls[0].result == "Error: no such order"
