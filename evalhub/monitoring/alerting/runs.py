"""Alerts about runs. Runs on a branch and live runs raise fewer alerts than those on the main line."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core.figures import percent, percent_range
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Summary, too_few_scored
from evalhub.models import Run
from evalhub.models.alerts import Alert
from evalhub.runs.reports import progress_of
from evalhub.runs.results import summary_of

# An event that is older than this, because no server was running at the time, raises no alert.
FINISH_IS_NEWS = timedelta(hours=1)
PAUSE_IS_NEWS = timedelta(days=1)


def gate_decided(run: Run, decision: Decision) -> None:
    """The main line has an alert for each run that fails. A branch has one until it passes."""
    if run.suite_id is None:  # live traffic, where no newer run could end the alert
        return
    kind = Alert.Kind.BRANCH_GATE if run.branch else Alert.Kind.FAILED_GATE
    suite = f"suite {run.suite_id} "
    subject = f"{suite}branch {run.branch}" if run.branch else f"{suite}run {run.pk}"
    if decision.outcome == "fail":
        raise_alert(run.project, kind, subject, _failed(run), _gate_evidence(decision), run.get_absolute_url())
    elif decision.outcome == "pass" and run.kind == Run.Kind.SUITE:
        # Only a newer run shows that the agent is fixed. An older or rescored run does not.
        earlier = run.project.alerts.filter(kind=kind, created_at__lte=run.created_at)
        end_alerts(earlier.filter(subject=subject) if run.branch else earlier.filter(subject__startswith=suite))


def check_judge(run: Run) -> None:
    """A short run can finish before a failing judge pauses it, and then nothing else would report the failure."""
    progress, suite = progress_of(run), f"suite {run.suite_id} "
    subject = f"{suite}run {run.pk}"
    if not too_few_scored(progress.total - progress.unjudged, progress.total):
        mended = Q(subject=subject) | Q(subject__startswith=suite, created_at__lte=run.created_at)
        end_alerts(run.project.alerts.filter(mended, kind=Alert.Kind.JUDGE_FAILED))
        return
    headline = message("alert.judge_failed", run=run.name, failed=progress.unjudged, total=progress.total)
    evidence = [message("alert.resume_to_retry")]
    raise_alert(run.project, Alert.Kind.JUDGE_FAILED, subject, headline, evidence, run.get_absolute_url())


def notice_finished_runs() -> None:
    since = timezone.now() - FINISH_IS_NEWS
    told = _runs_of(Alert.objects.filter(kind=Alert.Kind.FINISHED_RUN, created_at__gte=since))
    for run in Run.objects.on_trend().filter(finished_at__gte=since).exclude(pk__in=told).order_by("finished_at"):
        headline, evidence = message("alert.run_finished", run=run.name), [pass_rate_of(summary_of(run))]
        raise_alert(run.project, Alert.Kind.FINISHED_RUN, str(run.pk), headline, evidence, run.get_absolute_url())


def notice_paused_runs() -> None:
    alerts = Alert.objects.filter(kind=Alert.Kind.PAUSED_RUN, ended_at=None)
    told = _runs_of(alerts)
    # Each batch of live traffic may start its run again, only for it to pause for the same reason.
    stuck = Run.objects.filter(Q(status=Run.Status.PAUSED) | Q(status=Run.Status.RUNNING, kind=Run.Kind.LIVE))
    if going_again := told - set(stuck.filter(pk__in=told).values_list("pk", flat=True)):
        end_alerts(alerts.filter(subject__in=map(str, going_again)))

    paused = Run.objects.filter(status=Run.Status.PAUSED, branch="", lease_until__gte=timezone.now() - PAUSE_IS_NEWS)
    # Whoever interrupted a run knows of it, and a drift alert reports on its own judge watch.
    for run in paused.exclude(Q(pk__in=told) | Q(status_reason=message("run.interrupted")) | Q(kind=Run.Kind.WATCH)):
        headline, evidence = message("alert.run_paused", run=run.name), _pause_evidence(run)
        raise_alert(run.project, Alert.Kind.PAUSED_RUN, str(run.pk), headline, evidence, run.get_absolute_url())


def pass_rate_of(summary: Summary) -> Message:
    if summary.pass_rate is None:
        return message("alert.nothing_scored")
    rate, n, interval = percent(summary.pass_rate), summary.scored, summary.pass_rate_ci
    if interval:
        told = message("alert.pass_rate_between", rate=rate, n=n, interval=percent_range(interval))
    else:
        told = message("alert.pass_rate", rate=rate, n=n)
    if summary.unscored or summary.missing:
        return message("alert.pass_rate_of_some", pass_rate=told, unscored=summary.unscored, missing=summary.missing)
    return told


def _runs_of(alerts: QuerySet[Alert]) -> set[int]:
    return {int(subject) for subject in alerts.values_list("subject", flat=True) if subject.isdecimal()}


def _failed(run: Run) -> Message:
    if run.branch:
        return message("alert.branch_gate_failed", run=run.name, branch=run.branch)
    return message("alert.gate_failed", run=run.name)


def _gate_evidence(decision: Decision) -> list[Message]:
    evidence = [one.message for one in decision.conditions if one.message and one.outcome != "pass"]
    if decision.newly_failing:
        evidence.append(
            message("alert.newly_failing", cases=some_of([case.case_id for case in decision.newly_failing]))
        )
    if decision.baseline:
        evidence.append(message("alert.baseline", baseline=decision.baseline))
    return evidence


def _pause_evidence(run: Run) -> list[Message]:
    counts = progress_of(run)
    progress = message("alert.still_to_score", waiting=counts.left, total=counts.total)
    return [run.status_reason, progress] if run.status_reason else [progress]
