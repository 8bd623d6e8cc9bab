"""Preferences as rows. Every row is checked before any is written, and an export imports back unchanged."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import OuterRef, Subquery

from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.common.files import notes_on
from evalhub.core.messages import UserError
from evalhub.core.records.row_fields import require
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Columns
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Upload
from evalhub.core.values import folded
from evalhub.models import Project, Result, Run, User
from reviews import rating_files
from reviews.importing import RatingImport, reviewers_named
from reviews.models import AnswerPair, Outcome, Preference, PreferenceQuerySet
from reviews.rating_files import read_note, reviewer_name
from reviews.ratings import Effect
from reviews.side_by_side.pairing import OPPOSITE, Pairing, reversed_answer_id
from reviews.side_by_side.preferences import fingerprint, store_preferences

COLUMNS: Columns = {
    **{name: rating_files.COLUMNS[name] for name in ("case_id", "trial", "reviewer", "note", "blind", "answer_id")},
    "preferred": ("preference", "winner", "偏好"),
    "rated_at": (),
}
CHOICES = {"base": Outcome.BASE, "run": Outcome.RUN, "tie": Outcome.TIE, "基线": Outcome.BASE, "平局": Outcome.TIE}


@dataclass(frozen=True)
class _Row:
    line: int
    pair: AnswerPair
    reviewer: str
    preferred: str  # in the stored pair's terms
    note: str
    blind: bool
    rated_at: datetime | None


def import_preferences(pairing: Pairing, upload: Upload) -> RatingImport:
    project = pairing.run.project
    rows, total, blank = _read(pairing, upload)
    reviewers = reviewers_named(project, (row.reviewer for row in rows))
    effects: Counter[Effect] = Counter()
    outdated: list[int] = []
    for some in in_batches(rows):
        with project_transaction(project.pk):
            newer, lines = _newer(some, reviewers)
            effects += store_preferences(newer)
            outdated += lines
    new, changed, names = effects["new"], effects["changed"], sorted(user.username for user in reviewers.values())
    return RatingImport(total, new, changed, total - blank - new - changed, blank, names, outdated, notes_on(upload))


def _read(pairing: Pairing, upload: Upload) -> tuple[list[_Row], int, int]:
    """The filled rows, with a repeated one only once; how many rows there are; and how many are blank."""
    pairs = {(pair.label, pair.trial): pair for pair in pairing.store()}
    filled: dict[tuple[int, str], _Row] = {}
    total = blank = 0
    for source in read_table(upload, COLUMNS):
        total += 1
        if (row := source.parse(partial(_row, pairing, pairs, source.line))) is None:
            blank += 1
            continue
        first = filled.setdefault((row.pair.pk, row.reviewer.casefold()), row)
        if (first.preferred, first.note) != (row.preferred, row.note):
            raise UserError("ratings.repeated", reviewer=row.reviewer, line=first.line).at(source.file, source.line)
    if not total:
        raise UserError("ratings.none_in_file").at(upload.name)
    return list(filled.values()), total, blank


def _row(pairing: Pairing, pairs: dict[tuple[str, int], AnswerPair], line: int, values: dict[str, Any]) -> _Row | None:
    if "preferred" in values and values["preferred"] is None and not values.get("note"):
        return None
    for column in ("case_id", "reviewer", "preferred"):
        require(values, column)
    if not (preferred := CHOICES.get(folded(cells.text(values["preferred"])).strip())):
        raise UserError("pairs.bad_choice", column="preferred", value=cells.excerpt(values["preferred"]))
    case_id, trial = cells.identifier(values["case_id"], "case_id"), cells.count(values.get("trial"), "trial", least=1)
    names = {"case_id": case_id, "base": pairing.base.name, "run": pairing.run.name}
    if not (pair := pairs.get((case_id, trial or 1))):
        raise UserError("pairs.unknown_pair", trial=trial or 1, **names)
    expected = reversed_answer_id(pair.answer_id) if pairing.is_reversed(pair) else pair.answer_id
    if (stated := cells.label(values.get("answer_id"), "answer_id").lower()) and stated != expected:
        raise (
            UserError("pairs.swapped")
            if stated == reversed_answer_id(expected)
            else UserError("pairs.other_answers", **names)
        )
    return _Row(
        line=line,
        pair=pair,
        reviewer=reviewer_name(values["reviewer"]),
        preferred=str(pairing.oriented(pair, preferred)),
        note=read_note(values.get("note")),
        blind=cells.yes_no(values.get("blind"), "blind") is not False,
        rated_at=cells.time(values.get("rated_at"), "rated_at", pairing.run.project.config.zone),
    )


def _newer(rows: list[_Row], reviewers: dict[str, User]) -> tuple[list[Preference], list[int]]:
    """The preferences to store, and the lines that would undo a later change."""
    earlier = Preference.objects.filter(pair__in={row.pair.pk for row in rows})
    stored = {(each.pair_id, each.reviewer_id): each for each in earlier}
    preferences, outdated = [], []
    for row in rows:
        reviewer, mark = reviewers[row.reviewer.casefold()], fingerprint(row.preferred, row.note, row.rated_at)
        new = Preference(pair=row.pair, reviewer=reviewer, preferred=row.preferred, note=row.note, blind=row.blind)
        new.history = [mark]
        if row.rated_at:
            new.created_at = new.changed_at = row.rated_at
        if old := stored.get((row.pair.pk, reviewer.pk)):
            new.note = row.note or old.note
            if new.content != old.content and (mark in old.history or new.changed_at < old.changed_at):
                outdated.append(row.line)
                continue
        preferences.append(new)
    return preferences, outdated


def preferences_about(project: Project, run: Run | None = None, base: Run | None = None) -> PreferenceQuerySet:
    if base and not run:
        raise UserError("pairs.against_needs_run")
    pairs = Pairing(base, run).stored if base and run else AnswerPair.objects.filter(project=project)
    return Preference.objects.filter(pair__in=pairs.of_traces(run.results.values("trace")) if run else pairs)


def preference_rows(project: Project, run: Run | None, base: Run | None) -> tuple[Iterator[dict[str, Any]], int]:
    """The rows, and how many preferences are withheld because their pairs wait for another reviewer."""
    preferences = preferences_about(project, run, base)
    return _rows(project, run, preferences.visible()), preferences.count() - preferences.visible().count()


def _rows(project: Project, run: Run | None, preferences: PreferenceQuerySet) -> Iterator[dict[str, Any]]:
    def first_run_of(trace: str) -> Subquery:
        return Subquery(Result.objects.filter(trace=OuterRef(trace)).order_by("pk").values("run__name")[:1])

    own = set(run.results.values_list("trace", flat=True)) if run else set()
    named = preferences.annotate(base_name=first_run_of("pair__base"), run_name=first_run_of("pair__run"))
    excluded = set(project.exclusions.values_list("reviewer", flat=True))
    for each in named.select_related("pair", "reviewer").iterator():
        pair, is_reversed = each.pair, each.pair.base_id in own
        yield {
            "case_id": pair.label,
            "trial": pair.trial,
            "reviewer": each.reviewer.username,
            "preferred": str(OPPOSITE.get(each.preferred, each.preferred) if is_reversed else each.preferred),
            "note": each.note,
            "blind": each.blind,
            "rated_at": each.changed_at.astimezone(project.config.zone).isoformat(),
            "run": run.name if run else each.run_name,
            "base": each.run_name if is_reversed else each.base_name,
            "answer_id": reversed_answer_id(pair.answer_id) if is_reversed else pair.answer_id,
        } | ({"excluded": True} if each.reviewer_id in excluded else {})
