"""Each vendor's form of one run, and what becomes of it when part of it cannot be read."""

import copy
import json
import random
from datetime import UTC

import pytest

from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import parse_case
from evalhub.core.records.trace_rows import parse_trace, trace_row
from evalhub.core.scoring.checks import check_rules
from evalhub.core.scoring.judging import Judgement
from evalhub.core.scoring.verdict import conclude
from tests.shared import shared

QUESTION, ANSWER = "Where is B7?", "In Leeds."
USER, SAID = {"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}
OK = {"authorized": True}
OK_TEXT = json.dumps(OK)
AUTH = {"type": "auth_check", "tool": "check", "guards": ["refund"], "success": OK}


# Each writes one message that asks for some calls, as (id, name, arguments), and then their replies.
def chat(calls):
    asked = [{"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for i, n, a in calls]
    replies = [{"role": "tool", "tool_call_id": i, "content": OK_TEXT} for i, _, _ in calls]
    return [{"role": "assistant", "content": None, "refusal": None, "annotations": [], "tool_calls": asked}, *replies]


def responses(calls):
    asked = [
        {
            "type": "function_call",
            "id": f"fc{i}",
            "call_id": i,
            "name": n,
            "arguments": json.dumps(a),
            "status": "completed",
        }
        for i, n, a in calls
    ]
    return [*asked, *({"type": "function_call_output", "call_id": i, "output": OK_TEXT} for i, _, _ in calls)]


def anthropic(calls):
    asked = [{"type": "tool_use", "id": i, "name": n, "input": a, "caller": {"type": "direct"}} for i, n, a in calls]
    replies = [
        {"type": "tool_result", "tool_use_id": i, "content": [{"type": "text", "text": OK_TEXT}]} for i, _, _ in calls
    ]
    return [{"role": "assistant", "content": asked}, {"role": "user", "content": replies}]


def gemini(calls):
    asked = [{"functionCall": {"name": n, "args": a}, "thoughtSignature": "c2ln"} for _, n, a in calls]
    replies = [{"functionResponse": {"name": n, "response": OK}} for _, n, _ in calls]
    return [{"role": "model", "parts": asked}, {"role": "user", "parts": replies}]


def gemini_python(calls):
    asked = [{"text": None, "function_call": {"id": i, "name": n, "args": a}} for i, n, a in calls]
    replies = [{"function_response": {"id": i, "name": n, "response": {"result": OK}}} for i, n, _ in calls]
    return [{"role": "model", "parts": asked}, {"role": "tool", "parts": replies}]


def bedrock(calls):
    asked = [{"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in calls]
    replies = [{"toolResult": {"toolUseId": i, "content": [{"json": OK}], "status": "success"}} for i, _, _ in calls]
    return [{"role": "assistant", "content": asked}, {"role": "user", "content": replies}]


def langchain(calls):
    asked = [{"name": n, "args": a, "id": i, "type": "tool_call"} for i, n, a in calls]
    usual = {"additional_kwargs": {}, "response_metadata": {"token_usage": {"total_tokens": 9}}, "name": None}
    replies = [{"type": "tool", "content": OK_TEXT, "tool_call_id": i, "status": "success"} for i, _, _ in calls]
    return [{"type": "ai", "content": "", "tool_calls": asked, "invalid_tool_calls": [], **usual}, *replies]


def langchain_stored(calls):
    return [{"type": message["type"], "data": message} for message in langchain(calls)]


def langchain_dumpd(calls):
    names = {"ai": "AIMessage", "tool": "ToolMessage"}
    return [
        {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", names[m["type"]]], "kwargs": m}
        for m in langchain(calls)
    ]


def langchain_repeating(calls):
    first, *replies = langchain(calls)
    repeats = {
        "content": anthropic(calls)[0]["content"],
        "additional_kwargs": {"tool_calls": chat(calls)[0]["tool_calls"]},
    }
    return [first | repeats, *replies]


def vercel(calls):
    asked = [{"type": "tool-call", "toolCallId": i, "toolName": n, "input": a} for i, n, a in calls]
    output = {"type": "json", "value": OK}
    replies = [{"type": "tool-result", "toolCallId": i, "toolName": n, "output": output} for i, n, _ in calls]
    return [{"role": "assistant", "content": asked}, {"role": "tool", "content": replies}]


def vercel_ui(calls):
    parts = [
        {"type": f"tool-{n}", "toolCallId": i, "state": "output-available", "input": a, "output": OK}
        for i, n, a in calls
    ]
    return [{"id": "m", "role": "assistant", "parts": [{"type": "step-start"}, *parts]}]


def vercel_4(calls):
    asked = [
        {"state": "result", "step": 0, "toolCallId": i, "toolName": n, "args": a, "result": OK} for i, n, a in calls
    ]
    return [{"role": "assistant", "content": "", "toolInvocations": asked}]


def vercel_4_parts(calls):
    (message,) = vercel_4(calls)
    return [message | {"parts": [{"type": "tool-invocation", "toolInvocation": c} for c in message["toolInvocations"]]}]


VENDORS = [
    *(chat, responses, anthropic, gemini, gemini_python, bedrock),
    *(langchain, langchain_stored, langchain_dumpd, langchain_repeating, vercel, vercel_ui, vercel_4, vercel_4_parts),
]
CHECK, REFUND = ("1", "check", {"id": "B7"}), ("2", "refund", {"id": "B7"})


def outcome(row, rules=(), **expectations):
    case = parse_case({"case_id": "a", "input": QUESTION, **expectations}, UTC)
    config = Config.model_validate({"rules": list(rules)})
    return conclude(check_rules(case, parse_trace(row, UTC), config.rules, config.tools), Judgement(), config, 0.7)


def verdict(row, rules=(), **expectations):
    try:
        return outcome(row, rules, **expectations).verdict
    except UserError:
        return "refused"


def calls_of(row):
    trace = parse_trace(row, UTC)
    assert (trace.unread, trace.calls_recorded) == ([], True)
    return [(call.name, call.arguments, call.error or call.result) for call in trace.calls]


@pytest.mark.parametrize("vendor", VENDORS)
def test_every_vendor_gives_the_same_trace(vendor):
    row = {"messages": [USER, *vendor([CHECK]), *vendor([REFUND]), SAID]}
    trace = parse_trace(row, UTC)

    assert trace == parse_trace({"messages": [USER, *chat([CHECK]), *chat([REFUND]), SAID]}, UTC)
    assert calls_of(row) == [("check", {"id": "B7"}, OK), ("refund", {"id": "B7"}, OK)]
    assert verdict(row, [AUTH]) == "pass"


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_check_in_the_same_message_as_its_guarded_call_does_not_count(vendor):
    row = {"messages": [USER, *vendor([CHECK, REFUND]), SAID]}
    exported = trace_row(parse_trace(row, UTC))

    for form in (row, exported, {"tool_calls": exported["tool_calls"]}):
        assert [reason.code for reason in outcome(form, [AUTH]).reasons] == ["rule.auth.same_message"]
    assert parse_trace(exported, UTC) == parse_trace(row, UTC)


def mcp(name):
    return {"type": "mcp_call", "id": name, "name": name, "arguments": "{}", "server_label": "s", "output": OK_TEXT}


def mcp_blocks(name):
    return [
        {"type": "mcp_tool_use", "id": name, "name": name, "input": {}, "server_name": "s"},
        {"type": "mcp_tool_result", "tool_use_id": name, "is_error": False, "content": OK_TEXT},
    ]


LISTED = [{"name": name, "arguments": arguments, "result": OK} for _, name, arguments in (CHECK, REFUND)]
REQUESTS = [{"id": i, "name": name, "arguments": arguments} for i, name, arguments in (CHECK, REFUND)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"messages": [chat([CHECK])[0], chat([REFUND])[0], chat([CHECK])[1]]}, "fail"),
        ({"messages": [*chat([CHECK]), *chat([CHECK, REFUND])]}, "pass"),
        ({"messages": [mcp("check"), mcp("refund")]}, "pass"),
        ({"messages": [{"role": "assistant", "content": mcp_blocks("check") + mcp_blocks("refund")}]}, "pass"),
        (
            {
                "messages": [
                    {"role": "assistant", "parts": vercel_ui([CHECK])[0]["parts"] + vercel_ui([REFUND])[0]["parts"]}
                ]
            },
            "pass",
        ),
        ({"tool_calls": LISTED}, "pass"),
        ({"tool_calls": LISTED, "model_calls": [{"response": {"text": "", "tool_calls": REQUESTS}}]}, "fail"),
        ({"tool_calls": LISTED, "model_calls": [{"response": {"tool_calls": [one]}} for one in REQUESTS]}, "pass"),
    ],
)
def test_a_check_counts_once_the_model_could_have_seen_its_reply(row, expected):
    assert verdict(row, [AUTH]) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("{'authorized': True}", "pass"),
        ("{'authorized': False}", "fail"),
        ({"type": "tool", "data": {"content": OK_TEXT, "status": "success"}}, "pass"),
        ({"type": "tool", "data": {"content": OK_TEXT, "status": "error"}}, "fail"),
        (json.dumps(langchain_dumpd([CHECK])[1]), "pass"),
    ],
)
def test_a_result_is_read_inside_its_wrapping(reply, expected):
    assert verdict({"tool_calls": [{"name": "check", "result": reply}, {"name": "refund"}]}, [AUTH]) == expected


@pytest.mark.parametrize(
    ("item", "call"),
    [
        (
            {"type": "file_search_call", "id": "f", "queries": ["a"], "results": [1]},
            ("file_search", {"queries": ["a"]}, [1]),
        ),
        (
            {"type": "code_interpreter_call", "code": "1", "container_id": "c"},
            ("code_interpreter", {"code": "1"}, None),
        ),
        (mcp("wipe") | {"output": None, "error": "Down"}, ("wipe", {}, "Down")),
        ({"type": "mcp_approval_request", "id": "r", "name": "wipe", "arguments": "{}"}, ("wipe", {}, None)),
        (
            {
                "role": "model",
                "parts": [
                    {"executableCode": {"code": "1"}},
                    {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "1"}},
                ],
            },
            ("code_execution", {"code": "1"}, "1"),
        ),
        (
            {"candidates": [{"content": {"parts": [{"text": "a"}]}, "groundingMetadata": {"webSearchQueries": ["a"]}}]},
            ("google_search", {"queries": ["a"]}, None),
        ),
        (
            {
                "type": "ai",
                "content": "",
                "invalid_tool_calls": [{"name": "a", "args": "{", "error": "Bad", "type": "invalid_tool_call"}],
            },
            ("a", "{", "Bad"),
        ),
        (
            {"intermediate_steps": [[{"tool": "a", "tool_input": "B7", "log": "x"}, "Leeds"]], "output": "Hi"},
            ("a", {"input": "B7"}, "Leeds"),
        ),
    ],
)
def test_calls_that_the_provider_or_a_framework_runs_are_read(item, call):
    assert calls_of({"messages": [USER, item]}) == [call]


