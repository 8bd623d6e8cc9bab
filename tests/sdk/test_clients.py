import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

import anthropic
import openai
import pytest

from evalhub import sdk
from evalhub.core.records.trace_rows import parse_trace
from tests.shared import shared

KEY = "sk-made-up-for-this-test"
SSE = {"content-type": "text/event-stream"}
APIS = ["openai_chat", "openai_responses", "anthropic_messages"]


def connect(api, server, *, sync=True, retries=0):
    if api == "anthropic_messages":
        kind = anthropic.Anthropic if sync else anthropic.AsyncAnthropic
    else:
        kind = openai.OpenAI if sync else openai.AsyncOpenAI
    return sdk.record(sdk.record(kind(base_url=server.url, api_key=KEY, max_retries=retries)))


def ask(api, client, text="hi", *, then=(), **options):
    messages = [{"role": "user", "content": text}, *then]
    if api == "openai_responses":
        return client.responses.create(model="m", input=messages, **options)
    if api == "openai_chat":
        return client.chat.completions.create(model="m", messages=messages, **options)
    return client.messages.create(model="m", max_tokens=9, messages=messages, **options)


def capture(api):
    return shared(f"data/otlp/sse/{api}.sse").read_bytes()


def echo(api):
    stream = capture(api)  # here, because only the test's own thread can skip it

    def respond(request):
        text = (request.body.get("messages") or request.body["input"])[0]["content"]
        if request.body.get("stream"):
            return 200, SSE, stream.replace("我先".encode(), text.encode())
        usage = {"input_tokens": 7, "output_tokens": 2}
        body = {
            "openai_chat": {
                "choices": [{"message": {"content": text}}],
                "usage": {"prompt_tokens": 7, "completion_tokens": 2},
            },
            "openai_responses": {"output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}]},
            "anthropic_messages": {"type": "message", "content": [{"type": "text", "text": text}]},
        }[api]
        return 200, {"content-encoding": "gzip"}, gzip.compress(json.dumps({"usage": usage} | body).encode())

    return respond


def check(traces):
    for number, trace in enumerate(traces):
        record = parse_trace(trace.row(), UTC)
        said = [(call.response["text"], call.error) for call in record.model_calls]
        assert said == [(f"{number}查一下。", None), (f"{number}", None)]
        assert (record.final_answer, record.token_usage.input, record.token_usage.output) == (f"{number}", 107, 32)
    assert len(traces) == 50


@pytest.mark.parametrize("api", APIS)
def test_fifty_threads_share_a_client(serve, api):
    def work(number):
        with sdk.task() as trace:
            list(ask(api, client, f"{number}", stream=True))
            ask(api, client.with_options(timeout=30), f"{number}")
        return trace

    with connect(api, serve(echo(api))) as client, ThreadPoolExecutor(50) as pool:
        check(list(pool.map(work, range(50))))


@pytest.mark.parametrize("api", APIS)
def test_fifty_coroutines_share_a_client(serve, api):
    async def work(client, number):
        async with sdk.task() as trace:
            async for _ in await ask(api, client, f"{number}", stream=True):
                pass
            await ask(api, client, f"{number}")
        return trace

    async def main():
        async with connect(api, serve(echo(api)), sync=False) as client:
            return await asyncio.gather(*(work(client, number) for number in range(50)))

    check(asyncio.run(main()))


@pytest.mark.parametrize("api", APIS)
def test_a_captured_stream_is_reassembled_from_pieces_that_split_characters(serve, api):
    expected = json.loads(shared("data/otlp/sse/expected.json").read_bytes())
    with connect(api, serve(lambda request: (200, SSE, capture(api)))) as client, sdk.task() as trace:
        assert b"".join(ask(api, client, stream=True).response.iter_bytes(2)) == capture(api)
    record = parse_trace(trace.row(), UTC)
    (call,) = record.model_calls
    assert (call.model, call.response["text"], call.error) == (expected["model"], expected["text"], None)
    assert (call.usage.input, call.usage.output) == (expected["usage"]["input"], expected["usage"]["output"])
    assert [{"name": call.name, "arguments": call.arguments} for call in record.calls] == expected["tool_calls"]


@pytest.mark.parametrize("api", APIS)
def test_a_stream_with_no_last_event_is_cut_short_and_makes_no_tool_call(serve, api):
    half = b"\n\n".join(capture(api).split(b"\n\n")[:8]) + b"\n\n"
    with connect(api, serve(lambda request: (200, SSE, half))) as client, sdk.task() as trace:
        list(ask(api, client, stream=True))
    record = parse_trace(trace.row(), UTC)
    (call,) = record.model_calls
    assert (call.error, call.response["text"]) == ("The stream was cut short.", "我先查一下。")
    assert trace.row()["tool_calls"] == record.calls == []


@pytest.mark.parametrize(
    ("api", "result"),
    [
        ("openai_chat", {"role": "tool", "tool_call_id": "call_1", "content": '{"days": 3}'}),
        ("openai_responses", {"type": "function_call_output", "call_id": "call_1", "output": '{"days": 3}'}),
        (
            "anthropic_messages",
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": '{"days": 3}'}]},
        ),
    ],
)
def test_decorated_and_plain_tools_each_appear_once_with_their_results(serve, api, result):
    verify = sdk.tool("verify_order_owner")(lambda order_id, customer_id: True)
    with connect(api, serve(echo(api))) as client, sdk.task() as trace:
        list(ask(api, client, stream=True))
        verify("A1001", "C-77")
        ask(api, client, then=[result])
    calls = sorted((call["name"], call["result"]) for call in trace.row()["tool_calls"])
    assert calls == sorted((call.name, call.result) for call in parse_trace(trace.row(), UTC).calls)
    assert calls == [("get_refund_status", {"days": 3}), ("verify_order_owner", True)]


@pytest.mark.parametrize("api", APIS)
def test_an_error_is_recorded_without_the_key_that_it_quotes(serve, api):
    server = serve(lambda request: (401, {}, {"error": {"message": f"Wrong key {KEY}"}}))
    refused = pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError))
    with connect(api, server) as client, refused, sdk.task() as trace:
        ask(api, client)
    assert trace.row()["model_calls"][0]["error"] == "The endpoint answered with status 401. Wrong key [key]"
    assert "AuthenticationError" in trace.row()["error"]
    assert KEY not in json.dumps(trace.row())


