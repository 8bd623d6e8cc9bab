"""Users' signals by day, beside the automatic score. Each rate is of the events that carry its signal."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from evalhub.common.charts import Chart, Point, Slot, chart
from evalhub.core import figures
from evalhub.core.days import bounds
from evalhub.core.stats.intervals import wilson
from evalhub.models import Project, RunSummary
from feedback.models import HAS_SIGNAL, REASONS
from feedback.parsing.record import Signals

DAYS = 30


@dataclass(frozen=True)
class Rate:
    count: int
    n: int

    @property
    def value(self) -> float | None:
        return self.count / self.n if self.n else None


@dataclass(frozen=True)
class Day:
    date: date
    events: int
    flagged: Rate
    rates: list[Rate]  # in the order of `rate_names`
    scored: RunSummary | None


def rate_names() -> list[str]:
    return [_("Completed the task"), *(str(REASONS[name]) for name in ("retries", "short_dwell", "bad_rating"))]


def recent_days(project: Project) -> list[Day]:
    """Up to 30 days, ending with the latest feedback."""
    zone = project.config.zone
    times = project.feedback_events.order_by("occurred_at").values_list("occurred_at", flat=True)
    earliest, latest = times.first(), times.filter(occurred_at__lte=timezone.now() + timedelta(days=1)).last()
    if earliest is None or latest is None:
        return []
    first, last = earliest.astimezone(zone).date(), latest.astimezone(zone).date()
    dates = [last - timedelta(days=back) for back in reversed(range(min(DAYS, (last - first).days + 1)))]
    scored = _summaries(project, dates)
    return [_day(project, day, scored.get(day)) for day in dates]


def charts_of(days: list[Day]) -> list[Chart]:
    rates = [
        chart(name, [_rate_slot(day.date, day.rates[place]) for day in days], "percent")
        for place, name in enumerate(rate_names())
    ]
    return [*rates, chart(_("Automatic score"), [_score_slot(day) for day in days], "score")]


def _day(project: Project, day: date, scored: RunSummary | None) -> Day:
    """A query for each day: a range uses the index, which grouping by a date in the project's zone would not."""
    counts = project.feedback_events.filter(occurred_at__range=bounds(day, day, project.config.zone)).aggregate(
        events=Count("*"),
        telling=Count("occurred_at", filter=HAS_SIGNAL),
        raised=Count("occurred_at", filter=Q(*((name, True) for name in Signals._fields), _connector=Q.OR)),
        **{f"{name}_known": Count(name) for name in Signals._fields},
        **{f"{name}_raised": Count(name, filter=Q(**{name: True})) for name in Signals._fields},
    )
    retries, dwell, unfinished, rating = (Rate(counts[f"{n}_raised"], counts[f"{n}_known"]) for n in Signals._fields)
    completed = Rate(unfinished.n - unfinished.count, unfinished.n)
    return Day(
        day, counts["events"], Rate(counts["raised"], counts["telling"]), [completed, retries, dwell, rating], scored
    )


def _summaries(project: Project, dates: list[date]) -> dict[date, RunSummary]:
    """The last run of each day, of the suite that ran last: different suites' scores do not make a line."""
    zone = project.config.zone
    runs = project.runs.on_trend().filter(created_at__range=bounds(dates[0], dates[-1], zone))
    listed = list(runs.order_by("created_at").values_list("pk", "suite", "created_at"))
    days = {at.astimezone(zone).date(): pk for pk, suite, at in listed if suite == listed[-1][1]}
    summaries = RunSummary.objects.filter(run__in=days.values(), facet=RunSummary.Facet.ALL)
    by_run = {summary.run_id: summary for summary in summaries}
    return {day: by_run[pk] for day, pk in days.items() if pk in by_run}


def _rate_slot(day: date, rate: Rate) -> Slot:
    label = day.isoformat()
    words = {"day": label, "rate": figures.percent(rate.value), "count": rate.count, "n": rate.n}
    point = None if rate.value is None else Point(rate.value, wilson(rate.count, rate.n))
    return Slot(_short(day), _("%(day)s: %(rate)s (%(count)s of %(n)s)") % words, point)


def _score_slot(day: Day) -> Slot:
    summary = day.scored.figures if day.scored else None
    score = summary.score if summary else None
    n = summary.scored if summary else 0
    words = {"day": day.date.isoformat(), "score": figures.score(score), "n": n}
    point = Point(score, summary.score_ci) if summary and score is not None else None
    return Slot(_short(day.date), _("%(day)s: %(score)s (n = %(n)s)") % words, point)


def _short(day: date) -> str:
    return day.strftime("%m-%d")
