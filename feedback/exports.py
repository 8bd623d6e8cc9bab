from collections.abc import Iterator
from typing import Any

from evalhub.models import Project
from feedback.models import FeedbackImport
from feedback.parsing.record import feedback_row
from feedback.parsing.rejected import ADDED_COLUMNS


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
    """To correct and import again. The added columns come first, so that no stray cell is beyond them."""
    for row in job.rejected_rows.iterator():
        added = dict(zip(ADDED_COLUMNS, [str(job.source), row.file, row.line, str(row.reason)], strict=True))
        yield added | {name: value for name, value in row.values.items() if name not in added}
