"""What feedback takes from the trace that it is about."""

from collections.abc import Collection

from evalhub.formats.feedback.record import FeedbackRecord, masked_entries
from evalhub.formats.masking import Masker
from evalhub.formats.records import Entry, TraceRecord, Turn
from evalhub.models import Project


def traces_named(project: Project, trace_ids: Collection[str]) -> dict[str, TraceRecord]:
    """The latest of each, since a late span makes a trace that supersedes the first."""
    latest = dict(project.traces.filter(outside_id__in=trace_ids).order_by("pk").values_list("outside_id", "pk"))
    return dict(project.traces.filter(pk__in=latest.values()).values_list("outside_id", "record"))


def question_of(trace: TraceRecord, mask: Masker) -> tuple[str, list[Entry]]:
    """The question that the final answer replies to, and what came before it. The agent brings its own prompt."""
    said = [entry for entry in trace.transcript if not (isinstance(entry, Turn) and entry.role == "system")]
    asked = {place: entry.text for place, entry in enumerate(said) if isinstance(entry, Turn) and entry.role == "user"}
    if not asked:
        return mask(trace.input), []
    last = max(asked)
    history = [entry.model_copy(update={"step": None}) for entry in said[:last]]
    return mask(asked[last]), masked_entries(history, mask)


def filled_from(trace: TraceRecord, record: FeedbackRecord, mask: Masker) -> FeedbackRecord:
    found: dict[str, object] = {"answer": mask(trace.final_answer), "case_id": trace.case_id}
    if not record.query:
        found["query"], found["history"] = question_of(trace, mask)
    return record.model_copy(
        update={name: value for name, value in found.items() if value and not getattr(record, name)}
    )
