"""The last seven days against the seven before: a row for each suite, for live traffic and for users' feedback."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from django.core.cache import cache
from django.db.models import Count, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from evalhub.core.days import midnight
from evalhub.core.messages import Message, message
from evalhub.core.records.report import Summary
from evalhub.core.stats.intervals import difference_interval
from evalhub.core.values import digest
from evalhub.models import Project, Run, RunSummary
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.readings import PASS_RATE, means_over
from evalhub.monitoring.drift.trend_status import FEWEST_CASES, TrendStatus
from evalhub.monitoring.headlines import ALL_CLEAR, Headline
from feedback.models import HAS_SIGNAL

WEEK = timedelta(days=7)
WORST_FIRST = [TrendStatus.WORSE, TrendStatus.DOUBTFUL, TrendStatus.UNKNOWN, TrendStatus.STEADY, TrendStatus.BETTER]
FEWEST = 30  # results or feedback records in each week, for a change to be told from chance


@dataclass(frozen=True)
class Rate:
    value: float
    n: int


@dataclass(frozen=True)
class Row:
    name: str
    url: str
    figure: str  # what the rates are
    status: str
    sentence: Message | str
    this_week: Rate | None
    last_week: Rate | None
    is_comparable: bool = True
    has_fall: bool = False  # its sentence gives the size, and one event has one number
    by_run: Sequence[float] = ()  # oldest first
    left_out: tuple[int, int] = (0, 0)  # this week's unscored and missing results

    @property
    def change(self) -> float | None:
        if self.this_week and self.last_week and self.is_comparable and not self.has_fall:
            return self.this_week.value - self.last_week.value
        return None

    @property
    def sparkline(self) -> str:
        """Points in a box of 100 by 100, whose height is the whole range from 0 to 100%."""
        steps = max(len(self.by_run) - 1, 1)
        return " ".join(f"{100 * place / steps:.1f},{100 - 100 * rate:.1f}" for place, rate in enumerate(self.by_run))


def week_of(project: Project, headlines: Sequence[Headline], live_fall: Incident | None) -> list[Row]:
    """Worst first."""
    zone = project.config.zone
    began = midnight(timezone.localdate(timezone=zone) + timedelta(days=1), zone) - WEEK
    runs = project.runs.filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], branch="", created_at__gte=began - WEEK)
    summaries = RunSummary.objects.filter(run__in=runs, facet=RunSummary.Facet.ALL).select_related("run")
    by_suite = defaultdict(list)
    for summary in summaries.order_by("run__created_at"):
        by_suite[summary.run.suite_id].append(summary)
    rows = [
        *(_suite_row(headline, by_suite[headline.run.suite_id], began) for headline in headlines),
        _live_row(project, by_suite[None], began, live_fall),
        _feedback_row(project, began),
    ]
    return sorted(filter(None, rows), key=lambda row: (WORST_FIRST.index(TrendStatus(row.status)), row.change or 0))


def _suite_row(headline: Headline, summaries: list[RunSummary], began: datetime) -> Row:
    latest, status, sentence = headline.run, headline.trend_status, headline.sentences[0]
    if latest.created_at < began and status in ALL_CLEAR:
        status, sentence = TrendStatus.UNKNOWN, message("week.no_run", day=str(timezone.localdate(latest.created_at)))
    alike = [each for each in summaries if each.run.scorecard_id == latest.scorecard_id]
    paired = _on_shared_cases([each.run for each in alike], began)
    this_week, last_week = paired or _pooled_weeks(summaries, began)
    return Row(
        name=_("Suite %(suite)s") % {"suite": latest.suite},
        url=f"{latest.project.get_absolute_url()}?{urlencode({'suite': str(latest.suite)})}",
        figure=_("Pass rate on shared cases") if paired else _("Pass rate"),
        status=status,
        sentence=sentence,
        this_week=this_week,
        last_week=last_week,
        is_comparable=bool(paired and paired[0].n >= FEWEST_CASES),
        has_fall=headline.is_trouble,
        by_run=_rates(alike),
        left_out=_left_out(summaries, began),
    )


def _on_shared_cases(runs: list[Run], began: datetime) -> tuple[Rate, Rate] | None:
    """Kept until a run is added or changes, because the readings of a large suite are slow to load."""
    if not runs or not runs[0].created_at < began <= runs[-1].created_at:
        return None
    readings = Reading.objects.filter(run__in=runs)

    def compute() -> list[tuple[float, int]]:
        loaded = list(readings.only("cases", "run"))
        recent = {run.pk for run in runs if run.created_at >= began}
        weeks = [
            means_over([each for each in loaded if (each.run_id in recent) == now], PASS_RATE) for now in (True, False)
        ]
        shared = weeks[0].keys() & weeks[1].keys()
        return [(fmean(week[version] for version in shared), len(shared)) for week in weeks if shared]

    key = digest([str(began), [str(state) for state in readings.order_by("pk").values_list("pk", "as_of")]])
    rates = cache.get_or_set(f"week:{key}", compute, timedelta(days=1).total_seconds())
    return (Rate(*rates[0]), Rate(*rates[1])) if rates else None


def _live_row(project: Project, summaries: list[RunSummary], began: datetime, fall: Incident | None) -> Row | None:
    if not (summaries or fall):
        return None
    this_week, last_week = _pooled_weeks(summaries, began)
    is_alike = len({(each.run.scorecard_id, each.run.config.evaluation.live_judge_rate) for each in summaries}) == 1
    status, sentence = (
        _compared(this_week, last_week) if is_alike else (TrendStatus.UNKNOWN, message("week.other_settings"))
    )
    return Row(
        name=_("Live traffic"),
        url=reverse("traces", args=[project.slug]),
        figure=_("Pass rate"),
        status=TrendStatus.WORSE if fall else status,
        sentence=fall.headline if fall else sentence,
        this_week=this_week,
        last_week=last_week,
        is_comparable=is_alike,
        has_fall=bool(fall),
        by_run=_rates(summaries),
        left_out=_left_out(summaries, began),
    )


def _feedback_row(project: Project, began: datetime) -> Row | None:
    events = project.feedback_events.filter(HAS_SIGNAL)
    weeks = [
        events.filter(occurred_at__gte=start, occurred_at__lt=start + WEEK).aggregate(
            n=Count("*"), content=Count("occurred_at", filter=Q(flagged=False))
        )
        for start in (began, began - WEEK)
    ]
    this_week, last_week = (Rate(week["content"] / week["n"], week["n"]) if week["n"] else None for week in weeks)
    if not (this_week or last_week):
        return None
    url, figure = reverse("feedback:trends", args=[project.slug]), _("Feedback that is not negative")
    return Row(_("Users’ feedback"), url, figure, *_compared(this_week, last_week), this_week, last_week)


def _compared(this_week: Rate | None, last_week: Rate | None) -> tuple[str, Message]:
    if not (this_week and last_week and min(this_week.n, last_week.n) >= FEWEST):
        return TrendStatus.UNKNOWN, message("week.too_few", least=FEWEST)
    low, high = difference_interval(this_week.value, this_week.n, last_week.value, last_week.n)
    if high < 0:
        return TrendStatus.DOUBTFUL, message("week.lower")
    return (TrendStatus.BETTER, message("week.higher")) if low > 0 else (TrendStatus.STEADY, message("week.level"))


def _pooled_weeks(summaries: list[RunSummary], began: datetime) -> tuple[Rate | None, Rate | None]:
    return (
        _pooled([each.figures for each in summaries if each.run.created_at >= began]),
        _pooled([each.figures for each in summaries if each.run.created_at < began]),
    )


def _pooled(summaries: list[Summary]) -> Rate | None:
    n = sum(each.scored for each in summaries)
    return Rate(sum(each.passed for each in summaries) / n, n) if n else None


def _rates(summaries: list[RunSummary]) -> list[float]:
    return [each.figures.pass_rate for each in summaries if each.figures.pass_rate is not None]


def _left_out(summaries: list[RunSummary], began: datetime) -> tuple[int, int]:
    recent = [each.figures for each in summaries if each.run.created_at >= began]
    return sum(each.unscored for each in recent), sum(each.missing for each in recent)
