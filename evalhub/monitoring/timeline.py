"""What the judges, the reviewers and the users said about one case."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Q

from evalhub.models import Case, Result, Run, User
from evalhub.scoring.comparison import SCORED
from feedback.models import HAS_SIGNAL
from feedback.timeline import events_of_case
from reviews.timeline import ratings_of_case, withheld_of_case

LATEST_RESULTS = 100


@dataclass(frozen=True)
class Moment:
    at: datetime
    template: str
    subject: Any


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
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
    latest = latest.defer("levels", "checks", "conduct", "run__config", "run__own_settings")
    ratings, events = ratings_of_case(case, user), events_of_case(case)
    moments = [
        *(Moment(result.run.created_at, "cases/timeline_result.html", result) for result in latest),
        *(Moment(rating.created_at, "reviews/timeline_entry.html", rating) for rating in ratings),
        *(Moment(event.occurred_at, "feedback/timeline_entry.html", event) for event in events),
        *(Moment(v.created_at, "cases/timeline_version.html", v) for v in case.versions.select_related("author")),
    ]
    counts = results.filter(run__kind=Run.Kind.SUITE, run__branch="").aggregate(
        passed=Count("run", filter=Q(verdict=Result.Verdict.PASS)), scored=Count("run", filter=Q(verdict__in=SCORED))
    )
    moments.sort(key=lambda moment: moment.at, reverse=True)
    counts |= case.feedback_events.aggregate(
        events=Count("pk", filter=HAS_SIGNAL), flagged=Count("pk", filter=Q(flagged=True))
    )
    return Timeline(moments, ratings=len(ratings), withheld=withheld_of_case(case, user), **counts)
