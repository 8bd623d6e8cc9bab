"""Live traces, as the SDK sends them."""

from django.utils import timezone

from evalhub.models import Run
from tests.factories import scored

NEEDS_ORDER = {"rules": [{"type": "required_params", "tool": "refund", "params": ["order"]}]}


def row(trace_id, **fields):
    call = {"name": "refund", "arguments": {"order": "A1"}}
    stated = {"input": "Refund A1.", "final_answer": "Done at level 5.", "started_at": "2026-05-03T09:00:00Z"}
    return {"trace_id": trace_id, "tool_calls": [call]} | stated | fields


def rested(run):
    """Scored, as if a live run's rest were over."""
    Run.objects.filter(pk=run.pk).update(lease_until=timezone.now())
    return scored(run)
