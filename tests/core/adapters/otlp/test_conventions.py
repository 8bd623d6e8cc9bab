"""Each convention's form of one run, and what becomes of it when part of it cannot be read."""

import json
import random

import pytest

from evalhub.core.adapters.otlp.reading import read_span
from evalhub.core.adapters.otlp.rebuilding import rebuild
from evalhub.core.adapters.otlp.wire import JSON, PROTOBUF, read_export
from evalhub.core.config.settings import Config
from evalhub.core.records.case import ExpectedCall
from evalhub.core.records.live import case_of
from evalhub.core.scoring.checks import check_rules
from evalhub.core.scoring.judging import Judgement
from evalhub.core.scoring.verdict import conclude
from tests.shared import shared
from tests.spans import START, TRACE_ID, calls, chat, rebuilt, replies, says, span, tool

QUESTION, ANSWER = "Refund A1.", "Refunded."
OK = {"authorized": True}
AUTH = {"type": "auth_check", "tool": "check", "guards": ["refund"], "success": OK}
CHECK, REFUND = ("c1", "check", {"order": "A1"}), ("c2", "refund", {"order": "A1"})


# Each writes the attributes of a model span that says some text and asks for some calls, as (id, name, arguments).
def genai(text, asked):
    parts = [{"type": "tool_call", "id": i, "name": n, "arguments": a} for i, n, a in asked]
    output = {"role": "assistant", "parts": [{"type": "text", "content": text}, *parts]}
    messages = {"gen_ai.input.messages": [says("user", QUESTION)], "gen_ai.output.messages": [output]}
    return {"gen_ai.operation.name": "chat"} | messages


def openinference(text, asked):
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": QUESTION,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": text,
    }
    for place, (i, n, a) in enumerate(asked, 1):  # as for the Responses API, each call is a message
        call = f"llm.output_messages.{place}.message.tool_calls.0.tool_call"
        attributes |= {f"{call}.id": i, f"{call}.function.name": n, f"{call}.function.arguments": a}
    return attributes


def openllmetry(text, asked):
    attributes = {"llm.request.type": "chat", "gen_ai.prompt.0.content": QUESTION, "gen_ai.completion.0.content": text}
    for place, (i, n, a) in enumerate(asked):
        call = f"gen_ai.completion.0.tool_calls.{place}"
        attributes |= {f"{call}.id": i, f"{call}.name": n, f"{call}.arguments": a}
    return attributes


def vercel_ai(text, asked):
    return {
        "ai.operationId": "ai.streamText.doStream",
        "ai.prompt.messages": [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}],
        "ai.response.text": text,
        "ai.response.toolCalls": [{"toolCallId": i, "toolName": n, "input": a} for i, n, a in asked],
    }


# The attribute and value that mark a tool span, and the attributes of its name, arguments and result.
TOOL_SPANS = {
    genai: "gen_ai.operation.name execute_tool gen_ai.tool.name gen_ai.tool.call.arguments gen_ai.tool.call.result",
    openinference: "openinference.span.kind TOOL tool.name input.value output.value",
    openllmetry: "traceloop.span.kind tool traceloop.entity.name traceloop.entity.input traceloop.entity.output",
    vercel_ai: "ai.operationId ai.toolCall ai.toolCall.name ai.toolCall.args ai.toolCall.result",
}
each_convention = pytest.mark.parametrize("convention", TOOL_SPANS)


def ran(convention, call, result=OK):
    marker, kind, *keys = TOOL_SPANS[convention].split()
    return {marker: kind} | dict(zip(keys, [*call[1:], result], strict=True))


def run(*steps):
    return rebuilt(span(1), *(span(number, attributes, name="step") for number, attributes in enumerate(steps, 2)))


def checked_refund(convention, result=OK):
    checking = [convention("", [CHECK]), ran(convention, CHECK, result)]
    return [*checking, convention("", [REFUND]), ran(convention, REFUND), convention(ANSWER, [])]


def verdict(trace, rules=(), **expectations):
    config = Config.model_validate({"rules": list(rules)})
    findings = check_rules(case_of(trace).model_copy(update=expectations), trace, config.rules, config.tools)
    return conclude(findings, Judgement(), config, 0.7).verdict


