"""Taking a run out of its suite's history, without losing what is known about the judge and the other runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Max, Q, QuerySet

from evalhub.models import JudgeCall, Run
from evalhub.models.drift import Incident
from evalhub.monitoring.drift.check import lock_suite, refresh_trend_status
from evalhub.monitoring.drift.incidents import alerts_of, is_still_supported
from evalhub.monitoring.drift.readings import on_same_scale, runs_before


def watches_lost_with(run: Run) -> QuerySet[Run]:
    """Those of its answers, and those that followed it if no later run can take them over."""
    lost = Q(source=run)
    if _next(run) is None:
        lost |= Q(spot_check_of__run=run) | Q(full_watch_of__run=run)
    return run.project.runs.filter(lost, kind=Run.Kind.WATCH)


@contextmanager
def forgetting(run: Run) -> Iterator[None]:
    """Around the run's deletion, in its transaction.

    The next run takes over its checks and incidents. If it is the latest, what it found goes with it, and the run
    that follows will find that again.
    """
    lock_suite(run)
    after, before = _next(run), runs_before(run).filter(reading__isnull=False).first()
    if expiry := run.judge_checks.aggregate(at=Max("replies_expire_at"))["at"]:  # with no question, never reused
        calls = JudgeCall.objects.filter(result__run__project=run.project_id, created_at__lte=expiry)
        calls.exclude(cache_key="").update(cache_key="")
    if after:
        run.judge_checks.update(run=after)
    involved = Incident.objects.filter(Q(began_in=run) | Q(found_in=run) | Q(ended_in=run) | Q(reference=run))
    kept = [each.pk for each in involved.distinct() if _hand_over(each, run, before, after)]

    yield

    for incident in Incident.objects.filter(pk__in=kept, ended_in=None):
        if not is_still_supported(incident):
            _remove(incident)
    if run.is_main_line:
        refresh_trend_status(run)


def _next(run: Run) -> Run | None:
    return (
        on_same_scale(run).filter(created_at__gt=run.created_at, reading__isnull=False).order_by("created_at").first()
    )


def _hand_over(incident: Incident, run: Run, before: Run | None, after: Run | None) -> bool:
    """Returns whether the incident is kept."""
    began, found = incident.began_in == run, incident.found_in == run
    is_its_own = incident.cause == Incident.Cause.CASE_MIX or (after is None and (began or incident.blames_judge))
    heir = after or before
    if heir is None or ((began or found) and is_its_own):
        _remove(incident)
        return False
    if began:
        incident.began_in = heir
    if found:
        incident.found_in = heir
        alerts_of(incident).update(path=heir.get_absolute_url())
    if incident.ended_in == run:  # an agent's recovery that only this run showed must be shown again
        incident.ended_in = heir if after or incident.blames_judge else None
    incident.save()
    return incident.cause != Incident.Cause.CASE_MIX


def _remove(incident: Incident) -> None:
    alerts_of(incident).delete()
    incident.delete()
