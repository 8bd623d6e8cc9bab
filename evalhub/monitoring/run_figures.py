"""What a run's page, its gate panel and the Compare page show of all its results. Workers compute it ahead."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from evalhub.core.config.overlay import paths_of
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.core.records.decision import GateOutcome
from evalhub.core.scoring.comparison import Comparison, Means
from evalhub.models import Run, SavedFigures
from evalhub.runs.agent_cost import stored_cost_means
from evalhub.runs.comparing import compare_runs, gate, pinned_baseline, usual_baseline
from evalhub.runs.costs import Spending, priced_config, spending_of
from evalhub.runs.reports import Progress, idle_rules, progress_of
from evalhub.runs.saved_figures import saved
from feedback.health import passes_in
from reviews.side_by_side.pairing import Pairing

RECENT = timedelta(days=30)  # the figures of an older run are computed when someone first opens it


@dataclass(frozen=True)
class Totals:
    progress: Progress
    causes: list[tuple[str, int]]  # with their results, most first
    idle_rules: list[str]
    spending: Spending


class Finding(NamedTuple):
    outcome: GateOutcome
    message: Message


@dataclass(frozen=True)
class GatePanel:
    """The gate's decision in no particular language, and without the words of any result."""

    outcome: GateOutcome
    baseline: str | None
    conditions: list[Finding]
    notes: list[Message]

    @property
    def reasons(self) -> list[Message]:
        return [one.message for bad in ("fail", "inconclusive") for one in self.conditions if one.outcome == bad]


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    changed: list[str]  # case ids, worst first
    cost: list[Means]


def totals_of(run: Run) -> Totals:
    def compute() -> Totals:
        causes: Counter[str] = Counter()
        for each, results in run.results.values_list("causes").annotate(results=Count("pk")):
            causes.update(dict.fromkeys(each, results))
        # A rule's failures are listed by their groups, and a failure type is a score.
        listed = [(cause, n) for cause, n in causes.most_common() if not cause.startswith(("rule:", "type:"))]
        return Totals(progress_of(run), listed, idle_rules(run), spending_of(run))

    return saved(Totals, compute, run, settings=priced_config(run, run.project).cost.model_dump(mode="json"))


def gate_panel_of(run: Run) -> GatePanel:
    has_own = any(path[-1] == "thresholds" for path in paths_of(run.own_settings))
    thresholds = (run.config if has_own else run.project.config.for_suite(run.suite_name)).thresholds
    baseline = pinned_baseline(run)

    def compute() -> GatePanel:
        decision = gate(run, baseline, thresholds)
        conditions = [Finding(one.outcome, one.message) for one in decision.conditions if one.message]
        return GatePanel(decision.outcome, decision.baseline, conditions, decision.note_messages)

    return saved(GatePanel, compute, run, baseline, settings=thresholds.model_dump(mode="json"))


def compared(pairing: Pairing) -> Compared:
    base, run, prices = pairing.base, pairing.run, agent_prices(pairing.run)

    def compute() -> Compared:
        cost = stored_cost_means([(match.base_trace, match.run_trace) for match in pairing.matches], prices)
        return Compared(*compare_runs(base, run), cost)

    return saved(Compared, compute, run, base, settings=prices.cost.model_dump(mode="json"))


def agent_prices(run: Run) -> Config:
    return run.project.config if run.project.config.cost.prices else run.config


def runs_lacking_figures() -> QuerySet[Run]:
    """Recent ones, newest first."""
    since = timezone.now() - RECENT
    runs = Run.objects.listed().filter(status=Run.Status.FINISHED, suite__isnull=False, finished_at__gt=since)
    totals = SavedFigures.objects.filter(run=OuterRef("pk"), name=Totals.__name__)
    return runs.filter(~Exists(totals)).order_by("-finished_at")


def compute_ahead(run: Run) -> None:
    totals_of(run)
    gate_panel_of(run)
    if base := usual_baseline(run):
        compared(Pairing(base, run))
    if run.is_main_line:
        passes_in(run.project)