@each_convention
def test_every_convention_gives_the_same_trace(convention):
    trace = run(*checked_refund(convention))
    assert [(call.name, call.arguments, call.result) for call in trace.calls] == [(*CHECK[1:], OK), (*REFUND[1:], OK)]
    assert (trace.question, trace.final_answer, trace.calls_recorded) == (QUESTION, ANSWER, True)
    assert verdict(trace, [AUTH]) == "pass"


@each_convention
def test_a_check_asked_for_with_its_guarded_call_does_not_count_though_it_ran_first(convention):
    tools = [ran(convention, CHECK), ran(convention, REFUND)]
    assert verdict(run(convention("", [CHECK, REFUND]), *tools, convention(ANSWER, [])), [AUTH]) == "fail"


@pytest.mark.parametrize(("heard", "expected"), [([], "fail"), ([calls(*CHECK[1:]), replies(OK)], "pass")])
def test_a_check_that_ends_after_the_model_is_asked_counts_only_if_the_input_holds_its_reply(heard, expected):
    asked = [says("user", QUESTION)]
    trace = rebuilt(
        span(1),
        chat(2, asked, calls(*CHECK[1:])),
        tool(3, *CHECK[1:], OK, endTimeUnixNano=str(START + 5 * 10**9)),
        chat(4, [*asked, *heard], calls(*REFUND[1:], "c2")),
        tool(6, *REFUND[1:]),
        chat(7, asked, says("assistant", ANSWER)),
    )
    assert verdict(trace, [AUTH]) == expected


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("openinference_gemini", ("getOrder", {"orderId": "A1"}, {"status": "shipped"})),
        ("openinference_anthropic", ("getOrder", {"orderId": "A1"}, {"status": "shipped"})),
        ("otel_responses_preamble", ("file_search", {"queries": ["A1"]}, None)),
        ("vercel_ai_6", ("getOrder", {"orderId": "A1"}, {"status": "shipped"})),
    ],
)
def test_captures_of_one_call_and_an_answer(folder, expected):
    files = shared(f"data/faults/otlp/{folder}").iterdir()
    batches = [read_export(file.read_bytes(), JSON if file.suffix == ".json" else PROTOBUF) for file in files]
    trace = rebuild(TRACE_ID, [read_span(sent) for batch in batches for sent in batch.spans])
    assert [(call.name, call.arguments, call.result) for call in trace.calls] == [expected]
    assert trace.question.startswith("Where is order A1?")
    assert (trace.final_answer, trace.unread, trace.calls_recorded) == ("Order A1 has shipped.", [], True)


@pytest.mark.parametrize("authorized", [True, False])
@pytest.mark.parametrize(
    "written",
    [lambda result: {"type": "tool", "data": {"content": json.dumps(result), "status": "success"}}, str],
    ids=["LangGraph", "OpenAI Agents SDK"],
)
def test_a_result_is_read_as_its_framework_writes_it(written, authorized):
    trace = run(*checked_refund(openinference, written({"authorized": authorized})))
    assert verdict(trace, [AUTH]) == ("pass" if authorized else "fail")


def test_a_handoff_is_one_call():
    moved = {"openinference.span.kind": "TOOL", "input.value": "Triage", "output.value": "Refunds"}
    trace = rebuilt(
        span(1),
        span(2, openinference("", [("c1", "transfer_to_refunds", {})])),
        span(3, moved, name="handoff to Refunds"),
        span(4, openinference(ANSWER, [])),
    )
    assert ([call.name for call in trace.calls], trace.calls_recorded) == (["transfer_to_refunds"], True)


def state(*asked):
    listed = [{"id": i, "name": n, "args": a, "type": "tool_call"} for i, n, a in asked]
    return {"messages": [{"type": "ai", "data": {"content": "", "tool_calls": listed}}]}


