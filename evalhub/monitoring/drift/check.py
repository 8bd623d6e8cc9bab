"""Checking one finished run against those before it."""

from collections.abc import Sequence

from evalhub.formats.messages import say
from evalhub.models import Run
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.case_mix import harder_cases
from evalhub.monitoring.drift.detection import watch_latest
from evalhub.monitoring.drift.incidents import announce, keep_up, open_incident
from evalhub.monitoring.drift.readings import readings_before, take_reading
from evalhub.monitoring.drift.standing import Standing, standing_of
from evalhub.monitoring.drift.wording import day_of
from evalhub.stats.drift import WINDOW


def check_for_drift(run: Run, *, judges_in_reach: bool) -> None:
    """The caller holds the suite's lock, so that one fall cannot open two incidents."""
    latest, earlier = take_reading(run), readings_before(run)
    history = [*earlier, latest]
    falls = _falls_in(history)
    for incident in falls:
        if incident.ended_in_id is None:
            keep_up(incident, history)
    watched = watch_latest(history, falls)

    if not _is_overtaken(run):
        if watched.fall:
            falls.append(open_incident(watched.fall, run, judges_in_reach=judges_in_reach))
        elif earlier and (mix := harder_cases(earlier[-1], latest)):
            mix.save()
            announce(mix)

    recent = {reading.run_id for reading in history[-WINDOW:]}  # by then, the lower level is the normal one
    still_open = [each for each in falls if each.ended_in_id is None and each.found_in_id in recent]
    if still_open:
        latest.standing, latest.incident, latest.sentences = Standing.WORSE, still_open[-1], []
    else:
        latest.standing, latest.sentences = standing_of(latest, earlier, watched)
        latest.incident = None
        _add_news(latest, falls)
    latest.save(update_fields=["standing", "incident", "sentences"])


def _falls_in(history: Sequence[Reading]) -> list[Incident]:
    """Locked, since another worker may be naming a cause."""
    incidents = Incident.objects.select_for_update(of=["self"]).filter(found_in__in=[each.run_id for each in history])
    return list(incidents.exclude(cause=Incident.Cause.CASE_MIX).order_by("found_in__created_at"))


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
    if mix := Incident.objects.filter(found_in=run, cause=Incident.Cause.CASE_MIX).first():
        latest.standing, latest.incident, latest.sentences = Standing.UNKNOWN, mix, []
