"""Sources, and the days that they lack."""

from collections.abc import Mapping
from datetime import date, timedelta, tzinfo
from typing import Any

from django.utils import timezone

from evalhub.formats.config import Config
from evalhub.formats.days import bounds
from evalhub.models import Project
from evalhub.services.names import clean_name
from feedback.models import FeedbackImport, Source

DAYS_CHECKED = 14
GRACE = timedelta(hours=12)  # yesterday's export is due by noon


def open_source(project: Project, name: str = "") -> Source:
    source, _ = project.feedback_sources.get_or_create(name=clean_name(name or Source.DEFAULT, limit=100))
    return source


def config_for(source: Source, overlay: Mapping[str, Any] | None = None) -> Config:
    """The project's settings, the source's mapping, then the caller's own. No caller can drop a privacy pattern."""
    stored = source.project.config
    config = stored.overlaid({"feedback": source.mapping}).overlaid(overlay or {})
    return config.overlaid({"privacy": {"patterns": config.privacy.patterns | stored.privacy.patterns}})


def missing_days(project: Project) -> dict[Source, list[date]]:
    """Each daily source that lacks any of its last 14 days, with those days, oldest first."""
    lacking = {source: _missing(source, project.config.zone) for source in project.feedback_sources.filter(daily=True)}
    return {source: days for source, days in lacking.items() if days}


def _missing(source: Source, zone: tzinfo) -> list[date]:
    times = source.events.order_by("occurred_at").values_list("occurred_at", flat=True)
    earliest, latest = times.first(), times.last()
    if earliest is None or latest is None or source.imports.filter(status=FeedbackImport.Status.RUNNING).exists():
        return []
    last = (timezone.now() - GRACE).astimezone(zone).date() - timedelta(days=1)
    if not _keeps_coming(source):
        last = min(last, latest.astimezone(zone).date())
    days = [last - timedelta(days=back) for back in reversed(range(DAYS_CHECKED))]
    first = earliest.astimezone(zone).date()
    return [
        day
        for day in days
        if day > first and not source.events.filter(occurred_at__range=bounds(day, day, zone)).exists()
    ]


def _keeps_coming(source: Source) -> bool:
    """After a file that was imported once, no next day is expected."""
    times = source.imports.order_by("pk").values_list("created_at", flat=True)
    first, last = times.first(), times.last()
    return bool(source.folder or (first and last and last - first > GRACE))
