"""What feedback takes from the trace that it is about."""

from collections.abc import Collection

from evalhub.formats.feedback.record import FeedbackRecord
from evalhub.formats.live import case_of
from evalhub.formats.masked_records import masked_entries
from evalhub.formats.masking import Masker
from evalhub.formats.records import CaseRecord, TraceRecord, Turn, conversation
from evalhub.models import Project


def traces_named(project: Project, trace_ids: Collection[str]) -> dict[str, TraceRecord]:
    """The latest of each, since a late span makes a trace that supersedes the first."""
    traces = project.traces.filter(outside_id__in=trace_ids, blanked=False)
    latest = dict(traces.order_by("pk").values_list("outside_id", "pk"))
    return dict(project.traces.filter(pk__in=latest.values()).values_list("outside_id", "record"))


def question_of(trace: TraceRecord, mask: Masker) -> CaseRecord:
    """The question that the final answer replies to, and what came before it. The agent brings its own prompt."""
    case = case_of(trace)
    said = [entry for entry in conversation(case, trace) if not (isinstance(entry, Turn) and entry.role == "system")]
    asked = {place: entry.text for place, entry in enumerate(said) if isinstance(entry, Turn) and entry.role == "user"}
    last = max(asked)
    history = [entry.model_copy(update={"step": None}) for entry in said[:last]]
    return CaseRecord(
        case_id="", input=mask(asked[last]), history=masked_entries(history, mask), context=mask(case.context)
    )


def filled_from(trace: TraceRecord, record: FeedbackRecord, mask: Masker) -> FeedbackRecord:
    found: dict[str, object] = {"answer": mask(trace.final_answer), "case_id": trace.case_id}
    if not record.query:
        question = question_of(trace, mask)
        found |= {"query": question.input, "history": question.history, "context": question.context}
    return record.model_copy(
        update={name: value for name, value in found.items() if value and not getattr(record, name)}
    )
