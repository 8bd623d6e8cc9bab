"""Importing ratings into a run or a calibration round. Every row is checked before any is written."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isclose

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import Q, QuerySet

from evalhub.common.bulk import in_batches, update_many
from evalhub.common.conflicts import project_transaction
from evalhub.common.files import notes_on
from evalhub.common.priority import short_batches
from evalhub.core.config.settings import HumanReview
from evalhub.core.messages import UserError
from evalhub.core.records.live import case_of
from evalhub.core.records.rubric import Question, questions_about
from evalhub.core.tables import cells
from evalhub.core.tables.rows import Upload
from evalhub.models import Project, Result, Rubric, Run, User
from reviews.earlier_ratings import (
    MeanLevels,
    carried_levels,
    items_under_other_rubrics,
    merged,
    missing_questions,
    ratings_by_reviewer,
)
from reviews.items import answer_id_of, items_for, label_of
from reviews.models import Assignment, CalibrationRound, Preference, Rating, ReviewItem
from reviews.periodic import refresh_estimates
from reviews.rating_files import RatingRow, check_filled, read_ratings, reviewer_name
from reviews.ratings import Effect, fingerprint, store

NUMBER = re.compile(r"\d+(\.\d+)?(e\+?\d+)?", re.IGNORECASE)
ROUNDED_FROM = 1e11  # Excel saves a number of twelve digits or more as it shows it


@dataclass(frozen=True)
class RatingImport:
    rows: int
    new: int
    changed: int
    unchanged: int
    blank: int
    reviewers: list[str]  # so that one person under two spellings is seen
    outdated_lines: list[int]  # among the unchanged: rows older than a change to their rating
    notes: list[str]  # an encoding that was guessed


def import_ratings(run: Run, upload: Upload, settings: HumanReview | None = None) -> RatingImport:
    """A sheet from a calibration round on this run's rubric goes to that round."""
    required_ratings = (settings or run.project.config.human_review).min_reviewers
    carried = carried_levels(run.rubric, run.results.values("trace"))
    optional = {c.name for levels in carried.values() for c in run.rubric.criteria if c.keys_in(levels)}
    rows, blank = read_ratings(upload, run.rubric.scales, run.project.config.zone, optional)
    if round := _round_of(run, rows):
        return import_round_ratings(round, upload)
    placed = _place(rows, _Answers(run).find)
    traces = dict(run.results.values_list("pk", "trace")) if carried else {}
    placed = _without_earlier_levels(run, placed, traces) if carried else placed
    _check_filled(placed, run.rubric, run.results.all(), {pk: carried.get(trace, {}) for pk, trace in traces.items()})
    return _save(
        run.project, placed, lambda ids: items_for(ids, run.rubric, required_ratings), len(rows), blank, upload
    )


def import_round_ratings(round: CalibrationRound, upload: Upload) -> RatingImport:
    if round.new_rubric is None:
        raise UserError("review.round_not_rated")
    rows, blank = read_ratings(upload, round.new_rubric.scales, round.project.config.zone)
    items: dict[int, ReviewItem] = ReviewItem.objects.filter(memberships__batch=round.batch).in_bulk()
    labels = {item.answer_id: item.label for item in items.values()}

    def find(row: RatingRow) -> int:
        # A round mixes runs, so only the answer's id tells which answer to a case was rated.
        named = _label(row, labels), row.trial, row.answer_id
        if found := [pk for pk, item in items.items() if (item.label, item.trial, item.answer_id) == named]:
            return found[0]
        raise UserError("ratings.not_in_round", case_id=named[0])

    placed = _place(rows, find)
    _check_filled(placed, round.new_rubric, round.new_rubric.review_items.all(), {})
    return _save(round.project, placed, lambda ids: [items[pk] for pk in ids], len(rows), blank, upload)


def _without_earlier_levels(
    run: Run, placed: list[tuple[int, RatingRow]], traces: Mapping[int, int]
) -> list[tuple[int, RatingRow]]:
    """An export repeats a reviewer's levels from other rubrics. Storing those again would make them a new rating."""
    ratings = Rating.objects.filter(item__in=ReviewItem.objects.of_run(run) | items_under_other_rubrics(run))
    stored = ratings_by_reviewer(run.rubric, ratings.select_related("reviewer").prefetch_related("item__rubric"))
    by_name = {(trace, own[0].reviewer.username.casefold()): own for (trace, _), own in stored.items()}
    rows = []
    for pk, row in placed:
        own = by_name.get((traces[pk], row.reviewer.casefold()), [])
        current = merged(each.levels for each in own if each.item.rubric_id == run.rubric_id)
        earlier = merged(each.levels for each in own if each.item.rubric_id != run.rubric_id)
        repeated = {key for key in row.levels if key in earlier and key not in current}
        if any(row.levels[key] != earlier[key] for key in repeated):
            repeated = set()  # they have changed their mind, so the whole row is a new rating
        levels, first = (
            {k: v for k, v in each.items() if k not in repeated} for each in (row.levels, row.first_levels)
        )
        if levels or not repeated:
            rows.append((pk, replace(row, levels=levels, first_levels=first)))
    return rows


