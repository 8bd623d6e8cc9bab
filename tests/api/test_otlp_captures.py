"""Requests from real exporters, through the endpoint and the tick, against what the agent itself logged."""

import json
import random
from datetime import timedelta

import pytest

from evalhub.core.adapters.otlp.wire import PROTOBUF
from evalhub.live import assembly
from evalhub.models import Result
from tests.shared import shared
from tests.spans import captured

WITH_CONTENT = ["openinference", "otel_genai", "otel_genai_agent", "pydantic_ai", "openllmetry_legacy", "js_json"]
WITHOUT_CONTENT = ["otel_genai_no_content", "otel_openai_v2_true"]


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(assembly, "QUIET", timedelta(0))


def counted(project):
    return {result.trace.external_id: result.trace.record for result in Result.objects.filter(run__branch="")}


def found_in(records):
    """With no parent span, the last of the traces holds the whole run, and each holds its own model call."""
    last = records[-1]
    responses = [call.response or {"tool_calls": []} for record in records for call in record.model_calls]
    return {
        "input": last.question,
        "tool_names_and_arguments": [(call.name, call.arguments) for call in last.calls],
        "tool_call_ids": [call["id"] for response in responses for call in response["tool_calls"]],
        "tool_results": [call.result for call in last.calls],
        "tool_error_flag": [call.error is not None for call in last.calls],
        "final_answer": last.final_answer,
        "response_model": last.model,
        "usage": [sum(getattr(record.token_usage, side) for record in records) for side in ("input", "output")],
        "cached_usage": sum(record.metadata.get("cached_input_tokens", 0) for record in records),
    }


def logged_in(truth, flagged):
    calls = truth["tool_calls"]
    return {
        "input": truth["input"],
        "tool_names_and_arguments": [(call["name"], call["arguments"]) for call in calls],
        "tool_call_ids": [call["id"] for call in calls],
        "tool_results": [c["text_sent_to_model"] if c["error"] and not flagged else c["result"] for c in calls],
        "tool_error_flag": [call["error"] is not None for call in calls],
        "final_answer": truth["final_answer"] or "",
        "response_model": truth["response_model"] or truth["request_model"],
        "usage": [truth["usage"]["input"], truth["usage"]["output"]],
        "cached_usage": truth["usage"]["cached_input"],
    }


@pytest.mark.parametrize("seed", [None, 1, 2], ids=["in order", "shuffled and twice", "with a tick after each"])
@pytest.mark.parametrize("folder", WITH_CONTENT + WITHOUT_CONTENT)
def test_every_capture_rebuilds_the_facts_that_its_spans_hold(api, project, folder, seed):
    requests = captured(folder)
    if seed:
        requests = random.Random(seed).sample(requests * 2, len(requests) * 2)
    for body, content_type in requests:
        assert api.post("/v1/traces", body, content_type=content_type).status_code == 200
        if seed == 2:
            assembly.assemble_due()
    assembly.assemble_due()

    traces = counted(project)
    assert len(traces) == Result.objects.filter(run__branch="").count()
    for truth in json.loads(shared(f"data/otlp/{folder}/expected.json").read_bytes())["traces"]:
        marks = truth.get("found_in_spans") or dict.fromkeys(logged_in(truth, True), True)
        facts = [fact for fact, is_found in marks.items() if is_found]
        if not facts:
            assert traces.keys().isdisjoint(truth["trace_ids"])
            continue
        records = sorted((traces[trace_id] for trace_id in truth["trace_ids"]), key=lambda each: each.started_at)
        found, logged = found_in(records), logged_in(truth, marks["tool_error_flag"])
        assert {fact: found[fact] for fact in facts} == {fact: logged[fact] for fact in facts}
        assert [record.calls_recorded for record in records] == [False] * (len(records) - 1) + [folder in WITH_CONTENT]
        error = truth["run_error"]
        assert records[-1].error == (error and f"{error['type']}: {error['message']}")


@pytest.mark.parametrize(("dialect", "first_call"), [("openinference", 0), ("openllmetry_legacy", 13)])
def test_a_span_over_the_attribute_cap_keeps_what_survived_and_is_incomplete(api, project, dialect, first_call):
    truth = json.loads(shared("data/otlp/edge/expected.json").read_bytes())["truth"]
    body = shared(f"data/otlp/edge/{dialect}_attribute_overflow.pb.gz").read_bytes()
    api.post("/v1/traces", body, content_type=PROTOBUF, headers={"Content-Encoding": "gzip"})
    assembly.assemble_due()

    (trace,) = counted(project).values()
    calls = [(call["arguments"], call["result"]) for call in truth["tool_calls"][first_call:]]
    assert [(call.arguments, call.result) for call in trace.calls] == calls
    assert trace.question == ("" if first_call else truth["input"])
    assert (trace.final_answer, trace.model) == (truth["final_answer"], truth["response_model"])
    assert trace.token_usage.model_dump() == truth["usage"]
    assert not trace.calls_recorded
