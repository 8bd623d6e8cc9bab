"""Trying new notes for the judges on the held-out cases, and adopting them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalhub.common.conflicts import lock_project
from evalhub.common.names import first_free
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.privacy.quotes import quote_in
from evalhub.core.records.entries import Turn
from evalhub.core.records.rubric import Criterion, Dimension
from evalhub.core.scoring.prompt import system_prompt
from evalhub.models import Project, Result, Run
from evalhub.projects.projects import change_settings
from evalhub.runs.runs import rescore
from reviews.disagreements import complete_items, is_held_out
from reviews.judges import FEWEST_TO_COMPARE, by_point, rated_answers
from reviews.models import NotesTrial, ReviewItem

if TYPE_CHECKING:
    from evalhub.core.stats.calibration import KappaChange, RatedAnswer


@dataclass(frozen=True)
class ChangedAnswer:
    """Its levels, without its text, which would tempt the lead to write notes for it."""

    trace: int
    case: str
    before: float
    after: float
    people: float

    @property
    def gain(self) -> float:
        return round(abs(self.before - self.people) - abs(self.after - self.people), 6)


@dataclass(frozen=True)
class Outcome:
    kappa: "KappaChange | None"
    others: list[tuple[str, "KappaChange"]]  # one prompt asks about all dimensions, so notes can move any of them
    changed: list[ChangedAnswer]
    unscored: int

    @property
    def verdict(self) -> Literal["better", "worse", "close", "too_few", "unscored"]:
        if self.unscored:  # the judge may have failed on just the hard answers
            return "unscored"
        if not self.kappa or self.kappa.change.value is None or self.kappa.change.n < FEWEST_TO_COMPARE:
            return "too_few"
        low, high = self.kappa.change.interval or (self.kappa.change.value,) * 2  # every resample gave the same
        return "better" if low > 0 else "worse" if high < 0 else "close"


def dimension_named(config: Config, name: str) -> Dimension | None:
    return next((dimension for dimension in config.dimensions if dimension.name == name), None)


def held_out_answers(run: Run, dimension: Dimension) -> dict[int, "RatedAnswer"]:
    """By trace: those that both the judges and people gave a level on this dimension."""
    erased = set(run.results.filter(trace__erased=True).values_list("trace", flat=True))
    return {
        trace: answer
        for trace, answer in rated_answers(run).items()
        if is_held_out(answer.case) and trace not in erased and dimension.keys_in(answer.arbitrated)
        if any(map(dimension.keys_in, answer.people.values()))
    }


def trials_of(project: Project, dimension: Dimension) -> QuerySet[NotesTrial]:
    """Newest first."""
    return NotesTrial.objects.filter(run__project=project, dimension=dimension.name).order_by("-pk")


def check_notes(run: Run, notes: str) -> None:
    """Erasure and retention leave settings alone, so notes must hold nothing of a customer's."""
    if run.project.masker(notes) != notes:
        raise UserError("notes.personal_data")
    rated = ReviewItem.objects.filter(project=run.project_id, rated__gt=0).values("trace")
    messages, others = [], list[str]()
    for result in run.results.filter(trace__in=rated).select_related("trace", "version").iterator(200):
        for entry in result.conversation:
            if not isinstance(entry, Turn):
                others += _texts([entry.arguments, entry.result, entry.error])
            elif entry.role == "user":
                messages.append(entry.text)
            elif entry.role == "assistant":
                others.append(entry.text)
    if quote := quote_in(notes, messages, others, allowed=system_prompt(run.config, run.config.dimensions)):
        raise UserError("notes.quote", quote=quote)


def start_trial(run: Run, dimension: Dimension, notes: str) -> NotesTrial:
    if notes == dimension.judge_notes.strip():
        raise UserError("notes.unchanged")
    check_notes(run, notes)
    if len(held_out := held_out_answers(run, dimension)) < FEWEST_TO_COMPARE:
        raise UserError("notes.too_few_held_out", n=len(held_out), needed=FEWEST_TO_COMPARE)
    with transaction.atomic():
        name = first_free(f"{run.name[:180]}-trial", run.project.runs.all())
        only: QuerySet[Result] = run.results.filter(trace__in=held_out)
        tried = rescore(run, _with_notes(run.config, {dimension.name: notes}), name, only=only)
        return NotesTrial.objects.create(run=tried, dimension=dimension.name)


