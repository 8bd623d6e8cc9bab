"""Importing ratings into a run. Every row is checked before any is written."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import isclose

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import Q

from evalhub.formats import cells
from evalhub.formats.config import HumanReview
from evalhub.formats.messages import Refusal
from evalhub.formats.tables import Upload
from evalhub.models import Project, Run, User
from evalhub.services.batches import in_batches
from evalhub.services.projects import lock_project
from reviews.due import refresh_estimates
from reviews.items import answer_id_of, items_for, label_of
from reviews.models import Rating, ReviewItem
from reviews.rating_files import RatingRow, read_ratings
from reviews.ratings import Effect, store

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


def import_ratings(run: Run, upload: Upload, settings: HumanReview | None = None) -> RatingImport:
    places = (settings or run.project.config.human_review).min_reviewers
    rows, blank = read_ratings(upload, [criterion.name for criterion in run.rubric.criteria], run.project.config.zone)
    placed = _place(run, rows)

    changes: Counter[Effect] = Counter()
    reviewers = reviewers_named(run.project, (row.reviewer for row in rows))
    for some in in_batches(placed):
        with transaction.atomic():
            lock_project(run.project_id)
            result_ids = list(dict.fromkeys(result_id for result_id, _ in some))
            items = dict(zip(result_ids, items_for(result_ids, run.rubric, places), strict=True))
            drafts = [(items[result_id], reviewers[row.reviewer.casefold()], row) for result_id, row in some]
            changes += store(_ratings(drafts), by_hand=False)
    refresh_estimates()
    new, changed = changes["new"], changes["changed"]
    names = sorted(user.username for user in reviewers.values())
    return RatingImport(len(rows) + blank, new, changed, len(rows) - new - changed, blank, names)


@transaction.atomic
def reviewers_named(project: Project, names: Iterable[str]) -> dict[str, User]:
    """By name in lower case. An unknown name becomes an account that cannot sign in."""
    known = Q(pk__in=project.memberships.values("user")) | Q(is_superuser=True)
    known |= Q(pk__in=Rating.objects.filter(item__project=project).values("reviewer"))
    team = list(User.objects.filter(known))
    exact, folded = {user.username: user for user in team}, {user.username.casefold(): user for user in team}
    reviewers = {}
    for name in names:
        if (key := name.casefold()) not in reviewers:
            reviewers[key] = exact.get(name) or folded.get(key) or _account(name)
    return reviewers


def _account(name: str) -> User:
    user, _ = User.objects.get_or_create(username=name, defaults={"password": make_password(None), "is_active": False})
    if user.is_active:
        raise Refusal("ratings.outsider", name=name)
    return user


def _place(run: Run, rows: list[RatingRow]) -> list[tuple[int, RatingRow]]:
    """Each row with the id of its result, and a row that is repeated only once."""
    answers = _Answers(run)
    placed: dict[tuple[int, str], RatingRow] = {}
    for row in rows:
        try:
            first = placed.setdefault((answers.find(row), row.reviewer.casefold()), row)
            if (first.levels, first.note) != (row.levels, row.note):
                raise Refusal("ratings.repeated", reviewer=row.reviewer, line=first.source.line)
        except Refusal as refusal:
            raise refusal.at(row.source.file, row.source.line) from None
    return [(result_id, row) for (result_id, _), row in placed.items()]


class _Answers:
    """A run's results, by the names that a file gives them."""

    def __init__(self, run: Run) -> None:
        self.run = run
        rows = run.results.exclude(trace=None).values_list(
            "version__case__case_id", "trace__outside_id", "trace", "trial", "pk"
        )
        self.results = {(label_of(case, outside, trace), trial): pk for case, outside, trace, trial, pk in rows}
        items = ReviewItem.objects.of_run(run).values_list("answer_id", "label", "trial")
        self.answer_ids = {(label, trial): answer_id for answer_id, label, trial in items}
        self.labels = {answer_id: label for (label, _), answer_id in self.answer_ids.items()}

    def find(self, row: RatingRow) -> int:
        label = self._restored(row) or cells.identifier(row.case_cell, "case_id")
        key = label, row.trial
        if key not in self.results:
            raise Refusal("ratings.unknown_case", case_id=label, trial=row.trial, run=self.run.name)
        if row.answer_id and key not in self.answer_ids:
            self.answer_ids[key] = answer_id_of(self.run.results.get(pk=self.results[key]), self.run.rubric)
        if row.answer_id and row.answer_id != self.answer_ids[key]:
            raise Refusal("ratings.other_answer", case_id=label, run=self.run.name)
        return self.results[key]

    def _restored(self, row: RatingRow) -> str | None:
        """A spreadsheet turns 007 into 7 and a long id into 2.0241E+19. The answer's id still tells which was meant."""
        meant, cell = self.labels.get(row.answer_id, ""), cells.text(row.case_cell).strip().replace(",", ".")
        if not (NUMBER.fullmatch(meant) and NUMBER.fullmatch(cell)):
            return None
        was_rounded = float(meant) >= ROUNDED_FROM and isclose(float(meant), float(cell), rel_tol=0.01)
        return meant if was_rounded or float(meant) == float(cell) else None


def _ratings(drafts: list[tuple[ReviewItem, User, RatingRow]]) -> list[Rating]:
    """What a file does not mention stays as it is stored."""
    earlier = Rating.objects.filter(item__in={item for item, _, _ in drafts})
    stored = {(rating.item_id, rating.reviewer_id): rating for rating in earlier}
    ratings = []
    for item, reviewer, row in drafts:
        old = stored.get((item.pk, reviewer.pk), Rating())
        rating = Rating(item=item, reviewer=reviewer, levels=row.levels, first_levels=row.first_levels, blind=row.blind)
        rating.note, rating.wrong_step = row.note or old.note, row.wrong_step or old.wrong_step
        rating.created_at = row.rated_at or rating.created_at
        ratings.append(rating)
    return ratings
