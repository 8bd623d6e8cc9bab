"""An incident's life: it opens on a fall or a changed judge, gets its cause and its one alert, and ends on recovery."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core.messages import Message, message
from evalhub.core.stats.paired import compare_paired
from evalhub.models import JudgeCall, Run
from evalhub.models.alerts import Alert
from evalhub.models.drift import Incident, JudgeCheck, Reading
from evalhub.monitoring.drift.detection import LASTING, Fall, change_evidence_for, has_recovered, model_change
from evalhub.monitoring.drift.judge_watch import FinishedCheck
from evalhub.monitoring.drift.readings import (
    ALPHA,
    JUDGE_SCORE,
    PASS_RATE,
    SCORE,
    change_between,
    day_of,
    means_over,
    on_same_scale,
    readings_before,
    size_of,
)

REFERENCE_RUNS = 8  # for a change in the judge
LATER_ALPHA = 0.01  # stricter, because it is tried after several runs

Cause = Incident.Cause
Outcome = JudgeCheck.Outcome


def incidents_of(run: Run) -> QuerySet[Incident]:
    """Those on the same scale, oldest first."""
    same_scale = Incident.objects.filter(found_in__suite=run.suite_id, found_in__scorecard=run.scorecard_id)
    return same_scale.exclude(cause=Cause.CASE_MIX).order_by("found_in__created_at", "pk")


def fall_containing(run: Run) -> Incident | None:
    """Its headline gives the size of the fall, which a comparison of only two runs would give differently."""
    if not run.is_main_line:
        return None
    lasting = Q(ended_in=None) | Q(ended_in__created_at__gt=run.created_at)
    return incidents_of(run).filter(lasting, began_in__created_at__lte=run.created_at).last()


def open_incident(fall: Fall, run: Run) -> Incident:
    """Its cause and its alert wait for the check of the judge."""
    change, score = (change_between(fall.before, fall.after, measure) for measure in (fall.measure, SCORE))
    assert change
    assert score
    first, last = (day_of(fall.before[place].run, run.project) for place in (0, -1))
    day = last if fall.is_gradual else day_of(fall.after[0].run, run.project)
    incident = Incident.objects.create(
        began_in=fall.after[0].run,
        found_in=run,
        measure=fall.measure,
        score_drop=-score.change,
        model_change=model_change(fall),
        headline=_fell(fall.measure, change.change, day, message("drift.cause.checking")),
        cause_evidence=[message("drift.gradual", first=first, last=last)] if fall.is_gradual else [],
        change_evidence=change_evidence_for(fall),
    )
    incident.reference.set(reading.run for reading in fall.before)
    return incident


def marks_fell(before: Sequence[Reading], after: Sequence[Reading]) -> bool | None:
    """None where rules alone scored."""
    marks = change_between(before, after, JUDGE_SCORE)
    return marks.change < 0 if marks else None


def assign_cause(incident: Incident, decided: FinishedCheck | None) -> None:
    """For a fall after which the judge was not found to have changed, or was not checked."""
    fell = marks_fell(_reference(incident), _since(incident, incident.found_in))
    if not fell:
        _tell(incident, Cause.AGENT, [] if fell is None else [message("drift.marks_held")])
        return
    shifts = list(decided.score_shifts.values()) if decided else []
    change = compare_paired([0] * len(shifts), shifts, ALPHA)
    if change is None:
        was_tried = decided and decided.check.outcome == Outcome.UNCHECKED
        reason = decided.check.evidence[0] if decided and was_tried else message("drift.watch_cancelled")
        _tell(incident, Cause.UNCLEAR, [message("drift.judge_unchecked", reason=reason)])
    elif change.interval[0] < 0 and -change.interval[0] >= incident.score_drop - 1e-6:
        _tell(incident, Cause.UNCLEAR, [message("drift.judge_too_noisy", n=change.n)])
    else:
        _tell(incident, Cause.AGENT, [message("drift.judge_held", n=change.n)])


def apply_check(decided: FinishedCheck) -> bool:
    """Open, explain or end the incidents that a finished check bears on. Returns whether any changed."""
    check, run = decided.check, decided.check.run
    unended = list(incidents_of(run).filter(ended_in=None, found_in__created_at__lte=run.created_at))
    changed_judge = [incident for incident in unended if incident.judge_shifts]
    falls = [each for each in unended if not each.judge_shifts and each.found_in.created_at >= decided.since.created_at]
    waiting = list(run.incidents.filter(cause=""))

    if check.outcome == Outcome.RESTORED and changed_judge:
        for incident in changed_judge:
            _judge_is_back(incident, run)
        if all(incident.ended_in for incident in changed_judge):
            run.incidents.filter(cause="").delete()  # a fall from a lenient judge's marks
            return True
    elif check.outcome == Outcome.CHANGED:
        _blame_judge(falls[-1] if falls else _judge_incident(decided), decided)
    elif check.outcome == Outcome.UNCHANGED and changed_judge and not waiting:
        return _blame_agent_too(changed_judge[-1], run)
    for incident in run.incidents.filter(cause=""):
        assign_cause(incident, decided)
    return bool(waiting) or check.outcome in {Outcome.CHANGED, Outcome.RESTORED}


def announce(incident: Incident) -> None:
    """Raises the alert once. Later calls only update its text, so that one event has one number."""
    run = incident.found_in
    where = [message("drift.where", suite=str(run.suite), run=run.name)] if run.suite else []
    headline, evidence = incident.headline, [*where, *incident.evidence]
    if not alerts_of(incident).update(headline=headline, evidence=evidence) and incident.ended_in is None:
        raise_alert(run.project, Alert.Kind.DRIFT, _subject(incident), headline, evidence, run.get_absolute_url())


def alerts_of(incident: Incident) -> QuerySet[Alert]:
    return Alert.objects.filter(project=incident.found_in.project_id, kind=Alert.Kind.DRIFT, subject=_subject(incident))


def end(incident: Incident, run: Run) -> None:
    incident.ended_in = run
    incident.save()
    end_alerts(alerts_of(incident))


def end_or_remeasure(incident: Incident, history: Sequence[Reading]) -> None:
    """Ends the incident or measures it again, because the runs that triggered an alarm overstate the fall."""
    if incident.measure == JUDGE_SCORE:
        return
    places = {reading.run_id: place for place, reading in enumerate(history)}
    good, since = _reference(incident), list(history[places.get(incident.began_in_id, 0) :])
    if incident.judge_shifts:  # until it was found, reused replies may have hidden part of the fall
        since = list(history[places[incident.found_in_id] + 1 :]) or since
    # Only a check can show that the judge is unchanged.
    if not incident.judge_shifts and has_recovered(good, since, incident.measure):
        end(incident, history[-1].run)
        return
    later = incidents_of(incident.found_in).filter(began_in__created_at__gt=incident.found_in.created_at)
    if further := later.filter(ended_in=None).first():  # which reports its own part of the fall
        since = [each for each in since if each.run.created_at < further.began_in.created_at]
    if (change := change_between(good, since, incident.measure)) and change.change < 0:
        _reword(incident, size=size_of(change.change, incident.measure))
        incident.change_evidence = change_evidence_for(Fall(incident.measure, good, since))
        incident.save(update_fields=["headline", "change_evidence"])
        if incident.cause:
            announce(incident)


def is_still_supported(incident: Incident) -> bool:
    """Do the runs that are left show it? A change in the judge rests on its check, and not on them."""
    if incident.blames_judge:
        return True
    since = Reading.objects.filter(
        run__in=on_same_scale(incident.found_in), run__created_at__gte=incident.began_in.created_at
    )
    change = change_between(_reference(incident), list(since), incident.measure)
    return bool(change and change.dropped)


def unended_under_another_scorecard(run: Run) -> Incident | None:
    """No later run can end it, and the lower level looks steady. It is shown until its alert is dismissed."""
    falls = Incident.objects.filter(found_in__suite=run.suite, ended_in=None).exclude(cause=Cause.CASE_MIX)
    others = falls.exclude(found_in__scorecard=run.scorecard_id).exclude(measure=JUDGE_SCORE).order_by("-pk")
    active = run.project.alerts.active().filter(kind=Alert.Kind.DRIFT)
    return next((incident for incident in others if active.filter(subject=_subject(incident)).exists()), None)


def _judge_incident(decided: FinishedCheck) -> Incident:
    """For a change that the suite's results do not show."""
    assert decided.shift
    code = "drift.old_answers_lower" if decided.shift.change < 0 else "drift.old_answers_higher"
    incident = Incident.objects.create(
        began_in=decided.since,
        found_in=decided.check.run,
        measure=JUDGE_SCORE,
        score_drop=0,
        headline=message(code, size=size_of(decided.shift.change, SCORE), cause=message("drift.cause.checking")),
    )
    incident.reference.set(reading.run_id for reading in readings_before(decided.since)[:REFERENCE_RUNS])
    return incident