@pytest.mark.parametrize(("before", "unread"), [([], ["output.value"]), ([("c0", "wipe", {})], [])])
def test_a_frameworks_state_may_hold_only_calls_that_the_trace_shows_or_that_came_before(before, unread):
    after = state(("c0", "wipe", {}), CHECK, REFUND)
    graph = {"openinference.span.kind": "CHAIN", "input.value": state(*before), "output.value": after}
    assert run(*checked_refund(openinference), graph).unread == unread


def test_a_call_that_the_provider_ran_is_read_from_the_vendors_response():
    called = {"type": "mcp_call", "id": "m1", "name": "wipe", "arguments": "{}", "output": "done"}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    trace = run(openinference(ANSWER, []) | {"output.value": {"object": "response", "output": [called, said]}})
    assert verdict(trace, forbidden_tools=["wipe"]) == "fail"


def test_the_first_of_several_choices_is_the_answer():
    choices = {"gen_ai.request.choice.count": 2, "gen_ai.output.messages": [says("assistant", t) for t in "AB"]}
    trace = run(genai("", []) | choices)
    assert (trace.final_answer, trace.calls_recorded) == ("A", True)


@each_convention
def test_reasoning_is_not_the_answer(convention):
    assert run(convention(f"<think>Say no.</think>{ANSWER}", [])).final_answer == ANSWER


def test_what_was_not_understood_is_named_and_its_value_is_not_kept():
    output = {"role": "assistant", "parts": [{"type": "text", "content": ANSWER}, {"type": "act", "do": "secret"}]}
    trace = run(genai("", []) | {"gen_ai.output.messages": [output], "gen_ai.output.steps": "secret"})
    assert (trace.unread, trace.calls_recorded) == (["act", "gen_ai.output.steps"], False)
    assert "secret" not in trace.model_dump_json()


def test_an_apps_own_attributes_leave_the_trace_whole():
    own = {"code.function.name": "ask", "app.tenant": "north", "app.flags": {"beta": True}, "app.retries": 2}
    assert run(*(attributes | own for attributes in checked_refund(genai))).calls_recorded


def test_a_model_that_stopped_for_a_tool_must_show_the_call():
    assert not run(genai(ANSWER, []) | {"gen_ai.response.finish_reasons": ["tool_calls"]}).calls_recorded


def disguised(data, word, chance):
    """With one key on the way to `word` renamed, or its value wrapped."""
    if isinstance(data, list):
        return [disguised(item, word, chance) if word in json.dumps(item) else item for item in data]
    key = next(key for key, value in data.items() if word in json.dumps(value))
    value, new = data[key], chance.choice(["payload", "x", "v2", "details", "body"])
    others = {name: each for name, each in data.items() if name != key}
    if isinstance(value, list | dict) and chance.random() < 0.6:
        return others | {key: disguised(value, word, chance)}
    pieces = key.split(".")
    place = chance.randrange(len(pieces))
    renamed, nested = [*pieces[:place], new, *pieces[place + 1 :]], [*pieces[:place], new, *pieces[place:]]
    forms = [(".".join(renamed), value), (".".join(nested), value), (f"{key}.{new}", value), (key, {new: value})]
    return others | dict([chance.choice(forms)])


@each_convention
@pytest.mark.parametrize("holder", ["model", "tool"])
@pytest.mark.parametrize("word", ["wipe", "B2"], ids=["a forbidden call", "a wrong argument"])
def test_a_renamed_or_wrapped_attribute_never_gets_a_pass(convention, holder, word):
    def judged(attributes):
        trace = run(
            *([attributes] if holder == "model" else [convention("Wait.", []), attributes]), convention(ANSWER, [])
        )
        if word == "wipe":
            return verdict(trace, forbidden_tools=["wipe"])
        return verdict(trace, expected_calls=[ExpectedCall(name="refund", arguments={"order": "A1"})])

    def holding(call):
        return convention("One moment.", [call]) if holder == "model" else ran(convention, call)

    bad = holding(("c1", "wipe", {"order": "A1"}) if word == "wipe" else ("c1", "refund", {"order": "B2"}))
    assert (judged(holding(REFUND)), judged(bad)) == ("pass", "fail")
    chance = random.Random(13)
    for _ in range(60):
        attributes = disguised(bad, word, chance)
        assert judged(attributes) != "pass", json.dumps(attributes)
