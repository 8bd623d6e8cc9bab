from evalhub.models import Case
from feedback.models import FeedbackEvent


def events_of_case(case: Case, limit: int = 50) -> list[FeedbackEvent]:
    """The latest, newest first by `occurred_at`."""
    return list(case.feedback_events.order_by("-occurred_at", "-pk")[:limit])
