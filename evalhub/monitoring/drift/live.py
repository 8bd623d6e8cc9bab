"""Has live traffic's pass rate fallen? A fall is an incident, as in a suite, with a day's run for each point."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet

from evalhub.common.conflicts import lock_project
from evalhub.core.figures import percent
from evalhub.core.messages import message
from evalhub.core.stats.live_drift import REFERENCE_DAYS, SPANS, Day, find_fall, is_back, pooled, rate
from evalhub.models import Project, Result, Run, RunSummary
from evalhub.models.drift import Incident
from evalhub.monitoring.drift.incidents import alerts_of, announce, end
from evalhub.monitoring.drift.readings import PASS_RATE, day_of, size_of

Days = dict[Run, Day]  # oldest first


def check_live_traffic(project: Project) -> None:
    """After a day's run has finished, which it does each time that its new traces are scored."""
    days = _comparable_days(project)
    last = _incidents(project).filter(found_in__in=list(days)).last()
    if last and last.ended_in is None:
        _keep_up(last, days)
    elif found := _find(days, last) and _find(_without_outages(days), last):
        _open(project, last, *found)


def open_live_fall(project: Project) -> Incident | None:
    incident = _incidents(project).filter(ended_in=None).select_related("found_in__project").last()
    return incident if incident and alerts_of(incident).filter(dismissed_at=None, ended_at=None).exists() else None


def _incidents(project: Project) -> QuerySet[Incident]:
    return Incident.objects.filter(cause=Incident.Cause.LIVE, found_in__project=project).order_by("pk")


def _comparable_days(project: Project) -> Days:
    """Those scored as the latest was. Judges fail more than rules alone, so their share must be the same too."""
    summaries = RunSummary.objects.filter(
        run__project=project, run__kind=Run.Kind.LIVE, run__branch="", facet=RunSummary.Facet.ALL
    )
    newest = summaries.select_related("run").order_by("-run__created_at", "-run")[: REFERENCE_DAYS + max(SPANS)]
    scales = {each.run: (each.run.scorecard_id, each.run.config.evaluation.live_judge_rate) for each in newest}
    return {
        each.run: Day(each.figures.passed, each.figures.scored)
        for each in reversed(list(newest))
        if each.figures.scored and scales[each.run] == scales[newest[0].run]
    }


def _without_outages(days: Days) -> Days:
    """Where the judge failed, only the results that broke a rule have a verdict, and they would look like a fall."""
    recent = list(days)[-max(SPANS) :]
    lost = {run: run.results.filter(judge_failed=True, verdict=Result.Verdict.FAIL).count() for run in recent}
    kept = {run: Day(day.passed, day.scored - lost.get(run, 0)) for run, day in days.items()}
    return {run: day for run, day in kept.items() if day.scored >= max(day.passed, 1)}


def _find(days: Days, last: Incident | None) -> tuple[Days, Days] | None:
    """The days before a fall and the days since. Those of an earlier fall are on neither side."""
    earliest = 1
    if last and last.ended_in:
        began, ended = last.began_in.created_at, last.ended_in.created_at
        days = {run: day for run, day in days.items() if not began <= run.created_at <= ended}
        earliest = sum(run.created_at < began for run in days)
    items, fall = list(days.items()), find_fall(list(days.values()), earliest)
    return (dict(items[fall.reference.start : fall.began]), dict(items[fall.began :])) if fall else None


@transaction.atomic
def _open(project: Project, last: Incident | None, before: Days, since: Days) -> None:
    lock_project(project.pk)
    if _incidents(project).filter(Q(pk__gt=last.pk) if last else Q(), found_in__in=list(since)).exists():
        return  # another worker was first
    runs = list(since)
    for earlier in _incidents(project).filter(ended_in=None):  # too old, or under other settings
        end(earlier, earlier.found_in)
    incident = Incident(began_in=runs[0], found_in=runs[-1], cause=Incident.Cause.LIVE, measure=PASS_RATE, score_drop=0)
    _describe(incident, list(before.values()), list(since.values()))
    incident.save()
    incident.reference.set(before)
    announce(incident)


@transaction.atomic
def _keep_up(incident: Incident, days: Days) -> None:
    if not Incident.objects.select_for_update().filter(pk=incident.pk, ended_in=None).exists():
        return
    figures = RunSummary.objects.filter(run__in=incident.reference.all(), facet=RunSummary.Facet.ALL)
    before = [Day(each.passed, each.scored) for each in figures.values_list("figures", flat=True)]
    since = [day for run, day in days.items() if run.created_at >= incident.began_in.created_at]
    if not pooled(before).scored or is_back(before, since):
        end(incident, list(days)[-1])
    elif rate(since) < rate(before):
        _describe(incident, before, since)
        incident.save()
        announce(incident)


def _describe(incident: Incident, before: Sequence[Day], since: Sequence[Day]) -> None:
    day, old, new = day_of(incident.began_in, incident.began_in.project), rate(before), rate(since)
    counts = {"of": pooled(before).scored, "n": pooled(since).scored}
    incident.headline = message("drift.live_fell", size=size_of(old - new, PASS_RATE), day=day)
    incident.change_evidence = [
        message("drift.live_rates", before=percent(old), after=percent(new), **counts),
        message("drift.live_causes"),
    ]
