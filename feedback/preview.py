"""What an import would do, with nothing stored."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from evalhub.formats.config import Config
from evalhub.formats.feedback.actions import absorb
from evalhub.formats.feedback.columns import ColumnMap
from evalhub.formats.feedback.proposal import Proposal, propose
from evalhub.formats.feedback.reading import FeedbackReader, masked_message
from evalhub.formats.feedback.record import FeedbackRecord, signals_of
from evalhub.formats.feedback.survey import survey
from evalhub.formats.masking import Masker
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.tables import Upload
from evalhub.formats.tables.headers import column_key
from feedback.models import REASONS, Source
from feedback.sources import config_for

PROPOSED_FROM = 1000
MOST_ROWS = 20_000
SHOWN = 8


@dataclass
class Preview:
    rows: int
    is_whole: bool
    notes: list[Message]
    events: int = 0
    flagged: int = 0
    rejected: int = 0
    ignored: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    sample: list[tuple[FeedbackRecord, list[str]]] = field(default_factory=list)
    rejections: list[tuple[int, Message]] = field(default_factory=list)

    @property
    def reason_counts(self) -> list[tuple[str, int]]:
        return self.reasons.most_common()


def proposal_for(upload: Upload, config: Config) -> Proposal:
    columns = ColumnMap(config.feedback, with_raw_fields=True)
    return propose(list(islice(columns.read(upload), PROPOSED_FROM)), config.feedback)


def is_of_source(upload: Upload, source: Source) -> bool:
    """Whether it has most of the source's columns. Another kind of file must not rewrite how the daily one is read."""
    mapped = {column_key(column) for column in source.mapping.get("columns", {}).values() if column}
    rows = islice(ColumnMap(config_for(source).feedback).read(upload), PROPOSED_FROM)
    return 2 * len(mapped & {column_key(column) for row in rows for column in row.flat}) >= len(mapped)


def preview_of(upload: Upload, config: Config, mask: Masker) -> Preview:
    settings = config.feedback
    rows = list(islice(ColumnMap(settings).read(upload), MOST_ROWS + 1))
    surveyed = survey(rows[:MOST_ROWS])
    surveyed.check(upload.name, settings)
    preview = Preview(surveyed.rows, is_whole=len(rows) <= MOST_ROWS, notes=surveyed.notes(settings))
    reader, records = FeedbackReader(settings, config.zone, surveyed, mask), dict[str, FeedbackRecord]()
    for mapped in rows[:MOST_ROWS]:
        try:
            if record := reader.read(mapped):
                records[record.id], _ = absorb(records.get(record.id), record, settings)
            preview.ignored += record is None
        except Refusal as refusal:
            if refusal.message.code == "masking.too_slow":
                raise
            preview.rejected += 1
            if len(preview.rejections) < SHOWN:
                preview.rejections.append((mapped.row.line, masked_message(refusal.message, mask)))

    if not (surveyed.is_export or surveyed.fields & {"id", "conversation_id"}):
        preview.notes.append(say("feedback.no_id"))
    usable = [r for r in records.values() if r.query or r.trace_id or r.case_id or r.actions]
    if unasked := len(records) - len(usable):
        preview.notes.append(say("feedback.rows_without_query", count=unasked))
    for record in usable:
        reasons = [str(REASONS[reason]) for reason in signals_of(record, settings).reasons]
        preview.events += 1
        preview.flagged += bool(reasons)
        preview.reasons.update(reasons)
        if len(preview.sample) < SHOWN:
            preview.sample.append((record, reasons))
    return preview
