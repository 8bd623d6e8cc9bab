"""Production traces become results of their day's run."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from evalhub.common.bulk import encoder_of, insert_rows
from evalhub.common.priority import short_batches
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.privacy.masked_records import masked_trace
from evalhub.core.records.live import can_be_judged, search_text, session_of
from evalhub.core.records.trace import TraceRecord
from evalhub.core.records.trace_rows import parse_trace
from evalhub.core.values import digest
from evalhub.live.runs import archive_of, lock_intake, open_day, recount
from evalhub.live.spans import erased_among
from evalhub.models import Project, Result, Run, Trace
from evalhub.models.spans import LiveTrace

EXCERPT_LENGTH = 200


@dataclass(frozen=True)
class Receipt:
    accepted: int
    duplicates: int
    rejected: dict[int, Message]  # by the row's place


class Arrival(NamedTuple):
    """A masked trace, with the texts that are stored for it. They are made before the lock is taken."""

    record: TraceRecord
    span_count: int  # 0 for a trace that was sent whole
    json: str
    search_text: str

    @classmethod
    def of(cls, record: TraceRecord, span_count: int = 0) -> "Arrival":
        return cls(record, span_count, encoder_of(Trace, "record")(record), search_text(record))


def receive_traces(project: Project, rows: Sequence[Any]) -> Receipt:
    """Receives whole traces, in the JSON that the SDK sends. One bad row does not affect the others."""
    rejected: dict[int, Message] = {}
    accepted = sum(_add_unseen(project, batch) for batch in short_batches(_read(project, rows, rejected)))
    return Receipt(accepted, len(rows) - len(rejected) - accepted, rejected)


def add_traces(project: Project, config: Config, arrivals: Sequence[Arrival]) -> None:
    """The caller holds ``lock_intake``, and knows these ids to be free."""
    now, zone = timezone.now(), config.zone
    days: defaultdict[date, list[tuple[datetime, Arrival]]] = defaultdict(list)
    for arrival in arrivals:
        started_at = min(arrival.record.started_at or now, now)  # a clock that is ahead must not start tomorrow's run
        days[started_at.astimezone(zone).date()].append((started_at, arrival))
    for day in days.values():
        _insert(open_day(project, config, day[0][0]), day)


def supersede(traces: Sequence[LiveTrace]) -> None:
    """Free their ids, and move their results out of the counts.

    Moved, not deleted or reset: ratings and judges' bills hang on a result, and a worker may be scoring it right now.
    """
    results = Result.objects.filter(pk__in=[trace.result_id for trace in traces])
    for run in Run.objects.filter(pk__in=results.values("run")).order_by("pk"):
        recount(run)
        results.filter(run=run).update(run=archive_of(run))
    LiveTrace.objects.filter(pk__in=[trace.pk for trace in traces]).delete()


def _read(project: Project, rows: Sequence[Any], rejected: dict[int, Message]) -> Iterator[Arrival]:
    mask, zone = project.masker, project.config.zone
    for index, row in enumerate(rows):
        try:
            record = masked_trace(parse_trace(row, zone, is_json=True), mask)
        except UserError as error:
            rejected[index] = error.message
        else:
            yield Arrival.of(record if record.trace_id else record.model_copy(update={"trace_id": uuid.uuid4().hex}))


@transaction.atomic
def _add_unseen(project: Project, arrivals: list[Arrival]) -> int:
    config = lock_intake(project)
    by_id: dict[str, Arrival] = {}
    for arrival in arrivals:
        by_id.setdefault(arrival.record.trace_id, arrival)
    seen = set(project.live_traces.filter(external_id__in=by_id).values_list("external_id", flat=True))
    seen |= erased_among(project, by_id)
    add_traces(project, config, [arrival for trace_id, arrival in by_id.items() if trace_id not in seen])
    return len(by_id) - len(seen)


def _insert(run: Run, day: list[tuple[datetime, Arrival]]) -> None:
    """A trace, a result and a live trace for each. Model instances would cost as much as reading the traces does."""
    records = [arrival.record for _, arrival in day]
    canonical, rate = cache(run.config.models.canonical), run.config.evaluation.live_judge_rate
    as_stored = cache(connection.ops.adapt_datetimefield_value)
    traces = insert_rows(
        Trace(project_id=run.project_id),
        ["external_id", "user_id", "erased", "record"],
        [(a.record.trace_id, a.record.user_id, a.record.input == ERASED, a.json) for _, a in day],
    )
    results = insert_rows(
        Result(run=run),
        ["trace", "trial", "model", "latency_ms", "tokens", "for_judges"],
        [
            (trace, r.trial, canonical(r.model), r.latency_ms, r.token_usage.total, _is_for_judges(r, rate))
            for trace, r in zip(traces, records, strict=True)
        ],
    )
    insert_rows(
        LiveTrace(project_id=run.project_id),
        ["result", "started_at", "span_count", "search_text", "external_id", "complete", "session_id", "excerpt"],
        [
            (result, as_stored(started_at), arrival.span_count, arrival.search_text, *_listed(arrival.record))
            for result, (started_at, arrival) in zip(results, day, strict=True)
        ],
    )


def _listed(record: TraceRecord) -> tuple[str, bool, str, str]:
    excerpt = " ".join(record.question[:EXCERPT_LENGTH].split())
    return record.trace_id, record.calls_recorded, session_of(record), excerpt


def _is_for_judges(record: TraceRecord, rate: float) -> bool:
    return rate > 0 and can_be_judged(record) and _lot(record) < rate


def _lot(record: TraceRecord) -> float:
    """Uniform from 0 to 1, and derived from the id, so that a rebuilt trace gets the same number."""
    return int(digest(record.trace_id)[:8], 16) / 16**8
