from typing import Annotated, Any

from ninja import Field, Query, Router, Schema

from evalhub.api.auth import IngestKey
from evalhub.common.access import ApiRequest
from evalhub.live.intake import receive_traces
from evalhub.live.spans import spans_of_test

router = Router(tags=["traces"])


class SentTraces(Schema):
    traces: list[Any]


class RejectedTrace(Schema):
    index: int
    reason: str


class TraceReceipt(Schema):
    accepted: int
    duplicates: int
    rejected: list[RejectedTrace]


class TestSpans(Schema):
    spans: list[dict[str, Any]] | None


@router.post("/traces", response=TraceReceipt, auth=IngestKey())
def send_traces(request: ApiRequest, body: SentTraces) -> TraceReceipt:
    """Add production traces to the live run of their day. A trace whose `trace_id` is already stored is skipped."""
    receipt = receive_traces(request.auth, body.traces)
    rejected = [RejectedTrace(index=index, reason=str(reason)) for index, reason in receipt.rejected.items()]
    return TraceReceipt(accepted=receipt.accepted, duplicates=receipt.duplicates, rejected=rejected)


@router.get("/test-spans", response=TestSpans)
def get_test_spans(request: ApiRequest, trace_id: Query[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]]) -> TestSpans:
    """The spans that an agent has sent for a test's `traceparent`. `null` if the project cannot receive any."""
    spans = spans_of_test(request.auth, trace_id)
    return TestSpans(spans=None if spans is None else [span.model_dump(mode="json") for span in spans])
