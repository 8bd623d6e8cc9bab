"""Production traces become results of their day's run."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from evalhub.common.bulk import insert_many
from evalhub.common.priority import short_batches
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError
from evalhub.core.privacy.masked_records import masked_trace
from evalhub.core.records.live import can_be_judged, search_text, session_of
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.trace_rows import parse_trace
from evalhub.core.values import digest
from evalhub.live.runs import archive_of, lock_intake, open_day, recount
from evalhub.live.spans import erased_among
from evalhub.models import Project, Result, Run
from evalhub.models.spans import LiveTrace
from evalhub.runs.runs import add_results, result_of

EXCERPT_LENGTH = 200


@dataclass(frozen=True)
class Receipt:
    accepted: int
    duplicates: int
    rejected: dict[int, Message]  # by the row's place


@dataclass(frozen=True)
class Arrival:
    record: TraceRecord  # masked
    span_count: int = 0


def receive_traces(project: Project, rows: Sequence[Any]) -> Receipt:
    """Receives whole traces, as the SDK sends them. One bad row does not affect the others."""
    mask, records, rejected = project.masker, [], {}
    for index, row in enumerate(rows):
        try:
            record = masked_trace(parse_trace(row, project.config.zone), mask)
        except UserError as error:
            rejected[index] = error.message
        else:
            records.append(record if record.trace_id else record.model_copy(update={"trace_id": uuid.uuid4().hex}))
    accepted = sum(_add_unseen(project, batch) for batch in short_batches(records))
    return Receipt(accepted, len(records) - accepted, rejected)


def add_traces(project: Project, config: Config, arrivals: Sequence[Arrival]) -> None:
    """The caller holds ``lock_intake``, and knows these ids to be free."""
    now = timezone.now()
    days: defaultdict[date, list[tuple[datetime, Arrival]]] = defaultdict(list)
    for arrival in arrivals:
        started_at = min(arrival.record.started_at or now, now)  # a clock that is ahead must not start tomorrow's run
        days[started_at.astimezone(config.zone).date()].append((started_at, arrival))
    for day in days.values():
        run = open_day(project, config, day[0][0])
        traces = [_live_trace(run, arrival, started_at) for started_at, arrival in day]
        add_results(trace.result for trace in traces)
        insert_many(traces)


def supersede(traces: Sequence[LiveTrace]) -> None:
    """Free their ids, and move their results out of the counts.

    Moved, not deleted or reset: ratings and judges' bills hang on a result, and a worker may be scoring it right now.
    """
    results = Result.objects.filter(pk__in=[trace.result_id for trace in traces])
    for run in Run.objects.filter(pk__in=results.values("run")).order_by("pk"):
        recount(run)
        results.filter(run=run).update(run=archive_of(run))
    LiveTrace.objects.filter(pk__in=[trace.pk for trace in traces]).delete()


@transaction.atomic
def _add_unseen(project: Project, records: list[TraceRecord]) -> int:
    config = lock_intake(project)
    by_id: dict[str, TraceRecord] = {}
    for record in records:
        by_id.setdefault(record.trace_id, record)
    seen = set(project.live_traces.filter(external_id__in=by_id).values_list("external_id", flat=True))
    seen |= erased_among(project, by_id)
    add_traces(project, config, [Arrival(record) for trace_id, record in by_id.items() if trace_id not in seen])
    return len(by_id) - len(seen)


def _live_trace(run: Run, arrival: Arrival, started_at: datetime) -> LiveTrace:
    record = arrival.record
    result = result_of(run, record)
    result.for_judges = can_be_judged(record) and _lot(record) < run.config.evaluation.live_judge_rate
    return LiveTrace(
        project_id=run.project_id,
        external_id=record.trace_id,
        result=result,
        started_at=started_at,
        complete=record.calls_recorded,
        span_count=arrival.span_count,
        session_id=session_of(record),
        excerpt=" ".join(record.question[:EXCERPT_LENGTH].split()),
        search_text=search_text(record),
    )


def _lot(record: TraceRecord) -> float:
    """Uniform from 0 to 1, and derived from the id, so that a rebuilt trace gets the same number."""
    return int(digest(record.trace_id)[:8], 16) / 16**8
