"""What feedback takes from the trace that it is about."""

import re
from collections.abc import Collection, Iterable, Sequence

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Lower, Upper
from django.utils.translation import gettext as _

from evalhub.core.messages import UserError
from evalhub.core.privacy.masked_records import masked_entries
from evalhub.core.privacy.masking import Masker
from evalhub.core.records.case import CaseRecord, ToolReply
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.live import case_of
from evalhub.core.records.trace import TraceRecord, conversation
from evalhub.core.records.turns import is_from, session_turns
from evalhub.core.values import one_line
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


def replies_of(trace: TraceRecord, mask: Masker) -> list[ToolReply]:
    """Those to the last question come first, so that a call that was also made earlier gets the later reply."""
    entries = trace.transcript
    last = max((place for place, entry in enumerate(entries) if is_from("user", entry)), default=0)
    return _replies(masked_entries([*entries[last:], *entries[:last]], mask))


def scenario_of(traces: Sequence[TraceRecord], mask: Masker) -> CaseRecord:
    """From what the user said in a session. The agent's answers are left out, since they may be what went wrong."""
    entries = masked_entries([entry for turn in session_turns(traces) for entry in turn], mask)
    asked = [entry.text for entry in entries if isinstance(entry, Turn) and entry.role == "user"]
    if not asked:
        raise UserError("feedback.no_question")
    task = _(
        "You are the person who wrote these messages to the agent, in this order. You want the same things. "
        "Give the same facts when they are needed, and write in the language of the messages."
    )
    first = case_of(traces[0])
    return CaseRecord(
        case_id="",
        input=asked[0],
        user_scenario="\n".join([task, "", *(f"{n}. {one_line(text)}" for n, text in enumerate(asked, 1))]),
        history=masked_entries([entry for entry in first.history if not is_from("system", entry)], mask),
        context=mask(first.context),
        tool_replies=_replies(entries),
    )


def _replies(entries: Iterable[Entry]) -> list[ToolReply]:
    calls = (entry for entry in entries if isinstance(entry, ToolCall))
    return [ToolReply(**call.model_dump(include=set(ToolReply.model_fields))) for call in calls]


def filled_from(trace: TraceRecord, record: FeedbackRecord, mask: Masker) -> FeedbackRecord:
    found: dict[str, object] = {"answer": mask(trace.final_answer), "case_id": trace.case_id}
    if not record.query:
        question = question_of(trace, mask)
        found |= {"query": question.input, "history": question.history, "context": question.context}
    missing = {name: value for name, value in found.items() if value and not getattr(record, name)}
    return record.model_copy(update=missing | {"trace_id": trace.trace_id or record.trace_id})
