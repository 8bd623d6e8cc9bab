"""The overview's charts, from the points of a trend."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from evalhub.common.charts import Chart, Point, Slot, Unit, chart
from evalhub.core import figures
from evalhub.core.messages import translated
from evalhub.core.records.report import Figure, Summary
from evalhub.monitoring.trends import TrendPoint
from evalhub.web.filters import sentences
from reviews.models import StoredEstimate

Spell = Callable[[float | None], str]
Series = Sequence[Figure | None]

SPELLINGS: dict[Unit, Spell] = {
    "percent": figures.percent,
    "score": figures.score,
    "number": figures.amount,
    "decimal": figures.score,
}


@dataclass(frozen=True)
class Panel:
    chart: Chart
    latest: str  # the last run's value
    basis: str  # and its interval and n
    has_people: bool


def main_panels(points: Sequence[TrendPoint], estimates: Mapping[int, StoredEstimate]) -> list[Panel]:
    if not points:
        return []
    people = [estimates.get(point.run.pk) for point in points]
    rates_by_people = [each.pass_rate if each else None for each in people]
    # People score the dimensions alone, so their score is on another scale wherever rules count in the run's.
    scores_by_people = [
        each.score if each and point.figures.violations is None else None
        for point, each in zip(points, people, strict=True)
    ]
    rates, scores = zip(*(_rate_and_score(point.figures) for point in points), strict=True)
    rate, last = _panel(_("Pass rate"), "percent", points, rates, people=rates_by_people), points[-1].figures
    if last.unscored or last.missing:
        uncounted = _("Not counted: %(unscored)s unscored, %(missing)s missing.") % vars(last)
        rate = replace(rate, basis=f"{rate.basis} · {uncounted}")
    return [
        rate,
        _panel(_("Score"), "score", points, scores, people=scores_by_people),
    ]


def small_panels(points: Sequence[TrendPoint], currency: str) -> list[Panel]:
    """Only those with something to show."""
    summaries = [point.figures for point in points]
    dimensions = dict.fromkeys(name for summary in reversed(summaries) for name in summary.dimensions)
    scores = dict.fromkeys(name for summary in reversed(summaries) for name in summary.scores)
    series: list[tuple[str, Unit, Series]] = [
        *(
            (capfirst(translated(name)), "score", [each.dimensions.get(name) for each in summaries])
            for name in dimensions
        ),
        *(_named_score(name, summaries) for name in scores),
        (_("Failed a rule"), "percent", [each.violations for each in summaries]),
        (_("Mean latency, ms"), "number", [each.latency_ms for each in summaries]),
        (_("Mean tokens"), "number", [each.tokens for each in summaries]),
    ]
    panels = [_panel(title, unit, points, values) for title, unit, values in series if any(values)]
    if any(point.cost for point in points):
        title = _("Judges’ cost of a run, %(currency)s") % {"currency": currency}
        costs = [None if p.cost is None else Figure(value=p.cost, ci=None, n=p.figures.total) for p in points]
        panels.append(_panel(title, "number", points, costs, spell=figures.money))
    return panels


def _named_score(name: str, summaries: Sequence[Summary]) -> tuple[str, Unit, Series]:
    means = [summary.scores.get(name) for summary in summaries]
    is_share = all(0 <= end <= 1 for each in means if each for end in (each.mean, *(each.ci or ())))
    series = [Figure(value=each.mean, ci=each.ci, n=each.n) if each else None for each in means]
    return name, "score" if is_share else "decimal", series


def _rate_and_score(summary: Summary) -> tuple[Figure | None, Figure | None]:
    if summary.pass_rate is None or summary.score is None:
        return None, None
    return (
        Figure(value=summary.pass_rate, ci=summary.pass_rate_ci, n=summary.scored),
        Figure(value=summary.score, ci=summary.score_ci, n=summary.scored),
    )


def _panel(
    title: str,
    unit: Unit,
    points: Sequence[TrendPoint],
    values: Series,
    *,
    people: Series = (),
    spell: Spell | None = None,
) -> Panel:
    spell = spell or SPELLINGS[unit]
    rows = zip(points, values, people or [None] * len(points), strict=True)
    slots = [_slot(point, value, corrected, spell) for point, value, corrected in rows]
    last = values[-1]
    basis = _basis(last, spell) if last else _("unknown in the last run")
    return Panel(chart(title, slots, unit), spell(last.value if last else None), basis, has_people=any(people))


def _slot(point: TrendPoint, value: Figure | None, corrected: Figure | None, spell: Spell) -> Slot:
    day = point.day.isoformat()
    readout = _reading(value, spell) if value else _("unknown")
    return Slot(
        label=day[5:],
        readout=f"{day} · {readout}",
        point=Point(value.value, value.ci) if value else None,
        second=Point(corrected.value, corrected.ci) if corrected else None,
        second_readout=" · ".join([_("Human-corrected"), _reading(corrected, spell)]) if corrected else "",
        mark=sentences(" ".join(point.changes)),
        url=point.url,
    )


def _reading(figure: Figure, spell: Spell) -> str:
    return f"{spell(figure.value)} ({_basis(figure, spell)})"


def _basis(figure: Figure, spell: Spell) -> str:
    if not figure.ci:
        return f"n = {figure.n}"
    interval = figures.percent_range(figure.ci) if spell is figures.percent else "–".join(map(spell, figure.ci))
    return f"{interval}, n = {figure.n}"
