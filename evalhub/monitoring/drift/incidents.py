"""An incident's life: it opens on a fall, gets its cause and its one alert, and ends when the suite recovers."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from evalhub.formats.messages import Message, say
from evalhub.models import Run
from evalhub.models.alerts import Alert
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.alerts import end_alerts, raise_alert
from evalhub.monitoring.drift.detection import Fall
from evalhub.monitoring.drift.evidence import evidence_of, model_change
from evalhub.monitoring.drift.judge_watch import Cause, Finding, read_watch, start_watch, unchecked
from evalhub.monitoring.drift.readings import JUDGE_SCORE, PASS_RATE, SCORE, change_between
from evalhub.monitoring.drift.wording import day_of, size_of
from evalhub.services.runs import cancel

RECOVERY_RUNS = 4
RECOVERY_ALPHA = 0.01


def open_incident(fall: Fall, run: Run, *, judges_in_reach: bool) -> Incident:
    change, score = (change_between(fall.before, fall.after, measure) for measure in (fall.measure, SCORE))
    assert change
    assert score
    fell = {"size": size_of(change.change, fall.measure), "day": day_of(fall.after[0].run, run.project)}
    fell["cause"] = say("drift.cause.checking")
    incident = Incident.objects.create(
        began_in=fall.after[0].run,
        found_in=run,
        measure=fall.measure,
        score_drop=-score.change,
        model_change=model_change(fall),
        headline=say("drift.pass_rate_fell", **fell) if fall.measure == PASS_RATE else say("drift.score_fell", **fell),
        evidence=evidence_of(fall),
    )
    incident.reference.set(reading.run for reading in fall.before)

    marks = change_between(fall.before, fall.after, JUDGE_SCORE)
    if marks is None or marks.change >= 0:  # rules alone, or the judges' marks held: a watch could tell nothing
        _name_cause(incident, Finding(Cause.AGENT, [say("drift.marks_held")] if marks else []))
    elif not judges_in_reach:
        _name_cause(incident, unchecked(say("drift.judges_out_of_reach")))
    elif watch := start_watch(fall.before[len(fall.before) // 2].run, run):
        incident.judge_watch = watch
        incident.save()
    else:
        _name_cause(incident, unchecked(say("drift.watch_unscored")))
    return incident


def ready_for_a_cause() -> QuerySet[Incident]:
    return Incident.objects.filter(cause="").exclude(judge_watch__status=Run.Status.RUNNING)


@transaction.atomic
def settle(incident_id: int) -> None:
    """Name the cause, now that the judge watch has ended one way or another."""
    incident = Incident.objects.select_for_update().filter(pk=incident_id, cause="").first()
    if incident is None:
        return
    watch = incident.judge_watch
    _name_cause(incident, read_watch(watch, incident.score_drop) if watch else unchecked(say("drift.watch_cancelled")))
    if watch and watch.status == Run.Status.PAUSED:
        cancel(watch)  # the alert has gone out, so nobody should pay to resume it


def announce(incident: Incident) -> None:
    run = incident.found_in
    evidence = [say("drift.where", suite=str(run.suite), run=run.name), *incident.evidence]
    raise_alert(run.project, Alert.Kind.DRIFT, _key(incident), incident.headline, evidence, run.get_absolute_url())


def end_if_recovered(incident: Incident, history: Sequence[Reading]) -> None:
    """The last few runs must be clearly above the bad ones, and no longer clearly below the good ones."""
    places = {reading.run_id: place for place, reading in enumerate(history)}
    began, found = places.get(incident.began_in_id, 0), places[incident.found_in_id]
    good = list(Reading.objects.filter(run__in=incident.reference.all()))
    for start in range(max(found + 1, len(history) - RECOVERY_RUNS), len(history)):
        bad, recent = history[began:start], history[start:]
        gained = change_between(recent, bad, incident.measure, RECOVERY_ALPHA)
        owed = change_between(good, recent, incident.measure)
        if gained and owed and gained.dropped and not owed.dropped:
            incident.ended_in = history[-1].run
            incident.save(update_fields=["ended_in"])
            end_alerts(incident.found_in.project.alerts.filter(kind=Alert.Kind.DRIFT, incident=_key(incident)))
            return


def _name_cause(incident: Incident, finding: Finding) -> None:
    cause = _in_words(finding.cause, incident.model_change)
    unsaid = [incident.model_change] if incident.model_change and incident.model_change != cause else []
    incident.cause = finding.cause
    incident.headline = incident.headline.model_copy(update={"params": incident.headline.params | {"cause": cause}})
    incident.evidence = [*finding.evidence, *unsaid, *incident.evidence]
    incident.save()
    if incident.ended_in is None:
        announce(incident)


def _in_words(cause: Cause, new_model: Message | None) -> Message:
    match cause:
        case Cause.AGENT:
            return new_model or say("drift.cause.agent")
        case Cause.JUDGE:
            return say("drift.cause.judge")
        case Cause.BOTH:
            return say("drift.cause.both")
    return new_model or say("drift.cause.unclear")


def _key(incident: Incident) -> str:
    return f"incident {incident.pk}"