def _round_of(run: Run, rows: list[RatingRow]) -> CalibrationRound | None:
    if not (rows and rows[0].answer_id):
        return None
    rounds = run.project.calibration_rounds.filter(rubric=run.rubric_id)
    return rounds.filter(batch__members__item__answer_id=rows[0].answer_id).last()


def _save(
    project: Project,
    placed: list[tuple[int, RatingRow]],
    items_of: Callable[[list[int]], list[ReviewItem]],
    rated: int,
    blank: int,
    upload: Upload,
) -> RatingImport:
    changes: Counter[Effect] = Counter()
    outdated: list[int] = []
    reviewers = reviewers_named(project, (row.reviewer for _, row in placed))
    for some in short_batches(placed, rest=True):
        with project_transaction(project.pk):
            ids = list(dict.fromkeys(pk for pk, _ in some))
            items = dict(zip(ids, items_of(ids), strict=True))
            drafts = [(items[pk], reviewers[row.reviewer.casefold()], row) for pk, row in some]
            ratings, lines = _newer_ratings(drafts)
            changes += store(ratings, by_hand=False)
            outdated += lines
    refresh_estimates()
    new, changed = changes["new"], changes["changed"]
    names = sorted(user.username for user in reviewers.values())
    return RatingImport(rated + blank, new, changed, rated - new - changed, blank, names, outdated, notes_on(upload))


@transaction.atomic
def reviewers_named(project: Project, names: Iterable[str]) -> dict[str, User]:
    """By name in lower case. An unknown name becomes an account that cannot sign in until its person joins."""
    known = Q(pk__in=project.memberships.values("user")) | Q(is_superuser=True) | _has_worked_in(project)
    team = list(User.objects.filter(known))
    exact, folded = {user.username: user for user in team}, {user.username.casefold(): user for user in team}
    reviewers = {}
    for name in names:
        if (key := name.casefold()) not in reviewers:
            reviewers[key] = exact.get(name) or folded.get(key) or _account(name)
    return reviewers


def unclaimed_account(project: Project | None, name: str) -> User | None:
    """The account that a sheet or a file made for this name, ready to be saved for the person who joins under it."""
    user = None
    with suppress(UserError):
        unclaimed = User.objects.filter(is_active=False, sso_subject=None, username__iexact=reviewer_name(name))
        user = unclaimed.filter(_has_worked_in(project)).first() if project else None
    if user is None or user.has_usable_password():
        return None
    user.is_active = True
    return user


def _has_worked_in(project: Project) -> Q:
    rated, held = (work.filter(item__project=project) for work in (Rating.objects, Assignment.objects))
    compared = Preference.objects.filter(pair__project=project)
    return (
        Q(pk__in=rated.values("reviewer")) | Q(pk__in=held.values("reviewer")) | Q(pk__in=compared.values("reviewer"))
    )


def _account(name: str) -> User:
    user, _ = User.objects.get_or_create(username=name, defaults={"password": make_password(None), "is_active": False})
    if user.is_active:
        raise UserError("ratings.outsider", name=name)
    return user


def _place(rows: list[RatingRow], find: Callable[[RatingRow], int]) -> list[tuple[int, RatingRow]]:
    """Each row with the id of what it rates, and a row that is repeated only once."""
    placed: dict[tuple[int, str], RatingRow] = {}
    for row in rows:
        try:
            first = placed.setdefault((find(row), row.reviewer.casefold()), row)
            if (first.levels, first.note) != (row.levels, row.note):
                raise UserError("ratings.repeated", reviewer=row.reviewer, line=first.source.line)
        except UserError as error:
            raise error.at(row.source.file, row.source.line) from None
    return [(pk, row) for (pk, _), row in placed.items()]


