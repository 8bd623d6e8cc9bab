from typing import Any

from ninja import Router, Schema

from evalhub.api.auth import IngestKey
from evalhub.common.access import ApiRequest
from evalhub.live.intake import receive_traces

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


@router.post("/traces", response=TraceReceipt, auth=IngestKey())
def send_traces(request: ApiRequest, body: SentTraces) -> TraceReceipt:
    """Add production traces to the live run of their day. A trace whose `trace_id` is already stored is skipped."""
    receipt = receive_traces(request.auth, body.traces)
    rejected = [RejectedTrace(index=index, reason=str(reason)) for index, reason in receipt.rejected.items()]
    return TraceReceipt(accepted=receipt.accepted, duplicates=receipt.duplicates, rejected=rejected)
