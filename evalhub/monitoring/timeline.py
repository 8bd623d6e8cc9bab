"""What the judges, the reviewers and the users said about one case, and how it was changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Q

from evalhub.core.messages import Message
from evalhub.core.scoring.comparison import SCORED
from evalhub.models import Case, CaseVersion, Result, Run, User
from feedback.models import HAS_SIGNAL
from reviews.blindness import visible
from reviews.models import Rating

LATEST_RESULTS = 100
LATEST_EVENTS = 50


@dataclass(frozen=True)
class TimelineEntry:
    at: datetime
    template: str
    subject: Any


@dataclass(frozen=True)
class VersionChange:
    version: CaseVersion
    previous: CaseVersion | None
    actor: Message | User | None
    from_file: bool = False
    is_return: bool = False
    only_for_a_run: bool = False


@dataclass(frozen=True)
class Timeline:
    moments: list[TimelineEntry]
    passed: int
    scored: int
    ratings: int
    withheld: int  # ratings that are still blind
    events: int  # that carry a signal
    flagged: int


def timeline_of(case: Case, user: User) -> Timeline:
    results = Result.objects.filter(version__case=case).exclude(run__status=Run.Status.LOADING)
    newest = results.exclude(run__kind=Run.Kind.WATCH).order_by("-run__created_at", "pk").values("pk")
    latest = Result.objects.filter(pk__in=newest[:LATEST_RESULTS]).select_related("run").order_by("trial")
    latest = latest.defer("levels", "checks", "behaviour_digest", "run__config", "run__own_settings", "run__case_notes")
    latest = latest.annotate(version_number=F("version__number"))
    all_ratings = Rating.objects.with_exclusion().filter(item__version__case=case)
    shown = visible(all_ratings, user).select_related("reviewer", "item__run", "item__rubric", "item__ruling__lead")
    ratings = list(shown.defer("item__run__config").order_by("-created_at"))
    withheld = all_ratings.exclude(pk__in=shown.values("pk")).count()
    events = case.feedback_events.order_by("-occurred_at", "-pk")[:LATEST_EVENTS]
    moments = [
        *(TimelineEntry(result.run.created_at, "cases/timeline_result.html", result) for result in latest),
        *(TimelineEntry(rating.created_at, "reviews/timeline_entry.html", rating) for rating in ratings),
        *(TimelineEntry(event.occurred_at, "feedback/timeline_entry.html", event) for event in events),
        *_history(case),
    ]
    counts = results.filter(run__kind=Run.Kind.SUITE, run__branch="").aggregate(
        passed=Count("run", filter=Q(verdict=Result.Verdict.PASS)), scored=Count("run", filter=Q(verdict__in=SCORED))
    )
    moments.sort(key=lambda moment: moment.at, reverse=True)
    counts |= case.feedback_events.aggregate(
        events=Count("pk", filter=HAS_SIGNAL), flagged=Count("pk", filter=Q(flagged=True))
    )
    return Timeline(moments, ratings=len(ratings), withheld=withheld, **counts)


def _history(case: Case) -> Iterator[TimelineEntry]:
    versions = {version.pk: version for version in case.versions.select_related("author")}
    changes = list(case.changes.order_by("-pk"))
    unexplained = dict(versions)
    for change in changes:
        if change.version_id is None:
            yield TimelineEntry(change.created_at, "cases/timeline_change.html", change)
            continue
        version, previous = versions[change.version_id], versions.get(change.previous_id or 0)
        if version.created_at >= change.created_at:
            unexplained.pop(version.pk, None)
        was_current = any(other.previous_id == version.pk and other.pk < change.pk for other in changes)
        is_return = was_current or (previous is not None and previous.number > version.number)
        subject = VersionChange(version, previous, change.actor, change.from_file, is_return)
        yield TimelineEntry(change.created_at, "cases/timeline_version.html", subject)

    # A draft, a run or release 0.1.0 made these.
    by_number = {version.number: version for version in versions.values()}
    for version in unexplained.values():
        for_a_run = any(change.version_id and change.created_at < version.created_at for change in changes)
        subject = VersionChange(version, by_number.get(version.number - 1), version.author, only_for_a_run=for_a_run)
        yield TimelineEntry(version.created_at, "cases/timeline_version.html", subject)