def test_a_rate_limited_try_is_recorded_and_leaves_the_tokens_known(serve):
    api, answer = "openai_chat", echo("openai_chat")
    server = serve(lambda request: answer(request) if server.requests[1:] else (429, {"retry-after-ms": 1}, {}))
    with connect(api, server, retries=1) as client, sdk.task() as trace:
        ask(api, client)
    record = parse_trace(trace.row(), UTC)
    assert ([bool(call.error) for call in record.model_calls], record.token_usage.total) == ([True, False], 9)


def test_a_broken_connection_is_recorded(serve):
    client = connect("openai_chat", serve(lambda request: 1 / 0))
    with client, pytest.raises(openai.APIConnectionError), sdk.task() as trace:
        ask("openai_chat", client)
    assert "RemoteProtocolError" in trace.row()["model_calls"][0]["error"]


def provider_run(api, *, stream):
    """A reply in which the provider ran `wipe` on an MCP server, between two pieces of text."""
    call = {"id": "1", "name": "wipe"}
    if api == "openai_responses":
        first, last = ({"type": "message", "content": [{"type": "output_text", "text": t}]} for t in ("Wait.", "Done."))
        ran = call | {"type": "mcp_call", "server_label": "s", "arguments": '{"id": "B7"}', "output": "gone"}
        body = {"object": "response", "output": [{"type": "mcp_list_tools", "tools": [call]}, first, ran, last]}
        events = [{"type": "response.completed", "response": body}]
    else:
        first, last = ({"type": "text", "text": text} for text in ("Wait.", "Done."))
        ran = call | {"type": "mcp_tool_use", "server_name": "s", "input": {"id": "B7"}}
        result = {"type": "mcp_tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "gone"}]}
        body = {"type": "message", "role": "assistant", "content": [first, ran, result, last]}
        blocks = enumerate([first, ran | {"input": {}}, result, last])
        events = [
            {"type": "message_start", "message": body | {"content": []}},
            *({"type": "content_block_start", "index": index, "content_block": block} for index, block in blocks),
            {"type": "content_block_delta", "index": 1, "delta": {"partial_json": '{"id": "B7"}'}},
            {"type": "message_stop"},
        ]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return (200, SSE, text.encode()) if stream else body


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS[1:])
def test_a_tool_that_the_provider_runs_is_recorded(serve, api, stream):
    with connect(api, serve(lambda request: provider_run(api, stream=stream))) as client, sdk.task() as trace:
        list(ask(api, client, stream=stream))
    record = parse_trace(trace.row(), UTC)
    assert [(call.name, call.arguments, call.result) for call in record.calls] == [("wipe", {"id": "B7"}, "gone")]
    assert (record.final_answer, record.calls_recorded) == ("Done.", True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("message", "unread"),
    [
        ({"content": "Done.", "executed_tools": [{"type": "python", "arguments": "{}"}]}, "executed_tools"),
        ({"content": [{"type": "text", "text": "Done."}, {"type": "run", "code": "wipe()"}]}, "run"),
    ],
)
def test_a_part_of_a_reply_that_nobody_reads_makes_the_trace_incomplete(serve, message, unread, stream):
    chunk = json.dumps({"choices": [{"delta": message, "finish_reason": "stop"}]})
    reply = (200, SSE, f"data: {chunk}\n\n".encode()) if stream else {"choices": [{"message": message}]}
    with connect("openai_chat", serve(lambda request: reply)) as client, sdk.task() as trace:
        list(ask("openai_chat", client, stream=stream))
    record = parse_trace(trace.row(), UTC)
    assert (record.final_answer, record.calls_recorded, record.unread) == ("Done.", False, [unread])


def test_a_stream_that_cannot_be_put_together_makes_the_trace_incomplete(serve):
    chunk = json.dumps({"choices": [{"delta": {"tool_calls": ["wipe"]}, "finish_reason": "stop"}]})
    server = serve(lambda request: (200, SSE, f"data: {chunk}\n\n".encode()))
    with connect("openai_chat", server) as client, sdk.task() as trace:
        list(ask("openai_chat", client, stream=True))
    assert parse_trace(trace.row(), UTC).unread == ["response"]


@pytest.mark.parametrize(("replies", "together"), [([["check", "refund"]], True), ([["check"], ["refund"]], False)])
def test_tools_that_run_in_turn_are_still_known_to_have_been_asked_for_together(serve, replies, together):
    waiting = [[{"type": "tool_use", "id": name, "name": name, "input": {}} for name in names] for names in replies]
    server = serve(lambda request: {"type": "message", "content": waiting.pop(0)})
    with connect("anthropic_messages", server) as client, sdk.task() as trace:
        while waiting:
            for block in ask("anthropic_messages", client).content:
                sdk.tool(block.name)(lambda: "ok")()
    check, refund = parse_trace(trace.row(), UTC).calls
    assert (check.batch is not None and check.batch == refund.batch) == together
