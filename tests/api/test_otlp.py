import gzip
import io
import zlib
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.test import Client
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from evalhub.core.adapters.otlp import wire
from evalhub.core.adapters.otlp.wire import JSON, PROTOBUF
from evalhub.live import assembly
from evalhub.live.intake import receive_traces
from evalhub.maintenance.erasure import erase
from evalhub.projects.keys import create_key
from tests.spans import TRACE_ID, body, captured, refund, span

REFUND = body(*refund())


def send(client, data, content_type=JSON, path="/v1/traces", **headers):
    return client.generic("POST", path, data, CONTENT_TYPE=content_type, headers=headers)


def test_success_is_empty_and_in_the_encoding_of_the_request(api):
    for data, content_type, expected in [(REFUND, JSON, b"{}"), (captured("otel_genai")[0][0], PROTOBUF, b"")]:
        for sent in (data, b""):
            response = send(api, sent, content_type)
            assert (response.status_code, response["Content-Type"], response.content) == (200, content_type, expected)


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/traces/"])
def test_it_takes_a_key_and_never_redirects(project, path):
    key = create_key(project, "exporter", ingest_only=True)
    for authorization, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {key}", 200)]:
        client = Client(enforce_csrf_checks=True, headers={"Authorization": authorization})
        assert send(client, REFUND, "application/json; charset=utf-8", path).status_code == status
        assert client.get(path).status_code == 405


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_packed_body_is_limited_after_unpacking(api, project, monkeypatch, encoding, pack):
    monkeypatch.setattr(wire, "MAX_BODY_BYTES", len(REFUND))
    statuses = [
        send(api, data, **{"Content-Encoding": encoding}).status_code
        for data in (pack(REFUND), pack(REFUND + b" "), pack(REFUND)[:-9], REFUND)
    ]
    assert statuses == [200, 413, 400, 400]
    assert project.spans.count() == 4


def field(number, content):
    """A length-delimited protobuf field, of under 16 KB."""
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def in_a_span(content):
    return field(1, field(2, field(2, content)))


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        (field(1, field(2, b"\x12\x00" * 2000)), PROTOBUF),
        (b"\x0a\x00" * 2000, PROTOBUF),
        (in_a_span(b"\x4a\x00" * 2000), PROTOBUF),
        (in_a_span(b"\x5a\x00" * 2000), PROTOBUF),
        (in_a_span(field(9, field(2, field(5, b"\x0a\x00" * 2000)))), PROTOBUF),
        (in_a_span(field(9, field(2, field(1, b"[" + b"{}," * 2000)))), PROTOBUF),
        (body(*[{}] * 20), JSON),
        (body({"events": [{}] * 2000}), JSON),
    ],
    ids=["spans", "resources", "attributes", "events", "a list", "JSON in an attribute", "JSON spans", "JSON events"],
)
def test_too_many_small_things_are_refused_before_they_are_built(api, monkeypatch, data, content_type):
    monkeypatch.setattr(wire, "MAX_VALUES", 1000)
    monkeypatch.setattr(wire, "MAX_SPANS", 10)
    monkeypatch.setattr("google.protobuf.json_format.ParseDict", None)
    spoilt = data if content_type == JSON else b"\x0a\x01\x0f" + data  # decoding it gives 400
    assert send(api, spoilt, content_type).status_code == 413


def test_counting_lets_a_real_request_through(api, project, monkeypatch):
    monkeypatch.setattr(wire, "MAX_VALUES", 1000)
    data = max((data for data, _ in captured("openinference")), key=len)
    assert len(data) > 2000
    assert [send(api, sent, PROTOBUF).status_code for sent in (data, data[:-9])] == [200, 400]


@pytest.mark.parametrize(
    "data", [b"{", b"[]", b"\xff", b'{"resourceSpans": [1]}', b'{"resourceSpans": 1}', b"[" * 9999]
)
def test_undecodable_json_is_a_400_that_the_project_hears_of(api, project, data):
    response = send(api, data)
    assert (response.status_code, response.json()) == (400, {"message": "The body is not an OTLP trace export."})
    assert list(project.rejections.values_list("code", "unit", "count")) == [("otlp.undecodable", "requests", 1)]


def test_a_protobuf_failure_is_an_rpc_status(api):
    response = send(api, b"\xff\xff", PROTOBUF)
    assert (response.status_code, Status.FromString(response.content).message[:8]) == (400, "The body")


def test_other_content_types_and_encodings_are_refused(api):
    assert send(api, REFUND, "text/plain").status_code == 415
    assert send(api, REFUND, **{"Content-Encoding": "br"}).status_code == 415


def test_invalid_ids_cost_only_their_own_spans(api, project):
    bad = [span(2, trace_id="0" * 32), span(3, trace_id="abc"), span(4, spanId="zz" * 8), span(5, parentSpanId="01")]
    good = span(1, trace_id=TRACE_ID.upper(), startTimeUnixNano=1777800000123456789, unknownKey=1)
    response = send(api, body(good, *bad))
    assert response.json()["partialSuccess"]["rejectedSpans"] == "4"
    assert [(row.trace_id, row.record.start) for row in project.spans.all()] == [(TRACE_ID, 1777800000123456789)]
    assert project.rejections.get().count == 4

    spoilt = captured("otel_genai")[0][0].replace(bytes.fromhex(first_trace_id("otel_genai")), bytes(16))
    assert (
        ExportTraceServiceResponse.FromString(send(api, spoilt, PROTOBUF).content).partial_success.rejected_spans == 3
    )


def first_trace_id(folder):
    return wire.read_export(*captured(folder)[0]).spans[0].trace_id


def test_storage_trouble_asks_for_a_quick_retry(api, monkeypatch):
    def locked(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr("evalhub.api.otlp.receive_spans", locked)
    response = send(api, REFUND)
    assert (response.status_code, response["Retry-After"]) == (503, "2")


def test_a_key_past_its_rate_is_told_to_retry_and_the_project_hears_of_it(api, project, monkeypatch):
    monkeypatch.setattr("evalhub.projects.keys.MAX_REQUESTS_A_MINUTE", 0)
    assert send(api, REFUND).status_code == 503
    assert project.rejections.get().code == "key.too_fast"


@pytest.mark.parametrize(("terminated", "status", "stored"), [(True, 200, 4), (False, 411, 0)])
def test_a_chunked_body_with_no_length_is_never_taken_for_empty(api, project, terminated, status, stored):
    environ = {"wsgi.input": io.BytesIO(REFUND), "wsgi.input_terminated": terminated, "CONTENT_TYPE": JSON}
    assert api.generic("POST", "/v1/traces", headers={"Transfer-Encoding": "chunked"}, **environ).status_code == status
    assert project.spans.count() == stored


@pytest.mark.parametrize("assembled", [True, False], ids=["a trace", "spans that were waiting"])
def test_an_erased_trace_that_is_sent_again_is_not_stored(api, project, monkeypatch, assembled):
    monkeypatch.setattr(assembly, "QUIET", timedelta(0))
    monkeypatch.setattr("evalhub.maintenance.erasure.vacuum", lambda: True)
    _, *children = refund("My secret.")
    sent = body(span(1, {"user.id": "u7"}), *children)
    send(api, sent)
    if assembled:
        assembly.assemble_due()
    erase(project, ["u7"])

    assert send(api, sent).status_code == 200
    assert receive_traces(project, [{"trace_id": TRACE_ID, "input": "My secret.", "final_answer": "Ok"}]).accepted == 0
    assert not project.spans.exists()
    assert not project.traces.filter(erased=False).exists()
    assert list(project.rejections.values_list("code", "count")) == [("otlp.erased", 4)]
