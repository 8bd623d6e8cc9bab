"""What feedback takes from the trace that it is about."""

import re
from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Lower, Upper

from evalhub.core.privacy.masked_records import masked_entries
from evalhub.core.privacy.masking import Masker
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Turn
from evalhub.core.records.live import case_of
from evalhub.core.records.trace import TraceRecord, conversation
from evalhub.models import Project, Trace
from feedback.parsing.record import FeedbackRecord

_HEX = r"^[0-9a-fA-F-]{16,}$"  # the same id in either letter case


def traces_named(project: Project, trace_ids: Collection[str]) -> dict[str, TraceRecord]:
    """The latest of each, since a late span makes a trace that supersedes the first."""
    spellings = {name: [name, name.lower(), name.upper()] if re.search(_HEX, name) else [name] for name in trace_ids}
    traces = project.traces.filter(external_id__in=set().union(*spellings.values()), erased=False)
    latest = dict(traces.order_by("pk").values_list("external_id", "pk"))
    found = dict(project.traces.filter(pk__in=latest.values()).values_list("external_id", "record"))
    return {name: found[each] for name, names in spellings.items() for each in reversed(names) if each in found}


def has_arrived() -> Q:
    """For feedback whose awaited trace `traces_named` would find."""
    traces, awaited = Trace.objects.filter(project=OuterRef("project"), erased=False), OuterRef("awaited_trace")
    in_other_case = Exists(traces.filter(external_id__in=[Lower(awaited), Upper(awaited)]))
    return Q(Exists(traces.filter(external_id=awaited))) | Q(in_other_case, awaited_trace__regex=_HEX)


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
    missing = {name: value for name, value in found.items() if value and not getattr(record, name)}
    return record.model_copy(update=missing | {"trace_id": trace.trace_id or record.trace_id})