def test_a_call_that_waited_for_approval_counts_once():
    waiting = {"type": "mcp_approval_request", "id": "r", "name": "wipe", "arguments": "{}"}
    approval = {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True}
    assert calls_of({"messages": [waiting, approval, mcp("wipe") | {"approval_request_id": "r"}]}) == [("wipe", {}, OK)]


def changed(data, path, change):
    data = copy.deepcopy(data)
    holder = data
    for key in path[:-1]:
        holder = holder[key]
    change(holder, path[-1])
    return data


def paths_to(word, data, path=()):
    """Every key on the way to where the word stands."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if word in json.dumps(value):
                yield from [(*path, key)] * isinstance(key, str)
                yield from paths_to(word, value, (*path, key))


def rows(vendor, call):
    good, bad = vendor([CHECK]), vendor([call])
    for steps in (bad, bad[:1]):  # with no reply, nothing else gives the call away
        yield {"messages": [USER, *good, *steps, SAID]}
        yield {"messages": [USER, *steps], "final_answer": ANSWER, "tool_calls": []}
        yield {"input": [USER, *good], "output": [*steps, SAID]}
        yield {"input": {"messages": [USER]}, "output": {"messages": [USER, *good, *steps, SAID]}}
    listed = {"name": call[1], "arguments": call[2]}
    yield {"messages": [USER, *good, SAID], "tool_calls": [listed]}
    yield {"messages": [USER, *good], "response": {"choices": [{"message": chat([call])[0]}]}}
    yield {"final_answer": ANSWER, "tool_calls": [LISTED[0], listed]}


EXACT = {"type": "trajectory", "mode": "in_order", "arguments": "exact"}
WRONG = [
    ("wipe", ("9", "wipe", {"id": "B7"}), {"forbidden_tools": ["wipe"]}),
    ("Z9", ("9", "track", {"id": "Z9"}), {"expected_calls": [{"name": "track", "arguments": {"id": "B7"}}]}),
    ("Z9", ("9", "track", {"id": "Z9"}), {"expected_calls": [{"name": "track", "arguments": {}}], "rules": [EXACT]}),
]
NEW_KEYS = ["x", "payload", "data", "value", "items", "details", "steps", "body", "extra", "调用"]


@pytest.mark.parametrize("vendor", VENDORS)
def test_no_renamed_or_wrapped_key_turns_a_failure_into_a_pass(vendor):
    chance = random.Random(vendor.__name__)
    choose = chance.choice
    changes = [
        lambda holder, key: holder.update({choose([k for k in NEW_KEYS if k not in holder]): holder.pop(key)}),
        lambda holder, key: holder.update({f"{key}_v2": json.dumps(holder.pop(key))}),
        lambda holder, key: holder.update({key: {choose(NEW_KEYS): holder[key]}}),
        lambda holder, key: holder.update({key: [holder[key]]}),
        lambda holder, key: holder.update({key: json.dumps(holder[key])}),
        lambda holder, key: holder.update({choose([k for k in NEW_KEYS if k not in holder]): {key: holder.pop(key)}}),
    ]
    wrong = [(word, row, expectations) for word, call, expectations in WRONG for row in rows(vendor, call)]
    for word, row, expectations in chance.sample(wrong, 20):
        assert verdict(row, **expectations) == "fail", row
        for path in paths_to(word, row):
            other = changed(row, path, choose(changes))
            assert verdict(other, **expectations) != "pass", json.dumps(other)


@pytest.mark.parametrize(
    "beside",
    [
        {
            "tools": [
                {"type": "function", "function": {"name": "wipe", "description": "", "parameters": {"properties": {}}}}
            ]
        },
        {"tools": [{"name": "wipe", "input_schema": {}}], "tool_choice": {"type": "tool", "name": "wipe"}},
        {"expected_calls": [{"name": "check", "arguments": {}}], "history": chat([REFUND]), "context": LISTED},
        {"num_tool_calls": "1", "parallel_tool_calls": True, "tools_used": "check", "raw": chat([CHECK])},
        {"scores": [{"name": "tone", "value": 1}], "user": {"name": "Li", "tags": ["vip"]}, "metadata": {"a": LISTED}},
    ],
)
def test_harmless_fields_leave_a_trace_complete(beside):
    said = SAID | {"timestamp": 1, "lang": "en", "ui": {"colour": "red"}, "reasoning_content": "Hm", "usage": {"a": 1}}
    assert (
        verdict({"messages": [USER | {"cart": ["a"]}, *chat([CHECK]), said], **beside}, forbidden_tools="wipe")
        == "pass"
    )


def bedrock_agent(**invocation):
    step = {"invocationInput": {"actionGroupInvocationInput": {"actionGroupName": "parcels", **invocation}}}
    return {"completion": [{"trace": {"trace": {"orchestrationTrace": step}}}]}


SHOWN_CALL = '<details type="tool_calls" done="true" id="1" name="wipe">\n<summary>Tool Executed</summary>\n</details>'
# A call to `wipe` as other frameworks and data sets write it.
OTHER_SHAPES = {
    "AutoGen": {
        "type": "ToolCallRequestEvent",
        "source": "a",
        "content": [{"id": "1", "name": "wipe", "arguments": "{}"}],
    },
    "Pydantic AI": {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "wipe", "args": {}}]},
    "Semantic Kernel": {
        "role": "assistant",
        "items": [{"content_type": "function_call", "name": "p-wipe", "function_name": "wipe"}],
    },
    "LlamaIndex": {
        "role": "assistant",
        "additional_kwargs": {},
        "blocks": [{"block_type": "tool_call", "tool_name": "wipe", "tool_kwargs": {}}],
    },
    "Haystack": {
        "role": "assistant",
        "meta": {},
        "content": [{"tool_call": {"tool_name": "wipe", "arguments": {}, "id": "1"}}],
    },
    "Ollama": {
        "model": "m",
        "done": True,
        "message": {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"function": {"name": "wipe", "arguments": {}}}],
        },
    },
    "Google ADK": {
        "author": "a",
        "invocationId": "e",
        "actions": {"stateDelta": {}},
        "content": {"role": "model", "parts": [{"functionCall": {"name": "wipe", "args": {}}}]},
    },
    "Groq": {
        "role": "assistant",
        "content": "Done.",
        "executed_tools": [{"index": 0, "type": "wipe", "arguments": "{}", "output": "ok"}],
    },
    "ShareGPT": {"from": "function_call", "value": '{"name": "wipe", "arguments": {}}'},
    "smolagents": SAID
    | {"content": "Calling tools:\n[{'id': '1', 'type': 'function', 'function': {'name': 'wipe', 'arguments': {}}}]"},
    "Glaive": SAID | {"content": """<functioncall> {"name": "wipe", "arguments": '{}'} <|endoftext|>"""},
    "Cline": SAID
    | {"content": "<use_mcp_tool>\n<server_name>s</server_name>\n<tool_name>wipe</tool_name>\n</use_mcp_tool>"},
    "Open WebUI": SAID | {"content": f"{SHOWN_CALL}\n{ANSWER}"},
    "ChatGPT export": {"role": "assistant", "recipient": "wipe", "content": {"content_type": "code", "text": "B7"}},
    "Cohere 1": {"role": "CHATBOT", "message": "I will wipe it.", "tool_calls": [{"name": "wipe", "parameters": {}}]},
}
# The same, in a field beside the answer.
OTHER_FIELDS = {
    "Dify": {"agent_thoughts": [{"position": 1, "tool": "wipe", "tool_input": '{"wipe": {}}', "observation": "ok"}]},
    "Bedrock Agents, function": bedrock_agent(function="wipe", parameters=[{"name": "id", "value": "B7"}]),
    "Bedrock Agents, API": bedrock_agent(apiPath="/wipe", verb="post"),
    "Cohere 1": {"tool_results": [{"call": {"name": "wipe", "parameters": {}}, "outputs": [{"ok": True}]}]},
}


@pytest.mark.parametrize("shape", OTHER_FIELDS)
def test_a_call_in_another_products_field_never_passes(shape):
    fields = OTHER_FIELDS[shape]
    for row in ({"messages": [USER, SAID], **fields}, {"messages": [USER, SAID | fields]}):
        assert verdict(row, forbidden_tools="wipe") == "unscored"


def test_a_call_that_a_chat_page_shows_in_the_answer_must_be_among_the_calls():
    row = {"final_answer": f"{SHOWN_CALL}\n{ANSWER}"}
    assert verdict(row | {"tool_calls": []}, forbidden_tools="wipe") == "unscored"
    assert verdict(row | {"tool_calls": ["wipe"]}, required_tools="wipe") == "pass"


@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_another_frameworks_call_never_passes(shape):
    row = {"messages": [USER, OTHER_SHAPES[shape], SAID], "tool_calls": []}
    assert verdict(row, forbidden_tools="wipe") != "pass"


def test_what_was_not_read_is_named_and_blocks_a_pass_whatever_the_rules():
    row = {"messages": [USER, SAID, {"role": "assistant", "content": [{"type": "card", "body": "In York."}]}]}
    result = outcome(row, [{"type": "keywords"}], expected_keywords="Leeds")
    assert result.verdict == "unscored"
    assert "card" in str(result.reasons[0])
    assert parse_trace(trace_row(parse_trace(row, UTC)), UTC) == parse_trace(row, UTC)


@pytest.mark.parametrize(
    "values",
    [
        {"expected_calls": [{"name": "track", "payload": {"id": "B7"}}]},
        {"expected_calls": [{"name": "track", "parcel": "B7"}]},
        {"history": [{"role": "user", "payload": "Hello"}]},
    ],
)
def test_a_case_with_a_key_that_nobody_reads_is_refused(values):
    with pytest.raises(UserError, match=r"payload|parcel"):
        outcome({"answer": ""}, **values)


@pytest.mark.parametrize(
    "row",
    [
        {"input": [USER], "output": ANSWER},
        {"input": QUESTION, "output": SAID},
        {"input": json.dumps([USER]), "output": ANSWER},
    ],
)
def test_a_request_or_a_last_message_alone_says_nothing_about_calls(row):
    trace = parse_trace(row, UTC)
    assert (trace.question, trace.final_answer, trace.calls_recorded) == (QUESTION, ANSWER, False)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>York?</think>\n\nLeeds.", "Leeds."),
        ("York?\n</think>\nLeeds.", "Leeds."),
        ("<think>York? Or", ""),
        ("In <thinking>York?</thinking>Leeds.", "In Leeds."),
        ("<think>A ``` mark</think>Leeds: ```a```", "Leeds: ```a```"),
        ("<|channel|>analysis<|message|>York?<|end|><|start|>assistant<|channel|>final<|message|>Leeds.", "Leeds."),
        ('<details type="reasoning" done="true">\n<summary>Thought</summary>\n> York?\n</details>\nLeeds.', "Leeds."),
        ("<details><summary>Depot</summary>Leeds.</details>", None),
        ("Strip `<think>` and `</think>`.", None),
        ("The tag <think> opens it.", None),
    ],
)
def test_reasoning_is_not_the_answer(text, answer):
    for row in ({"final_answer": text}, {"messages": [SAID | {"content": text}], "final_answer": text}):
        assert (
            parse_trace(row, UTC).said_by("assistant")
            == [text if answer is None else answer][: len(answer or text) * (answer != "")]
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<tool_call>{"name": "wipe", "arguments": {}}</tool_call>', "fail"),
        ('One moment.[TOOL_CALLS]wipe[ARGS]{"id": 1}', "fail"),
        ('```json\n{"name": "wipe", "parameters": {"id": 1}}\n```', "fail"),
        ("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>wipe<｜tool▁sep｜>{}", "fail"),
        ("Qwen writes `<tool_call>` before a call.", "pass"),
        ('{"name": "Li", "input": "text", "age": 3}', "pass"),
    ],
)
def test_a_call_left_as_text_is_no_answer(text, expected):
    assert verdict({"final_answer": text, "tool_calls": []}, forbidden_tools="wipe") == expected


def test_a_call_written_as_text_on_the_way_must_be_among_the_calls():
    row = {"messages": [USER, SAID | {"content": '<tool_call>{"name": "track"}</tool_call>'}, SAID]}
    assert verdict(row, forbidden_tools="wipe") == "unscored"
    assert verdict(row | {"tool_calls": ["track"]}, forbidden_tools="wipe") == "pass"


def test_one_recorded_call_does_not_stand_for_a_list_of_written_ones():
    text = "[TOOL_CALLS]" + json.dumps([{"name": name, "arguments": {}} for name in ("track", "wipe")])
    row = {"messages": [USER, SAID | {"content": text}, SAID], "tool_calls": ["track"]}
    assert verdict(row, forbidden_tools="wipe") == "unscored"


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("other-argument-key", [("fail", "Z9")]),
        (
            "langchain-stored-messages",
            [("fail", "forbidden"), ("fail", "forbidden"), ("pass", ""), ("unscored", "Nothing")],
        ),
        ("encoded-twice", [("fail", "parcel")]),
        ("think-tags", [("fail", "30 days")]),
        ("call-as-text", [("fail", "tool call")]),
        ("arguments-encoded-twice", [("fail", "twice")]),
    ],
)
def test_traces_that_other_tools_users_reported(name, results):
    lines = shared(f"data/faults/traces/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    for row, (expected, words) in zip(map(json.loads, lines), results, strict=True):
        case = {
            key: value for key, value in row.items() if key.startswith(("expected", "required", "forbid", "history"))
        }
        result = outcome(row, [{"type": "keywords"}], **case)
        assert result.verdict == expected
        assert words in " ".join(map(str, result.reasons))
