"""Checking one finished run against those before it, and then its judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core.messages import Message, message
from evalhub.models import Run, Suite
from evalhub.models.alerts import Alert
from evalhub.models.drift import Incident, JudgeCheck, Reading
from evalhub.monitoring.drift import incidents
from evalhub.monitoring.drift.detection import Detection, Fall, detect_in_latest, harder_cases, still_open
from evalhub.monitoring.drift.judge_watch import FinishedCheck, read_check, ready_to_read, start_check
from evalhub.monitoring.drift.readings import day_of, on_same_scale, readings_before, reference_period, take_reading
from evalhub.monitoring.drift.scores import alert_on_scores, missing_scores, worse_scores
from evalhub.monitoring.drift.trend_status import NOT_ANSWERING, TrendStatus, gaps_in, trend_status_of


@dataclass(frozen=True)
class DriftAnalysis:
    """The slow part of a check. It only reads, so it is made before any lock is taken."""

    history: list[Reading]  # oldest first, down to the run's own
    falls: list[Incident]
    detected: Detection
    worse_scores: dict[str, Message]


def analyse(run: Run, reading: Reading | None = None) -> DriftAnalysis:
    history = [*reversed(readings_before(run)), reading or take_reading(run)]
    falls = list(_falls_in(history))
    return DriftAnalysis(history, falls, _watch(history, falls), worse_scores(history))


def lock_suite(run: Run) -> None:
    """So that one fall, or one change in the judge, cannot open two incidents."""
    Suite.objects.select_for_update(no_key=True).filter(pk=run.suite_id or 0).first()


def check_for_drift(run: Run, analysis: DriftAnalysis, *, judges_in_reach: bool) -> None:
    """The caller holds the suite's lock."""
    if not _is_current(analysis.history, run):
        analysis = analyse(run)
    *earlier, latest = history = analysis.history
    latest.pk = Reading.objects.filter(run=run).values_list("pk", flat=True).first()  # a resumed run has one
    latest.run = run
    latest.save()
    falls = list(_falls_in(history))
    gaps = gaps_in(run)
    for incident in falls:
        if incident.ended_in_id is None and not gaps:  # the cases that fell may be the ones left out
            incidents.end_or_remeasure(incident, history)
    detected = analysis.detected if _spans(falls) == _spans(analysis.falls) else _watch(history, falls)

    fall = None
    if not _is_overtaken(run):
        if fall := detected.fall:
            falls.append(incidents.open_incident(fall, run))
            for incident in still_open(falls[:-1], history):
                incidents.end_or_remeasure(incident, earlier)
        elif earlier and (mix := harder_cases(earlier[-1], latest)):
            mix.save()
            incidents.announce(mix)
    _check_judge(run, fall, in_reach=judges_in_reach)
    _alert_if_unanswered(run, gaps)
    _save_trend_status(replace(analysis, falls=falls, detected=detected), gaps)


@transaction.atomic
def settle_check(check_id: int) -> None:
    """Act on a check whose watch has ended."""
    check = JudgeCheck.objects.filter(pk=check_id).first()
    if check is None:
        return
    lock_suite(check.run)
    if not (check := ready_to_read().filter(pk=check_id).first()):
        return
    decided = read_check(check, suite_fell=check.run.incidents.filter(cause="").exists())
    if decided and incidents.apply_check(decided):
        refresh_trend_status(check.run)


def refresh_trend_status(run: Run) -> None:
    """Of the latest run on this one's scale. The caller holds the suite's lock."""
    if latest := Reading.objects.filter(run__in=on_same_scale(run)).order_by("run__created_at", "run").last():
        _save_trend_status(analyse(latest.run, latest), gaps_in(latest.run))


def incidents_without_check() -> QuerySet[Incident]:
    """Falls whose check is gone."""
    return Incident.objects.filter(cause="").exclude(found_in__judge_checks__outcome="")


@transaction.atomic
def settle_incident(incident: Incident) -> None:
    lock_suite(incident.found_in)
    for unexplained in incidents_without_check().filter(pk=incident.pk):
        incidents.assign_cause(unexplained, None)


