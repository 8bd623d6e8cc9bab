"""An incident's life: it opens on a fall, gets its cause and its one alert, and ends when the suite recovers."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from evalhub.formats.messages import Message, say
from evalhub.models import Run
from evalhub.models.alerts import Alert
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.alerts import end_alerts, raise_alert
from evalhub.monitoring.drift.detection import Fall, has_recovered
from evalhub.monitoring.drift.evidence import model_change, movements_in
from evalhub.monitoring.drift.judge_watch import Cause, Diagnosis, read_watch, start_watch, unchecked
from evalhub.monitoring.drift.readings import JUDGE_SCORE, PASS_RATE, SCORE, change_between
from evalhub.monitoring.drift.wording import day_of, size_of
from evalhub.services.run_states import cancel


def open_incident(fall: Fall, run: Run, *, judges_in_reach: bool) -> Incident:
    change, score = (change_between(fall.before, fall.after, measure) for measure in (fall.measure, SCORE))
    assert change
    assert score
    fell = {
        "size": size_of(change.change, fall.measure),
        "day": day_of(fall.after[0].run, run.project),
        "cause": say("drift.cause.checking"),
    }
    incident = Incident.objects.create(
        began_in=fall.after[0].run,
        found_in=run,
        measure=fall.measure,
        score_drop=-score.change,
        model_change=model_change(fall),
        headline=say("drift.pass_rate_fell", **fell) if fall.measure == PASS_RATE else say("drift.score_fell", **fell),
        movements=movements_in(fall),
    )
    incident.reference.set(reading.run for reading in fall.before)

    marks = change_between(fall.before, fall.after, JUDGE_SCORE)
    if marks is None or marks.change >= 0:  # rules alone, or the judges' marks held: a watch could tell nothing
        _name_cause(incident, Diagnosis(Cause.AGENT, [say("drift.marks_held")] if marks else []))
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


def keep_up(incident: Incident, history: Sequence[Reading]) -> None:
    """End the incident, or measure it again: the runs that set off an alarm overstate the fall."""
    places = {reading.run_id: place for place, reading in enumerate(history)}
    good = list(Reading.objects.filter(run__in=incident.reference.all()).order_by("run__created_at"))
    since = list(history[places.get(incident.began_in_id, 0) :])
    change = change_between(good, since, incident.measure)
    if has_recovered(good, since, incident.measure):
        incident.ended_in = history[-1].run
        incident.save(update_fields=["ended_in"])
        end_alerts(incident.found_in.project.alerts.filter(kind=Alert.Kind.DRIFT, subject=_key(incident)))
    elif change and change.change < 0:
        _reword(incident, size=size_of(change.change, incident.measure))
        incident.movements = movements_in(Fall(incident.measure, good, since))
        incident.save(update_fields=["headline", "movements"])


def unended_under_another_scorecard(run: Run) -> Incident | None:
    """No later run can end it, and the lower level passes for steady. It is told of until its alert is dismissed."""
    falls = Incident.objects.filter(found_in__suite=run.suite, ended_in=None).exclude(cause=Cause.CASE_MIX)
    others = falls.exclude(found_in__scorecard=run.scorecard_id).order_by("-pk")
    standing = run.project.alerts.standing().filter(kind=Alert.Kind.DRIFT)
    return next((incident for incident in others if standing.filter(subject=_key(incident)).exists()), None)


def _name_cause(incident: Incident, diagnosis: Diagnosis) -> None:
    cause = _in_words(diagnosis.cause, incident.model_change)
    unsaid = [incident.model_change] if incident.model_change and incident.model_change != cause else []
    incident.cause = diagnosis.cause
    incident.grounds = [*diagnosis.evidence, *unsaid]
    _reword(incident, cause=cause)
    incident.save()
    if incident.ended_in is None:
        announce(incident)


def _reword(incident: Incident, **params: Message | str) -> None:
    incident.headline = Message(code=incident.headline.code, params=incident.headline.params | params)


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
