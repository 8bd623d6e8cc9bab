"""Last week in a few lines, on Monday morning in the project's time zone."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Count
from django.utils import timezone

from evalhub.alerts.raising import open_alerts, raise_alert
from evalhub.core.days import midnight, monday_of
from evalhub.core.figures import percent
from evalhub.core.messages import Message, message
from evalhub.models import Project, Result, Run
from evalhub.models.alerts import Alert
from evalhub.monitoring.alerting.runs import pass_rate_of
from evalhub.monitoring.headlines import headline_of
from evalhub.runs.results import summary_of
from feedback.models import HAS_SIGNAL
from reviews.models import Rating

WRITTEN_AT = timedelta(hours=9)  # after Monday begins
NAMED_ALERTS = 3


def write_digest(project: Project) -> None:
    """Only for the latest week, however long the server was stopped, and not for a week with no activity."""
    zone = project.config.zone
    today = (timezone.localtime(timezone=zone) - WRITTEN_AT).date()
    end = midnight(monday_of(today), zone)
    start = end - timedelta(weeks=1)
    first, last = str(start.date()), str(end.date() - timedelta(days=1))
    if project.alerts.filter(kind=Alert.Kind.WEEKLY_DIGEST, subject=first).exists():
        return
    if lines := [*_suites(project, start, end), *_live_traffic(project, start, end), *_people(project, start, end)]:
        headline = message("digest.headline", first=first, last=last)
        evidence = [*_still_open(project), *lines]
        raise_alert(project, Alert.Kind.WEEKLY_DIGEST, first, headline, evidence, project.get_absolute_url())


def _suites(project: Project, start: datetime, end: datetime) -> Iterator[Message]:
    """Runs are not pooled or compared with last week's, because their cases may differ.

    The headline allows for that.
    """
    for suite in project.suites.order_by("name"):
        runs = suite.runs.on_trend().filter(created_at__gte=start, created_at__lt=end)
        if last := runs.order_by("created_at").last():
            rate = pass_rate_of(summary_of(last))
            yield message("digest.suite", suite=suite.name, runs=runs.count(), run=last.name, pass_rate=rate)
            if headline := headline_of(suite):
                yield message("digest.standing", suite=suite.name, standing=headline.sentences[0])


def _live_traffic(project: Project, start: datetime, end: datetime) -> Iterator[Message]:
    results = Result.objects.filter(
        run__in=project.runs.filter(kind=Run.Kind.LIVE, branch="", created_at__gte=start, created_at__lt=end)
    )
    counts = dict(results.values_list("verdict").annotate(Count("pk")))
    passed, total = counts.get(Result.Verdict.PASS, 0), sum(counts.values())
    if scored := passed + counts.get(Result.Verdict.FAIL, 0):
        yield message("digest.live", rate=percent(passed / scored), n=scored, unscored=total - scored)
    elif total:
        yield message("digest.live_unscored", n=total)


def _people(project: Project, start: datetime, end: datetime) -> Iterator[Message]:
    if (
        ratings := Rating.objects.counted()
        .filter(item__project=project, created_at__gte=start, created_at__lt=end)
        .count()
    ):
        yield message("digest.ratings", n=ratings)
    events = project.feedback_events.filter(HAS_SIGNAL, occurred_at__gte=start, occurred_at__lt=end)
    if total := events.count():
        flagged = events.filter(flagged=True).count()
        yield message("digest.feedback", rate=percent(flagged / total), n=total)


def _still_open(project: Project) -> Iterator[Message]:
    alerts = open_alerts(project)
    yield message("digest.open_alerts", n=alerts.count())
    for alert in alerts[:NAMED_ALERTS]:
        yield message("digest.still_open", headline=alert.headline)
