"""A project's first page: is the agent getting worse, why, and what waits for a person?"""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.alerts.raising import open_alerts
from evalhub.cases.cases import main_line
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.pages import page_of
from evalhub.core.days import midnight
from evalhub.judges.endpoints import has_answered
from evalhub.models import FailureType, Project, Role, Run, RunSummary, Suite
from evalhub.models.drift import Incident
from evalhub.monitoring.drift.live import open_live_fall
from evalhub.monitoring.drift.trend_status import TrendStatus
from evalhub.monitoring.headlines import Headline, headlines_of
from evalhub.monitoring.trends import WHOLE_RUN, Slice, newest_first, slices_in, trend
from evalhub.monitoring.week import week_of
from evalhub.web.trend_charts import main_panels, small_panels
from reviews.estimates import stored_estimates

RUNS_A_PAGE = 60
FAILURES_LISTED = 10
PERIODS = [("", _("All time")), (7, _("Last 7 days")), (30, _("Last 30 days")), (90, _("Last 90 days"))]
RISKS = {"high": _("High risk"), "medium": _("Medium risk"), "low": _("Low risk")}

Facet = RunSummary.Facet


class FilterForm(forms.Form):
    suite = forms.CharField(label=_("Suite"), required=False, widget=forms.Select)
    category = forms.CharField(label=_("Category"), required=False, strip=False, widget=forms.Select)
    risk = forms.ChoiceField(label=_("Risk"), required=False, choices={"": _("Any risk"), **RISKS})
    model = forms.CharField(label=_("Model"), required=False, strip=False, widget=forms.Select)
    period = forms.IntegerField(
        label=_("Period"), required=False, min_value=1, max_value=3650, widget=forms.Select(choices=PERIODS)
    )

    def offer(self, suites: list[Suite], slices: list[Slice]) -> None:
        self.fields["suite"].widget.choices = [(suite.name, suite.name) for suite in suites]
        for facet, everything in ((Facet.CATEGORY, _("Any category")), (Facet.MODEL, _("Any model"))):
            values = {value for kind, value in slices if kind == facet} | {self.cleaned_data.get(facet, "")}
            self.fields[facet].widget.choices = [("", everything), *((v, v) for v in sorted(values) if v)]

    @property
    def part(self) -> Slice:
        if (risk := self.cleaned_data.get("risk")) and (category := self.cleaned_data.get("category")):
            return Facet.RISK_IN_CATEGORY, f"{risk}/{category}"
        chosen = ((facet, self.cleaned_data.get(facet, "")) for facet in (Facet.CATEGORY, Facet.RISK, Facet.MODEL))
        return next((part for part in chosen if part[1]), WHOLE_RUN)

    def narrow(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        if days := self.cleaned_data["period"]:
            first_day = timezone.localdate() - timedelta(days=days - 1)
            runs = runs.filter(created_at__gte=midnight(first_day, timezone.get_current_timezone()))
        if model := self.cleaned_data["model"]:
            # A slice has one facet. Within a category or risk, the model must have served the whole run.
            served = Q(summaries__facet=Facet.MODEL, summaries__value=model)
            runs = runs.filter(served if self.part[0] == Facet.MODEL else Q(agent_model=model))
        return runs


@project_view(Role.REVIEWER)
def overview(request: ProjectRequest) -> HttpResponse:
    project = request.project
    if request.role < Role.LEAD:
        return redirect("reviews:rate", project.slug)
    headlines = {each.run.suite: each for each in headlines_of(list(project.suites.all())) if each.run.suite}
    live_fall = open_live_fall(project)
    if not headlines:
        template, context = "first_steps", _first_steps(project)
    elif request.GET.keys() & {"page", *FilterForm.base_fields}:
        template, context = "trend", _trend(request, headlines)
    else:
        template, context = "week", _week(project, list(headlines.values()), live_fall)
    return render(
        request, f"overview/{template}.html", context | {"alerts": open_alerts(project), "live_fall": live_fall}
    )


def _week(project: Project, headlines: list[Headline], live_fall: Incident | None) -> dict[str, Any]:
    rows = week_of(project, headlines, live_fall)
    unfixed = project.failure_types.exclude(state=FailureType.State.FIXED).select_related("owner")
    return {
        "rows": rows,
        "worst": rows[0],
        "unknown": sum(row.status == TrendStatus.UNKNOWN for row in rows),
        "failures": unfixed.order_by("state", "-pk")[:FAILURES_LISTED],
    }


def _trend(request: ProjectRequest, headlines: dict[Suite, Headline]) -> dict[str, Any]:
    suites, form = list(headlines), FilterForm(request.GET)
    form.full_clean()
    asked = form.cleaned_data.get("suite") or suites[0].name
    suite = next((suite for suite in suites if suite.name == asked), suites[0])
    if suite.name != asked:
        form.add_error(
            "suite", _("The suite %(name)s has no finished run, apart from any runs on branches.") % {"name": asked}
        )

    every_run = newest_first(suite)
    page = page_of(request, every_run.none() if form.errors else form.narrow(every_run), RUNS_A_PAGE)
    runs = list(page)[::-1]
    form.offer(suites, slices_in([run.pk for run in runs] + list(every_run.values_list("pk", flat=True)[:RUNS_A_PAGE])))
    points = trend(runs, form.part, request.project)
    is_whole = form.part == WHOLE_RUN
    return {
        "suite": suite,
        "headline": headlines[suite],
        "form": form,
        "page": page,
        "is_whole": is_whole,
        "changed": [point for point in points if point.changes],
        "main_panels": main_panels(points, stored_estimates(runs) if is_whole else {}),
        "small_panels": small_panels(points, request.project.config.cost.currency),
    }


def _first_steps(project: Project) -> dict[str, Any]:
    configs = [project.config.for_suite(suite) for suite in ["", *project.config.suites]]
    judges = sorted({config.models.primary_judge for config in configs} - {""})
    untried = [judge for judge in judges if not has_answered(project, judge)]
    return {
        "has_cases": main_line(project).exists(),
        "has_judge": not untried and bool(judges or any(config.rules for config in configs)),
        "untried_judges": untried,
        "has_team": project.memberships.filter(role=Role.REVIEWER).exists(),
        "latest_run": project.runs.loaded().order_by("created_at").last(),
    }