def _check_judge(run: Run, fall: Fall | None, *, in_reach: bool) -> None:
    if not fall and run.judge_checks.exclude(outcome=JudgeCheck.Outcome.UNCHECKED).exists():  # it was resumed
        return
    good = fall.before[len(fall.before) // 2].run if fall and incidents.marks_fell(fall.before, fall.after) else None
    check = start_check(run, in_reach=in_reach, marks_fell_from=good)
    if check is None or check.outcome:
        for incident in run.incidents.filter(cause=""):
            incidents.assign_cause(incident, FinishedCheck(check, run) if check else None)


def _alert_if_unanswered(run: Run, gaps: list[Message]) -> None:
    subject = f"suite {run.suite_id} is unanswered"
    if _has_later_run(run):
        return
    if gaps and gaps[0].code == NOT_ANSWERING:
        where = message("drift.where", suite=str(run.suite), run=run.name)
        raise_alert(run.project, Alert.Kind.DRIFT, subject, gaps[0], [where], run.get_absolute_url())
    else:
        end_alerts(run.project.alerts.filter(kind=Alert.Kind.DRIFT, subject=subject))


def _save_trend_status(analysis: DriftAnalysis, gaps: list[Message]) -> None:
    *earlier, latest = analysis.history
    if unended := still_open(analysis.falls, analysis.history):
        latest.trend_status, latest.incident, latest.sentences = TrendStatus.WORSE, unended[-1], gaps
    else:
        latest.trend_status, latest.sentences = trend_status_of(latest, earlier, analysis.detected, gaps)
        latest.incident = None
        _add_news(latest, analysis.falls)
    _add_scores(analysis, is_told=bool(unended))
    latest.save(update_fields=["trend_status", "incident", "sentences"])


def _add_scores(analysis: DriftAnalysis, *, is_told: bool) -> None:
    latest, worse = analysis.history[-1], list(analysis.worse_scores.values())
    if worse and latest.trend_status != TrendStatus.WORSE:
        kept = latest.sentences if latest.trend_status == TrendStatus.DOUBTFUL else []
        latest.trend_status, latest.incident, latest.sentences = TrendStatus.WORSE, None, [*worse, *kept]
    else:
        latest.sentences = [*latest.sentences, *worse]
    latest.sentences += missing_scores(analysis.history)
    if not _has_later_run(latest.run):
        alert_on_scores(latest.run, analysis.worse_scores, is_told=is_told)


def _has_later_run(run: Run) -> bool:
    return run.project.runs.on_trend().filter(suite=run.suite_id, created_at__gt=run.created_at).exists()


def _watch(history: Sequence[Reading], falls: Sequence[Incident]) -> Detection:
    run = history[-1].run
    until_now = incidents.incidents_of(run).filter(found_in__created_at__lte=run.created_at)
    return detect_in_latest(history, reference_period(history, until_now), falls)


def _is_current(history: Sequence[Reading], run: Run) -> bool:
    """No run has been read, resumed or removed since."""
    stored = [*reversed(readings_before(run).values_list("run", "as_of")), (run.pk, run.finished_at)]
    return stored == [(reading.run_id, reading.as_of) for reading in history]


def _falls_in(history: Sequence[Reading]) -> QuerySet[Incident]:
    return incidents.incidents_of(history[-1].run).filter(found_in__in=[each.run_id for each in history])


def _spans(falls: Sequence[Incident]) -> list[tuple[int, int, int | None, str]]:
    return [(fall.began_in_id, fall.found_in_id, fall.ended_in_id, fall.cause) for fall in falls]


def _is_overtaken(run: Run) -> bool:
    """A run that was resumed, or finished late, must not report again what it or a later run has reported."""
    since = Incident.objects.filter(found_in__suite=run.suite, found_in__created_at__gte=run.created_at)
    return since.filter(found_in__scorecard=run.scorecard_id).exists()


def _add_news(latest: Reading, falls: Sequence[Incident]) -> None:
    run = latest.run
    if ended := next((incident for incident in falls if incident.ended_in_id == run.pk), None):
        day = day_of(ended.began_in, run.project)
        if ended.blames_judge:  # this run may have been scored before the judge changed back, or after
            latest.trend_status, latest.sentences = TrendStatus.UNKNOWN, [message("standing.judge_restored", day=day)]
        else:
            over = message("standing.recovered", day=day)
            latest.sentences = [over] if latest.trend_status == TrendStatus.STEADY else [*latest.sentences, over]
    if unended := incidents.unended_under_another_scorecard(run):
        latest.sentences = [*latest.sentences, message("standing.unended", day=day_of(unended.began_in, run.project))]
    if mix := run.incidents.filter(cause=Incident.Cause.CASE_MIX).first():
        latest.trend_status, latest.incident, latest.sentences = TrendStatus.UNKNOWN, mix, []
