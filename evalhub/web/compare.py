"""Two runs: whether one is worse, which answers are preferred, and each case's question with both answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.pages import page_of, user_errors_on
from evalhub.core.config.settings import Config
from evalhub.core.scoring.comparison import Means, paired_means
from evalhub.core.scoring.diff import CaseDiff
from evalhub.core.scoring.text_diff import Span, mark_differences
from evalhub.models import Result, Role, Run
from evalhub.monitoring.drift.incidents import fall_containing
from evalhub.monitoring.run_figures import agent_prices, compared
from evalhub.runs.agent_cost import cost_means
from evalhub.runs.comparing import diffs_of, make_comparable, usual_baseline
from evalhub.runs.reports import progress_of, reported, whole_results
from reviews.blindness import note_shown
from reviews.models import Outcome
from reviews.side_by_side.opinions import Opinions, opinions_on
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.summary import Choices
from reviews.views.side_by_side import card_context

OFFERED = 100
CASES_A_PAGE = 20
JUDGES_LISTS = {
    Outcome.BASE: _("Judge: losses"),
    Outcome.RUN: _("Judge: wins"),
    Outcome.INCONSISTENT: _("Judge: inconsistent"),
    Outcome.UNSCORED: _("Judge: unscored"),
}

Place = tuple[str, int | None, int | None]  # a case's id, and its trial in the base and in the run


@dataclass
class Card:
    case_id: str
    before: Result | None
    after: Result | None
    diff: CaseDiff | None
    means: list[Means] = field(default_factory=list)
    opinions: Opinions | None = None

    @property
    def sides(self) -> list[tuple[Result | None, list[Span]]]:
        results = self.before, self.after
        old, new = (result.trace_record.final_answer if result else "" for result in results)
        spans = mark_differences(old, new) if old and new else ([Span(old, False)], [Span(new, False)])
        return list(zip(results, spans, strict=True))

    @property
    def questions(self) -> list[str]:
        """Two if the case was edited."""
        cases = [result.case_record for result in (self.before, self.after) if result]
        return list(dict.fromkeys(case.input or case.user_scenario for case in cases))


@project_view(Role.LEAD)
def compare(request: ProjectRequest, pk: int) -> HttpResponse:
    comparable = request.project.runs.loaded().exclude(suite=None)  # live traffic shares no case with any run
    run = get_object_or_404(comparable, pk=pk)
    chosen = request.GET.get("base", "")
    base = get_object_or_404(comparable, pk=int(chosen)) if chosen.isdecimal() else usual_baseline(run)
    if base and request.method == "POST":
        with user_errors_on(request):
            base, run = make_comparable(base, run)
        return redirect(reverse("compare", args=[request.project.slug, run.pk], query={"base": base.pk}))
    others = comparable.exclude(kind=Run.Kind.WATCH)
    offered = others.exclude(pk__in=[run.pk, base.pk if base else run.pk]).only("name", "project")
    context: dict[str, Any] = {"run": run, "base": base, "others": offered.order_by("-created_at")[:OFFERED]}
    if scoring := next((one for one in (base, run) if one and one.is_running and one.source_id), None):
        context |= {"scoring": scoring, "progress": progress_of(scoring)}
    elif base:
        context |= _compared(request, base, run)
    return render(request, "runs/compare.html", context)


def _compared(request: ProjectRequest, base: Run, run: Run) -> dict[str, Any]:
    choices = Choices(Pairing(base, run))
    figures, prices = compared(choices.pairing), agent_prices(run)
    comparison, changed = figures.comparison, figures.changed
    matches, lists = choices.pairing.matches, _lists_of_pairs(choices)
    if (show := request.GET.get("show", "")) not in lists:
        show = "changed" if changed else "all"
    page = page_of(request, changed if show == "changed" else lists[show], CASES_A_PAGE)
    diffs = diffs_of(base, run, list(page)) if show == "changed" else []
    places = [(diff.case_id, diff.before_trial, diff.trial) for diff in diffs] if show == "changed" else list(page)
    both = Result.objects.filter(run__in=[base, run], version__case__case_id__in=[case_id for case_id, *_ in places])
    note_shown(request, both.values_list("trace", flat=True))
    tabs: dict[str, tuple[Any, Sequence[Any]]] = {
        "changed": (_("Changed cases"), changed),
        "all": (_("All answers"), matches),
    }
    tabs |= {outcome: (label, lists[outcome]) for outcome, label in JUDGES_LISTS.items() if outcome in lists}
    return card_context(request, choices) | {
        "comparison": comparison,
        "fall": fall_containing(run),
        "means": [*comparison.means, *figures.cost],
        "prices": prices.cost,
        "tabs": [(key, label, len(listed)) for key, (label, listed) in tabs.items() if listed],
        "show": show,
        "changed": len(changed),
        "page": page,
        "cards": _cards(choices, places, {diff.case_id: diff for diff in diffs}, prices),
    }


def _lists_of_pairs(choices: Choices) -> dict[str, list[Place]]:
    lists: dict[str, list[Place]] = defaultdict(list)
    lists["all"] = [(match.case_id, match.trial, match.trial) for match in choices.pairing.matches]
    for pair in choices.pairing.pairs:
        if (outcome := choices.judge.get(pair.pk)) in JUDGES_LISTS:
            lists[outcome].append((pair.label, pair.trial, pair.trial))
    return dict(lists)


def _cards(choices: Choices, places: Sequence[Place], diffs: dict[str, CaseDiff], prices: Config) -> list[Card]:
    base, run = choices.pairing.base, choices.pairing.run
    before = _results(base, [(case_id, trial) for case_id, trial, _ in places])
    after = _results(run, [(case_id, trial) for case_id, _, trial in places])
    opinions = opinions_on(choices, [result.trace_id for result in after.values()])
    cards = [
        Card(case_id, before.get((case_id, old)), after.get((case_id, new)), diffs.get(case_id))
        for case_id, old, new in places
    ]
    for card in cards:
        if (old := card.before) and (new := card.after):
            means = paired_means([reported(old)], [reported(new)], same_scorecard=base.scorecard_id == run.scorecard_id)
            card.means = [row for row in means if row.kind != "pass_rate"]
            card.means += cost_means([(old.trace_record, new.trace_record)], prices)
            card.opinions = opinions.get((old.trace_id, new.trace_id))
    return cards


def _results(run: Run, trials: list[tuple[str, int | None]]) -> dict[tuple[str, int | None], Result]:
    case_ids, numbers = {case_id for case_id, _ in trials}, {trial or 0 for _, trial in trials}
    results = whole_results(run).filter(version__case__case_id__in=case_ids, trial__in=numbers)
    return {(result.case_id, result.trial): result for result in results}
