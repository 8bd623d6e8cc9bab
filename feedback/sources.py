"""Sources: which one a file is from, what each remembers of its files, and the days that they lack."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta, tzinfo
from itertools import islice
from typing import Any

from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from evalhub.common.names import clean_name
from evalhub.core.config.feedback import FeedbackSettings
from evalhub.core.config.settings import Config
from evalhub.core.days import bounds
from evalhub.core.json_text import as_text
from evalhub.core.messages import UserError
from evalhub.core.tables.headers import column_key
from evalhub.core.tables.rows import Upload
from evalhub.models import Project
from feedback.models import FeedbackImport, Source
from feedback.parsing import rejected
from feedback.parsing.columns import ColumnMap
from feedback.parsing.survey import Conventions, Survey

FAILURE_SHOWN = timedelta(days=7)
ROWS_SAMPLED = 200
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


def source_of_corrected(project: Project, upload: Upload) -> Source | None:
    """A file of rejected rows names the source that rejected them."""
    with suppress(UserError):  # the import will say what is wrong with the file
        for row in islice(ColumnMap(FeedbackSettings()).rows(upload), 1):
            return project.feedback_sources.filter(name=as_text(row.values.get(rejected.SOURCE))).first()
    return None


def share_of_columns(upload: Upload, source: Source) -> float | None:
    """How many of the source's mapped columns the file has. None if it maps none."""
    mapped = {column_key(column) for column in source.mapping.get("columns", {}).values() if column}
    rows = islice(ColumnMap(config_for(source).feedback).read(upload), ROWS_SAMPLED)
    return len(mapped & {column_key(column) for row in rows for column in row.flat}) / len(mapped) if mapped else None


def recognise_source(project: Project, upload: Upload) -> Source | None:
    """Sources with the same columns can differ in their scales, so the user must choose between those."""
    if source := source_of_corrected(project, upload):
        return source
    fitting = [source for source in project.feedback_sources.all() if share_of_columns(upload, source) == 1]
    if len(fitting) > 1:
        raise UserError("feedback.several_sources", names=[source.name for source in fitting])
    return fitting[0] if fitting else None


def stated_encoding(source: Source) -> str:
    """The last that was stated. The default source takes files of any kind, and so remembers none."""
    if source.name == Source.DEFAULT:
        return ""
    stated = source.imports.filter(status=FeedbackImport.Status.FINISHED).exclude(encoding="")
    return stated.order_by("pk").values_list("encoding", flat=True).last() or ""


def recall_conventions(source: Source | None, surveyed: Survey) -> None:
    """What this file leaves open, the source's earlier files may have shown: the default source's only if alike."""
    if source is None or not surveyed.is_ambiguous:
        return
    ended = [FeedbackImport.Status.FINISHED, FeedbackImport.Status.FAILED]
    earlier = source.imports.filter(status__in=ended, conventions__isnull=False)
    if source.name == Source.DEFAULT and not surveyed.is_mended:
        earlier = earlier.filter(header_digest=surveyed.header_digest)
    shown: dict[str, Any] = {}
    for conventions, _ in earlier.values_list("conventions").annotate(latest=Max("pk")).order_by("latest"):
        shown |= conventions.model_dump(exclude_defaults=True)
    surveyed.remembered = Conventions(**shown)


def unresolved_failures(imports: QuerySet[FeedbackImport]) -> QuerySet[FeedbackImport]:
    """This week's failed imports, unless their file has come again since."""
    again = FeedbackImport.objects.filter(
        source=OuterRef("source"), file_name=OuterRef("file_name"), pk__gt=OuterRef("pk")
    )
    failed = imports.filter(status=FeedbackImport.Status.FAILED, created_at__gt=timezone.now() - FAILURE_SHOWN)
    return failed.filter(~Exists(again))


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