def _blame_judge(incident: Incident, decided: FinishedCheck) -> None:
    assert decided.shift
    run, is_lenient = decided.check.run, decided.shift.change > 0
    incident.judge_shifts, incident.judge_watch, incident.found_in = decided.score_shifts, decided.check.full_watch, run
    reused = JudgeCall.objects.filter(result__run=run, reused=True)
    stale = _unmoved(incident, run) & set(reused.values_list("result__version", flat=True))
    shifts = {version: 0 if version in stale else shift for version, shift in incident.judge_shifts.items()}
    is_fall = incident.measure != JUDGE_SCORE
    is_both = (is_fall and is_lenient) or _agent_fell(_reference(incident), [run.reading], shifts, ALPHA)
    evidence = [*decided.check.evidence, *([message("drift.agent_too")] if is_both else [])]
    if stale:
        evidence.append(message("drift.stale_replies", run=run.name, n=reused.count()))
    if incident.cause:  # it was reported with another cause while the judge's check was undecided
        incident.cause_evidence = []
    _tell(incident, Cause.BOTH if is_both else Cause.JUDGE, evidence, is_lenient=is_lenient)


def _unmoved(incident: Incident, run: Run) -> set[int]:
    """The case versions that do not show the judge's change. A reused reply may be a branch's, from after it."""
    old, new = means_over(_reference(incident), SCORE), means_over([run.reading], SCORE)
    moves = {version: new[version] - old[version] for version in new.keys() & old.keys()}
    return {v for v, move in moves.items() if abs(move) <= abs(move - incident.judge_shifts.get(v, 0))}