def _check_filled(
    placed: list[tuple[int, RatingRow]],
    rubric: Rubric,
    answers: QuerySet[Result] | QuerySet[ReviewItem],
    carried: Mapping[int, MeanLevels],
) -> None:
    always = [Question(criterion.name, criterion) for criterion in rubric.criteria if criterion.is_always_asked]
    for some in in_batches(placed, 200):
        rated = answers.filter(pk__in=[] if rubric.is_same_for_all else [pk for pk, _ in some], trace__erased=False)
        asked = {
            pk: questions_about(case or case_of(trace), trace, rubric.criteria)
            for pk, case, trace in rated.values_list("pk", "version__record", "trace__record")
        }
        for pk, row in some:
            # An erased answer no longer tells which of the other dimensions were asked.
            others = (criterion for criterion in rubric.criteria if not criterion.is_always_asked)
            unread = [*always, *(Question(key, c) for c in others for key in c.keys_in(row.levels))]
            questions = asked.get(pk, unread)
            needed = missing_questions(questions, carried.get(pk, {})) or questions
            try:
                check_filled(
                    row, [q for q in questions if q in needed or q.criterion.keys_in(row.levels)], rubric.criteria
                )
            except UserError as error:
                raise error.at(row.source.file, row.source.line) from None


class _Answers:
    """A run's results, by the names that a file gives them."""

    def __init__(self, run: Run) -> None:
        self.run = run
        rows = run.results.exclude(trace=None).values_list(
            "version__case__case_id", "trace__external_id", "trace", "trial", "pk"
        )
        self.results = {(label_of(case, outside, trace), trial): pk for case, outside, trace, trial, pk in rows}
        items = ReviewItem.objects.of_run(run).values_list("answer_id", "label", "trial")
        self.answer_ids = {(label, trial): answer_id for answer_id, label, trial in items}
        self.labels = {answer_id: label for (label, _), answer_id in self.answer_ids.items()}

    def find(self, row: RatingRow) -> int:
        label = _label(row, self.labels)
        key = label, row.trial
        if key not in self.results:
            raise UserError("ratings.unknown_case", case_id=label, trial=row.trial, run=self.run.name)
        if row.answer_id and key not in self.answer_ids:
            self.answer_ids[key] = answer_id_of(self.run.results.get(pk=self.results[key]), self.run.rubric)
        if row.answer_id and row.answer_id != self.answer_ids[key]:
            raise UserError("ratings.other_answer", case_id=label, run=self.run.name)
        return self.results[key]


def _label(row: RatingRow, labels: Mapping[str, str]) -> str:
    """A spreadsheet turns 007 into 7 and a long id into 2.0241E+19. The answer's id still tells which was meant."""
    meant, cell = labels.get(row.answer_id, ""), cells.text(row.case_cell).strip().replace(",", ".")
    if NUMBER.fullmatch(meant) and NUMBER.fullmatch(cell):
        was_rounded = float(meant) >= ROUNDED_FROM and isclose(float(meant), float(cell), rel_tol=0.01)
        if was_rounded or float(meant) == float(cell):
            return meant
    return cells.identifier(row.case_cell, "case_id")


def _newer_ratings(drafts: list[tuple[ReviewItem, User, RatingRow]]) -> tuple[list[Rating], list[int]]:
    """The ratings to store, and the lines that would undo a later change. What a row does not mention stays."""
    earlier = Rating.objects.filter(item__in={item for item, _, _ in drafts})
    stored = {(rating.item_id, rating.reviewer_id): rating for rating in earlier}
    ratings, outdated, remembering = [], [], []
    for item, reviewer, row in drafts:
        old, mark = stored.get((item.pk, reviewer.pk)), fingerprint(row.levels, row.note, row.wrong_step, row.dated_at)
        rating = Rating(item=item, reviewer=reviewer, levels=row.levels, first_levels=row.first_levels, blind=row.blind)
        rating.note, rating.wrong_step, rating.history = row.note, row.wrong_step, [mark]
        rating.created_at = row.rated_at or rating.created_at
        rating.amended_at, rating.row_dated_at = row.amended_at, row.dated_at
        if old:
            rating.note, rating.wrong_step = row.note or old.note, row.wrong_step or old.wrong_step
            if rating.content != old.content and (mark in old.history or _is_older(row, old)):
                outdated.append(row.source.line)
                continue
            if mark not in old.history:
                old.history = [*old.history, mark]
                remembering.append(old)
        ratings.append(rating)
    update_many(remembering, ["history"])
    return ratings, outdated


def _is_older(row: RatingRow, stored: Rating) -> bool:
    if row.dated_at:  # so an export can be corrected again and again, until the rating is changed elsewhere
        return row.dated_at < (stored.row_dated_at or stored.changed_at)
    return row.levels == stored.first_levels != stored.levels
