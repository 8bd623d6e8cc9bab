"""Checking one finished run against those before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from evalhub.formats.messages import say
from evalhub.models import Run
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.case_mix import harder_cases
from evalhub.monitoring.drift.detection import Watched, watch_latest
from evalhub.monitoring.drift.incidents import announce, keep_up, open_incident, unended_under_another_scorecard
from evalhub.monitoring.drift.readings import readings_before, take_reading
from evalhub.monitoring.drift.standing import Standing, gaps_in, standing_of
from evalhub.monitoring.drift.wording import day_of
from evalhub.stats.drift import WINDOW


@dataclass(frozen=True)
class Study:
    """The slow part of a check. It only reads, so it is made before any lock is taken."""

    history: list[Reading]  # oldest first, down to the run's own
    falls: list[Incident]
    watched: Watched


def study(run: Run) -> Study:
    history = [*reversed(readings_before(run)), take_reading(run)]
    falls = list(_falls_in(history))
    return Study(history, falls, watch_latest(history, falls))


def check_for_drift(run: Run, studied: Study, *, judges_in_reach: bool) -> None:
    """The caller holds the suite's lock, so that one fall cannot open two incidents."""
    if not _is_current(studied.history, run):
        studied = study(run)
    *earlier, latest = history = studied.history
    latest.pk = Reading.objects.filter(run=run).values_list("pk", flat=True).first()  # a resumed run has one
    latest.save()
    falls = list(_falls_in(history).select_for_update(of=["self"]))  # another worker may be naming a cause
    gaps = gaps_in(run)
    for incident in falls:
        if incident.ended_in_id is None and not gaps:  # the cases that fell may be the ones left out
            keep_up(incident, history)
    watched = studied.watched if _spans(falls) == _spans(studied.falls) else watch_latest(history, falls)

    if not _is_overtaken(run):
        if watched.fall:
            falls.append(open_incident(watched.fall, run, judges_in_reach=judges_in_reach))
        elif earlier and (mix := harder_cases(earlier[-1], latest)):
            mix.save()
            announce(mix)

    recent = {reading.run_id for reading in history[-WINDOW:]}  # by then, the lower level is the normal one
    still_open = [each for each in falls if each.ended_in_id is None and each.found_in_id in recent]
    if still_open:
        latest.standing, latest.incident, latest.sentences = Standing.WORSE, still_open[-1], gaps
    else:
        latest.standing, latest.sentences = standing_of(latest, earlier, watched, gaps)
        latest.incident = None
        _add_news(latest, falls)
    latest.save(update_fields=["standing", "incident", "sentences"])


def _is_current(history: Sequence[Reading], run: Run) -> bool:
    """No run has been read, resumed or removed since."""
    stored = [*reversed(readings_before(run).values_list("run", "as_of")), (run.pk, run.finished_at)]
    return stored == [(reading.run_id, reading.as_of) for reading in history]


def _falls_in(history: Sequence[Reading]) -> QuerySet[Incident]:
    incidents = Incident.objects.filter(found_in__in=[each.run_id for each in history])
    return incidents.exclude(cause=Incident.Cause.CASE_MIX).order_by("found_in__created_at")


def _spans(falls: Sequence[Incident]) -> list[tuple[int, int, int | None]]:
    return [(fall.began_in_id, fall.found_in_id, fall.ended_in_id) for fall in falls]


def _is_overtaken(run: Run) -> bool:
    """A run that was resumed, or finished late, must not retell what it or a later run has told."""
    since = Incident.objects.filter(found_in__suite=run.suite, found_in__created_at__gte=run.created_at)
    return since.filter(found_in__scorecard=run.scorecard_id).exists()


def _add_news(latest: Reading, falls: Sequence[Incident]) -> None:
    run = latest.run
    if ended := next((incident for incident in falls if incident.ended_in_id == run.pk), None):
        over = say("standing.recovered", day=day_of(ended.began_in, run.project))
        is_well = latest.standing == Standing.STEADY
        latest.sentences = [over] if is_well else [*latest.sentences, over]
    if unended := unended_under_another_scorecard(run):
        latest.sentences = [*latest.sentences, say("standing.unended", day=day_of(unended.began_in, run.project))]
    if mix := Incident.objects.filter(found_in=run, cause=Incident.Cause.CASE_MIX).first():
        latest.standing, latest.incident, latest.sentences = Standing.UNKNOWN, mix, []
