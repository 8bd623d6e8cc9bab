from collections.abc import Iterator
from typing import Any

from evalhub.formats.feedback.record import feedback_row
from evalhub.models import Project
from feedback.models import FeedbackImport


def feedback_rows(project: Project) -> Iterator[dict[str, Any]]:
    """`case_id` is the case that the event belongs to, whether the row named it or asked its question."""
    zone = project.config.zone
    events = project.feedback_events.select_related("case").order_by("pk")
    for event in events.iterator():
        row = feedback_row(event.record)
        row["timestamp"] = row["timestamp"] and row["timestamp"].astimezone(zone).isoformat()
        row["case_id"] = event.case.case_id if event.case else row["case_id"]
        yield row | {"reasons": event.signals.reasons}


def rejected_rows(job: FeedbackImport) -> Iterator[dict[str, Any]]:
    """Mend these and import them: the three added columns are left out again."""
    for row in job.rejected_rows.iterator():
        yield row.values | {"rejected_file": row.file, "rejected_line": row.line, "rejected_because": str(row.reason)}
