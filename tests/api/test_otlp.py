import gzip
import io
import zlib

import pytest
from django.db import OperationalError
from django.test import Client
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from evalhub.formats.otlp import wire
from evalhub.formats.otlp.wire import JSON, PROTOBUF
from evalhub.services.keys import create_key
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
    monkeypatch.setattr("evalhub.services.keys.MAX_REQUESTS_A_MINUTE", 0)
    assert send(api, REFUND).status_code == 503
    assert project.rejections.get().code == "key.too_fast"


@pytest.mark.parametrize(("terminated", "status", "stored"), [(True, 200, 4), (False, 411, 0)])
def test_a_chunked_body_with_no_length_is_never_taken_for_empty(api, project, terminated, status, stored):
    environ = {"wsgi.input": io.BytesIO(REFUND), "wsgi.input_terminated": terminated, "CONTENT_TYPE": JSON}
    assert api.generic("POST", "/v1/traces", headers={"Transfer-Encoding": "chunked"}, **environ).status_code == status
    assert project.spans.count() == stored
