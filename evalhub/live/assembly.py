"""Building traces from waiting spans. The protocol does not mark a trace as complete, so a quiet period is used."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import zip_longest

from django.db import transaction
from django.db.models import Exists, Max, OuterRef
from django.utils import timezone

from evalhub.common.bulk import in_batches
from evalhub.common.priority import short_batches
from evalhub.core.adapters.otlp.rebuilding import rebuild
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.messages import Message, message
from evalhub.live.intake import Arrival, add_traces, supersede
from evalhub.live.runs import lock_intake
from evalhub.live.spans import count_rejection
from evalhub.models import Project
from evalhub.models.spans import LiveTrace, Span

QUIET = timedelta(seconds=8)  # for a trace with its root; exporters send every 5 seconds
ROOTLESS = timedelta(minutes=10)
KEPT = timedelta(days=1)
MAX_SPANS = 5000  # of one trace
BATCH = 250  # traces
SWEEP = 20_000  # spans
TIME_BUDGET = 4.5  # seconds, so that one tick's work is done before the next begins

logger = logging.getLogger(__name__)


@dataclass
class _Gathered:
    trace_id: str
    spans: list[SpanRecord] = field(default_factory=list)
    count: int = 0
    waiting: list[int] = field(default_factory=list)  # primary keys


def assemble_due() -> None:
    """For the tick. Safe to run twice at once, and three indexed queries when nothing is due."""
    ends_at = time.monotonic() + TIME_BUDGET
    for project, trace_ids in _due():
        gathered = _gather(project, trace_ids)
        _store(project, [(trace, _rebuilt(trace)) for trace in gathered])
        if time.monotonic() > ends_at:
            break
    expired = Span.objects.filter(waiting=False, received_at__lt=timezone.now() - KEPT)
    for batch in short_batches(list(expired.values_list("pk", flat=True)[:SWEEP]), 5000):
        Span.objects.filter(pk__in=batch).delete()


def _due() -> Iterator[tuple[Project, list[str]]]:
    """Oldest first, and alternating between projects, so that a busy project does not delay the others."""
    waiting = Span.objects.filter(waiting=True)
    root = Span.objects.filter(project=OuterRef("project"), trace_id=OuterRef("trace_id"), is_root=True)
    due = defaultdict(list)
    for spans, wait in ((waiting.exclude(Exists(root)), ROOTLESS), (waiting.filter(Exists(root)), QUIET)):
        traces = spans.values("project", "trace_id").annotate(last=Max("received_at"))
        for trace in traces.filter(last__lte=timezone.now() - wait).order_by("last"):
            due[trace["project"]].append(trace["trace_id"])
    projects = Project.objects.in_bulk(due).values()
    for turn in zip_longest(*(short_batches(due[project.pk], BATCH) for project in projects)):
        yield from ((project, batch) for project, batch in zip(projects, turn, strict=True) if batch)


def _gather(project: Project, trace_ids: list[str]) -> list[_Gathered]:
    gathered = {trace_id: _Gathered(trace_id) for trace_id in trace_ids}
    rows = project.spans.filter(trace_id__in=trace_ids).values_list("pk", "trace_id", "waiting", "record")
    for pk, trace_id, waiting, record in rows.iterator():
        trace = gathered[trace_id]
        trace.count += 1
        if trace.count <= MAX_SPANS:
            trace.spans.append(record)
        if waiting:
            trace.waiting.append(pk)
    return list(gathered.values())


def _rebuilt(trace: _Gathered) -> Arrival | Message:
    try:
        record = rebuild(trace.trace_id, trace.spans, cut_short=trace.count > MAX_SPANS)
        return Arrival.of(record, trace.count) if record else message("otlp.not_ai")
    except Exception:  # or this one trace would stop every tick
        logger.exception("Rebuilding trace %s failed.", trace.trace_id)
        return message("otlp.unreadable")


@transaction.atomic
def _store(project: Project, rebuilt: list[tuple[_Gathered, Arrival | Message]]) -> None:
    config = lock_intake(project)
    claimed = _claim([trace for trace, _ in rebuilt])
    earlier = project.live_traces.filter(external_id__in=claimed).select_related("result__trace").defer("search_text")
    stored = {live.external_id: live for live in earlier}
    arrivals, rejected = [], []
    for trace, arrival in rebuilt:
        new, live = claimed[trace.trace_id], stored.get(trace.trace_id)
        if not new:
            continue
        if live and not 0 < live.span_count <= trace.count - new:  # its earlier spans are gone, or it never had any
            rejected.append((message("otlp.too_late"), new))
        elif isinstance(arrival, Message):
            rejected.append((arrival, new))
        elif live and live.result.trace and live.result.trace.record == arrival.record:
            LiveTrace.objects.filter(pk=live.pk).update(span_count=trace.count)
        else:
            arrivals.append(arrival)
    supersede([stored[arrival.record.trace_id] for arrival in arrivals if arrival.record.trace_id in stored])
    add_traces(project, config, arrivals)
    for code, reason in {reason.code: reason for reason, _ in rejected}.items():
        count_rejection(project, reason, sum(count for each, count in rejected if each.code == code))


def _claim(traces: list[_Gathered]) -> Counter[str]:
    """How many of each trace's spans nobody else has taken since they were read. Any that came since go on waiting."""
    claimed: Counter[str] = Counter()
    for batch in in_batches(pk for trace in traces for pk in trace.waiting):
        spans = Span.objects.filter(pk__in=batch, waiting=True)
        claimed.update(spans.values_list("trace_id", flat=True))
        spans.update(waiting=False)
    return claimed
