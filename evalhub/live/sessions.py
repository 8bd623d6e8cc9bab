"""Live traces that share a `session_id`, read as one conversation."""

from django.db.models import QuerySet

from evalhub.models.spans import LiveTrace

MAX_TRACES = 200  # an app that sends one id for all its users has no conversation to show


def traces_of_session(trace: LiveTrace) -> QuerySet[LiveTrace]:
    """In order. Erasure takes a trace out of its session."""
    same = LiveTrace.objects.filter(project=trace.project_id, session_id=trace.session_id).exclude(session_id="")
    return same.select_related("result__trace", "result__run").defer("search_text").order_by("started_at", "pk")
