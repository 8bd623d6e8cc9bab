"""What an import would do, with nothing stored."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.privacy.masking import Masker
from evalhub.core.tables.rows import Upload
from feedback.models import REASONS, Source
from feedback.parsing.columns import ColumnMap
from feedback.parsing.proposal import Proposal, propose
from feedback.parsing.reading import FeedbackReader, masked_message
from feedback.parsing.record import FeedbackRecord, signals_of
from feedback.parsing.revisions import History, Importer
from feedback.parsing.survey import survey
from feedback.sources import recall_conventions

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


def preview_of(upload: Upload, config: Config, mask: Masker, source: Source | None) -> Preview:
    settings = config.feedback
    rows = list(islice(ColumnMap(settings).read(upload), MOST_ROWS + 1))
    surveyed = survey(rows[:MOST_ROWS])
    recall_conventions(source, surveyed)
    surveyed.check(upload.name, settings)
    preview = Preview(surveyed.rows, is_whole=len(rows) <= MOST_ROWS, notes=[*upload.notes, *surveyed.notes(settings)])
    reader, histories = FeedbackReader(settings, config.zone, surveyed, mask), defaultdict[str, History](History)
    importer = Importer(-1, settings, reader.comparer)
    for mapped in rows[:MOST_ROWS]:
        try:
            if row := reader.read(mapped):
                histories[row.record.id if row.record.actions else row.content_id or row.record.id].add(row, importer)
            preview.ignored += row is None
        except UserError as error:
            if error.message.code == "masking.too_slow":
                raise
            preview.rejected += 1
            if len(preview.rejections) < SHOWN:
                preview.rejections.append((mapped.row.line, masked_message(error.message, mask)))

    if not (surveyed.is_export or surveyed.fields & {"id", "timestamp"}):
        preview.notes.append(message("feedback.no_id"))
    records = [history.record for history in histories.values() if history.record]
    usable = [r for r in records if r.query or r.trace_id or r.case_id or r.actions]
    if unasked := len(records) - len(usable):
        preview.notes.append(message("feedback.rows_without_query", count=unasked))
    for record in usable:
        reasons = [str(REASONS[reason]) for reason in signals_of(record, settings).reasons]
        preview.events += 1
        preview.flagged += bool(reasons)
        preview.reasons.update(reasons)
        if len(preview.sample) < SHOWN:
            preview.sample.append((record, reasons))
    return preview