def _blame_agent_too(incident: Incident, run: Run) -> bool:
    """The first runs with no reused reply may show what the run that found the change could not."""
    fresh = [each for each in _since(incident, run) if each.run.created_at > incident.found_in.created_at]
    if incident.cause != Cause.JUDGE or len(fresh) > LASTING:
        return False
    if not _agent_fell(_reference(incident), fresh, incident.judge_shifts, LATER_ALPHA):
        return False
    _tell(incident, Cause.BOTH, [message("drift.agent_too")], is_lenient=sum(incident.judge_shifts.values()) > 0)
    return True


def _agent_fell(before: Sequence[Reading], after: Sequence[Reading], shifts: dict[int, float], alpha: float) -> bool:
    """Are the cases lower than they would be if only the judge had changed?"""
    old, new = means_over(before, SCORE), means_over(after, SCORE)
    shared = [version for version in shifts if version in old and version in new]
    change = compare_paired([round(old[v] + shifts[v], 5) for v in shared], [round(new[v], 5) for v in shared], alpha)
    return bool(change and change.dropped)


def _judge_is_back(incident: Incident, run: Run) -> None:
    incident.judge_shifts = {}
    change = change_between(_reference(incident), [run.reading], SCORE)
    if incident.cause == Cause.JUDGE or change is None or change.change >= 0:
        end(incident, run)
        return
    day = day_of(incident.began_in, run.project)
    incident.measure, incident.cause_evidence = SCORE, []
    incident.headline = _fell(SCORE, change.change, day, message("drift.cause.checking"))
    _tell(incident, Cause.AGENT, [message("standing.judge_restored", day=day)])


def _reference(incident: Incident) -> list[Reading]:
    return list(Reading.objects.filter(run__in=incident.reference.all()).order_by("run__created_at"))


def _since(incident: Incident, run: Run) -> list[Reading]:
    earlier = [each for each in readings_before(run) if each.run.created_at >= incident.began_in.created_at]
    return [*reversed(earlier), run.reading]


def _fell(measure: str, change: float, day: str, cause: Message) -> Message:
    code = "drift.pass_rate_fell" if measure == PASS_RATE else "drift.score_fell"
    return message(code, size=size_of(change, measure), day=day, cause=cause)


def _tell(incident: Incident, cause: Cause, evidence: list[Message], *, is_lenient: bool = False) -> None:
    words = _in_words(cause, incident.model_change, is_lenient=is_lenient)
    unsaid = [incident.model_change] if incident.model_change not in [None, words, *incident.cause_evidence] else []
    incident.cause, incident.cause_evidence = cause, [*incident.cause_evidence, *evidence, *filter(None, unsaid)]
    _reword(incident, cause=words)
    incident.save()
    announce(incident)


def _reword(incident: Incident, **params: Message | str) -> None:
    incident.headline = Message(code=incident.headline.code, params=incident.headline.params | params)


def _in_words(cause: Cause, new_model: Message | None, *, is_lenient: bool) -> Message:
    match cause:
        case Cause.AGENT:
            return new_model or message("drift.cause.agent")
        case Cause.JUDGE:
            return message("drift.cause.lenient" if is_lenient else "drift.cause.judge")
        case Cause.BOTH:
            return message("drift.cause.both_lenient" if is_lenient else "drift.cause.both")
    return new_model or message("drift.cause.unclear")


def _subject(incident: Incident) -> str:
    return f"incident {incident.pk}"
