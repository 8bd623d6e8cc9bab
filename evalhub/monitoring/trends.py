"""A suite's runs over time, from stored figures alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise

from django.db.models import QuerySet
from django.utils.timezone import localdate
from django.utils.translation import gettext as _

from evalhub.core.records.report import Summary
from evalhub.core.scoring.cost import cost_of, total
from evalhub.models import Project, Run, RunSummary, Suite
from evalhub.models.drift import Reading
from evalhub.runs.costs import priced_config

Slice = tuple[str, str]  # a facet of RunSummary, and its value
WHOLE_RUN: Slice = (RunSummary.Facet.ALL, "")


@dataclass(frozen=True)
class TrendPoint:
    run: Run
    figures: Summary  # empty where the run has nothing in the slice
    cost: float | None
    changes: list[str]

    # Kept, because each of a dozen charts asks.
    @cached_property
    def day(self) -> date:
        return localdate(self.run.created_at)

    @cached_property
    def url(self) -> str:
        return self.run.get_absolute_url()


def newest_first(suite: Suite) -> QuerySet[Run]:
    runs = (
        suite.project.runs.on_trend()
        .filter(suite=suite)
        .select_related("reading")
        .defer("reading__cases", "reading__scores")
    )
    return runs.order_by("-created_at", "-pk")


def slices_in(run_pks: Sequence[int]) -> list[Slice]:
    summaries = RunSummary.objects.filter(run__in=run_pks).exclude(value="")
    return sorted(summaries.values_list("facet", "value").distinct())


def trend(runs: Sequence[Run], part: Slice, project: Project) -> list[TrendPoint]:
    """A point for each run, oldest first."""
    facet, value = part
    figures = dict(RunSummary.objects.filter(run__in=runs, facet=facet, value=value).values_list("run", "figures"))
    return [
        TrendPoint(
            run,
            figures.get(run.pk) or Summary(),
            cost=_cost(run, project) if part == WHOLE_RUN else None,
            changes=_changes(before, run) if before else [],
        )
        for before, run in pairwise([None, *runs])
        if run
    ]


def reading_of(run: Run) -> Reading | None:
    reading: Reading | None = getattr(run, "reading", None)
    return reading if reading and reading.as_of == run.finished_at else None


def _cost(run: Run, project: Project) -> float | None:
    reading = reading_of(run)
    if reading is None:
        return None
    config = priced_config(run, project)
    if config.cost.currency != project.config.cost.currency:
        return None
    return total(cost_of(model, usage, config) for model, usage in reading.judge_usage.items())


def _changes(before: Run, run: Run) -> list[str]:
    changes = []
    if run.agent_model and run.agent_model != before.agent_model:
        changes.append(_("The agent’s model is now %(model)s.") % {"model": run.agent_model})
    if run.scorecard_id != before.scorecard_id:
        changes.append(_("The scoring settings changed."))
    old, new = reading_of(before), reading_of(run)
    if old and new and old.case_set != new.case_set:
        changes.append(_("The suite’s cases changed."))
    return changes