def outcome_of(trial: NotesTrial, source: Run, dimension: Dimension) -> Outcome:
    """Both sides are measured on the same answers, against the same ratings."""
    from evalhub.core.stats.calibration import kappa_change

    tried = set(trial.run.results.values_list("trace", flat=True))
    before = {trace: answer for trace, answer in held_out_answers(source, dimension).items() if trace in tried}
    after = rated_answers(trial.run)
    pairs = {trace: (answer, after[trace]) for trace, answer in before.items() if trace in after}
    criteria = source.rubric.criteria
    points = [
        each
        for old, new in pairs.values()
        for each in zip(by_point(old, criteria), by_point(new, criteria), strict=False)
    ]
    kappas = {c.name: found for c in criteria if (found := kappa_change(points, c.name, len(c.levels)))}
    shown = set(complete_items(source, dimension.criterion).values_list("trace", flat=True))
    changed = [each for trace in pairs if trace in shown for each in _changes(trace, *pairs[trace], dimension)]
    return Outcome(
        kappa=kappas.pop(dimension.name, None),
        others=list(kappas.items()),
        changed=sorted(changed, key=lambda each: (each.gain, each.case)),
        unscored=len(before) - len(pairs),
    )


def owner_of(run: Run, config: Config) -> str:
    """Where its rubric is set: in the suite of this name or, for an empty name, in the project."""
    is_own = any("dimensions" in each.suites.get(run.suite_name, {}) for each in (config, run.config))
    return run.suite_name if is_own else ""


def settings_for(run: Run, config: Config) -> Config:
    """The stored settings, unless its rubric came from a command's file and its owner has none stored."""
    owner = owner_of(run, config)
    stored, chosen = config.for_suite(owner), config.suites.get(owner, {}) if owner else config.chosen()
    is_same = [dimension.criterion for dimension in stored.dimensions] == run.rubric.criteria
    return stored if is_same or "dimensions" in chosen else run.config


@transaction.atomic
def adopt(trial: NotesTrial, project: Project) -> list[Run]:
    """Save the notes, and return the rescored baselines, which are pinned when they finish."""
    lock_project(project.pk)
    project.refresh_from_db()
    run, owner = trial.run, owner_of(trial.run, project.config)
    if run.status != Run.Status.FINISHED:
        raise UserError("notes.not_finished")
    settings = settings_for(run, project.config)
    tried, stored = (dimension_named(each, trial.dimension) for each in (run.config, settings))
    if not tried or not stored or stored.criterion != tried.criterion:
        raise UserError("notes.dimension_changed")
    adopted = _with_notes(settings, {tried.name: tried.judge_notes})
    table = {"dimensions": _table(adopted)}
    change_settings(project, {"suites": {owner: table}} if owner else table)
    trial.adopted_at = timezone.now()
    trial.save(update_fields=["adopted_at"])

    rescored = []
    for suite in project.suites.filter(baseline__isnull=False).select_related("baseline"):
        assert suite.baseline
        if owner_of(suite.baseline, project.config) == owner:
            rescored += _rescore_baseline(suite.baseline, adopted, tried.criterion)
    trial.baselines_to_pin.add(*rescored)
    return rescored


def _rescore_baseline(baseline: Run, adopted: Config, criterion: Criterion) -> list[Run]:
    """With all saved notes, since it takes the place of an earlier adoption's rescore that is not pinned yet."""
    if criterion not in baseline.rubric.criteria or not baseline.config.models.primary_judge:
        return []
    NotesTrial.baselines_to_pin.through.objects.filter(run__source=baseline).delete()
    notes = {d.name: d.judge_notes for d in adopted.dimensions if d.criterion in baseline.rubric.criteria}
    if (config := _with_notes(baseline.config, notes)).dimensions != baseline.config.dimensions:
        with suppress(UserError):  # a baseline whose answers have been erased cannot be rescored
            return [rescore(baseline, config)]
    return []


def _with_notes(config: Config, notes: Mapping[str, str]) -> Config:
    table = _table(config)
    for name, text in notes.items():
        table[name]["judge_notes"] = text
    suites = {name: {"dimensions": table} for name, own in config.suites.items() if "dimensions" in own}
    return config.overlaid({"dimensions": table, "suites": suites})


def _table(config: Config) -> dict[str, dict[str, Any]]:
    return {dimension.name: dimension.model_dump() for dimension in config.dimensions}


def _changes(trace: int, old: "RatedAnswer", new: "RatedAnswer", dimension: Dimension) -> Iterator[ChangedAnswer]:
    for key in dimension.keys_in(new.arbitrated):
        given = [levels[key] for levels in old.people.values() if key in levels]
        if given and old.arbitrated[key] != new.arbitrated[key]:
            label = old.case + key.removeprefix(dimension.name)
            yield ChangedAnswer(trace, label, old.arbitrated[key], new.arbitrated[key], fmean(given))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif value is not None:
        yield str(value)
