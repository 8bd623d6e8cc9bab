"""A run's report as one HTML file, for someone who has no account. It names no reviewer, and runs and loads nothing."""

import re
from dataclasses import dataclass

from django.db.models import Q
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from evalhub.common.charts import Chart, Point, Slot, chart
from evalhub.core.figures import percent
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import CaseDiff, changed_cases, diff_cases
from evalhub.core.scoring.failure_groups import group_of
from evalhub.core.scoring.outlines import OutlinedRun
from evalhub.models import Result, Run, User
from evalhub.monitoring.drift.incidents import fall_containing
from evalhub.monitoring.trends import WHOLE_RUN, newest_first, trend
from evalhub.runs.outlines import outlined_run
from evalhub.runs.results import summary_of
from reviews.blindness import visible
from reviews.earlier_ratings import items_under_other_rubrics
from reviews.estimates import estimate_of
from reviews.models import Rating, ReviewItem
from reviews.side_by_side.summary import closing_sentence

EXAMPLES = 3
NOTES = 5
FAILURES = 5
TREND_RUNS = 30


@dataclass(frozen=True)
class Example:
    after: Result
    before: Result | None = None  # a saved report holds no answers
    diff: CaseDiff | None = None


@dataclass(frozen=True)
class ReportPage:
    html: str
    trace_ids: list[int | None]  # whose verdicts or ratings it shows


def report_page(run: Run, base: Run | OutlinedRun | None) -> ReportPage:
    """In the active language."""
    summary, baseline = summary_of(run), outlined_run(base) if isinstance(base, Run) else base
    if baseline:
        report = outlined_run(run)
        comparison, examples = compare_reports(baseline, report), _changed(run, base, baseline, report)
    else:
        comparison, examples = None, _lowest(run)
    items = ReviewItem.objects.of_run(run).counted() | items_under_other_rubrics(run)
    ratings = visible(Rating.objects.counted().filter(item__in=items))
    noted = list(ratings.exclude(note__in=["", ERASED]).select_related("item").order_by("-pk")[:NOTES])
    names = _names_in(run)
    context = {
        "run": run,
        "summary": summary,
        "baseline": baseline,
        "comparison": comparison,
        "fall": fall_containing(run),
        "chart": _trend(run),
        "failures": [(group_of(each).label, each.count) for each in summary.failures[:FAILURES]],
        "estimate": None if run.partial else estimate_of(run),
        "preference": closing_sentence(base, run) if isinstance(base, Run) else "",
        "notes": [(rating.item.label, names.sub(_("a reviewer"), rating.note)) for rating in noted],
        "examples": examples,
    }
    with timezone.override(run.project.config.zone):
        html = render_to_string("runs/report.html", context)
    shown = [result.trace_id for each in examples for result in (each.before, each.after) if result]
    return ReportPage(html, [*shown, *(rating.item.trace_id for rating in noted)])


def _changed(run: Run, base: Run | OutlinedRun | None, baseline: OutlinedRun, report: OutlinedRun) -> list[Example]:
    before, after = baseline.cases, report.cases
    answered = {case_id for case_id in before.keys() & after.keys() if after[case_id][0].verdict != "missing"}
    changed = [case_id for case_id in changed_cases(baseline, report) if case_id in answered]
    examples = []
    for diff in diff_cases(baseline, report, [*changed, *sorted(answered.difference(changed))][:EXAMPLES]):
        old = _result(base, diff.case_id, diff.before_trial) if isinstance(base, Run) else None
        examples.append(Example(_result(run, diff.case_id, diff.trial), old, diff))
    return examples


def _lowest(run: Run) -> list[Example]:
    scored = run.results.filter(score__isnull=False).select_related("version", "trace")
    return [Example(result) for result in scored.order_by("verdict", "score", "pk")[:EXAMPLES]]


def _result(run: Run, case_id: str, trial: int | None) -> Result:
    return run.results.select_related("version", "trace").get(version__case__case_id=case_id, trial=trial or 1)


def _trend(run: Run) -> Chart | None:
    """Up to this run, and only runs with the same scoring settings."""
    if run.suite is None:
        return None
    earlier = newest_first(run.suite).filter(created_at__lte=run.created_at, scorecard=run.scorecard_id)
    points = trend(list(earlier[:TREND_RUNS])[::-1], WHOLE_RUN, run.project)
    slots = [
        Slot(
            label=point.day.isoformat()[5:],
            readout=f"{point.day} · {percent(figures.pass_rate)}, n = {figures.scored}",
            point=None if figures.pass_rate is None else Point(figures.pass_rate, figures.pass_rate_ci),
        )
        for point in points
        for figures in [point.figures]
    ]
    return chart(_("Pass rate"), slots, "percent") if len(slots) > 1 else None


def _names_in(run: Run) -> re.Pattern[str]:
    """Notes can mention a colleague."""
    people = User.objects.filter(
        Q(memberships__project=run.project_id)
        | Q(pk__in=Rating.objects.filter(item__project=run.project_id).values("reviewer"))
    )
    names = sorted(set(people.values_list("username", flat=True)), key=len, reverse=True)
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![A-Za-z0-9])", re.IGNORECASE)
