"""A run's results, and one result."""

import json
import re
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Page
from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import HttpResponseClientRefresh

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.pages import page_of
from evalhub.core.messages import message
from evalhub.core.records.rubric import Dimension, Question, weighted_score
from evalhub.core.scoring.reply import Mark
from evalhub.core.scoring.verdict import describe, pass_mark
from evalhub.models import JudgeCall, Result, Role, Run, RunSummary
from evalhub.monitoring.run_figures import totals_of
from evalhub.runs.reports import progress_of, reasons_of
from evalhub.runs.results import slices_of
from reviews.blindness import note_shown

WORST_FIRST = Case(*(When(verdict=verdict, then=place) for place, verdict in enumerate(Result.Verdict.values)))


class ResultFilter(forms.Form):
    q = forms.CharField(required=False)
    verdict = forms.ChoiceField(required=False, choices=[*Result.Verdict.choices, ("disputed", "")])
    cause = forms.CharField(required=False)
    category = forms.CharField(required=False)
    risk = forms.CharField(required=False)

    def narrow(self, results: QuerySet[Result]) -> QuerySet[Result]:
        if not self.is_valid():
            return results.none()
        q, verdict, cause, category, risk = (self.cleaned_data[name] for name in self.fields)
        conditions = [
            q and _saying(q),
            verdict and (Q(disputed=True) if verdict == "disputed" else Q(verdict=verdict)),
            cause and Q(causes__contains=json.dumps(cause, ensure_ascii=False)),
            category and Q(version__category=category),
            risk and Q(version__risk_level=risk),
        ]
        return results.filter(*filter(None, conditions))


def _saying(words: str) -> Q:
    """A trace is stored as JSON, so a search must not match its keys or role names."""
    needle = json.dumps(words, ensure_ascii=False)[1:-1]
    is_part_of_a_role = words.lower() in "system|user|assistant|turn|call"
    not_said = r'[^"]*":|[a-z]*","(role|text|name)":' if is_part_of_a_role else r'[^"]*":'
    in_trace = Q(trace__record__icontains=needle) & Q(trace__record__iregex=f"{re.escape(needle)}(?!{not_said})")
    return Q(version__case__case_id__icontains=words) | Q(version__input__icontains=words) | in_trace


@dataclass(frozen=True)
class Opinion:
    """A judge's final reply on a result."""

    call: JudgeCall
    score: float | None


@project_view(Role.LEAD)
def run_page(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    slices, totals = slices_of(run), totals_of(run)
    context = {
        "run": run,
        "summary": slices[RunSummary.Facet.ALL, ""],
        "progress": totals.progress,
        "causes": [(cause, describe(cause), results) for cause, results in totals.causes],
        "idle_rules": totals.idle_rules and message("run.idle_rules", rules=totals.idle_rules),
        "facets": _facets(slices),
        "spending": totals.spending,
        "verdicts": Result.Verdict.choices,
        "page": _rows(request, run),
    }
    return render(request, "runs/run.html", context)


@project_view(Role.LEAD)
def progress(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    if not run.is_running:
        return HttpResponseClientRefresh()
    context = {"run": run, "progress": progress_of(run), "page": _rows(request, run)}
    return render(request, "runs/following.html", context)


def _rows(request: ProjectRequest, run: Run) -> "Page[Result]":
    listed = ResultFilter(request.GET).narrow(_listed(run))
    return page_of(request, listed.order_by(WORST_FIRST, "score", "pk"))


@project_view(Role.LEAD)
def result_page(request: ProjectRequest, pk: int) -> HttpResponse:
    results = Result.objects.filter(run__project=request.project).select_related("run", "version__case", "trace")
    result = get_object_or_404(results, pk=pk)
    note_shown(request, [result.trace_id])
    config, calls = result.run.config, list(result.judge_calls.all())
    last_calls = {call.role: call for call in calls if call.role != JudgeCall.Role.FAILURE}.values()
    context = {
        "result": result,
        "reasons": reasons_of(result),
        "pass_mark": pass_mark(result.case_record, config),
        "problems": [(check.step, check.reason) for check in result.checks if not check.passed],
        "opinions": [_opinion(call, config.dimensions) for call in last_calls],
        "marks": [(q, [_mark_on(q, call) for call in last_calls]) for q in result.questions],
        "calls": calls,
        "trials": result.run.results.filter(version=result.version).order_by("trial") if result.version else [],
    }
    return render(request, "runs/result.html", context)


def _listed(run: Run) -> QuerySet[Result]:
    """Each with a label and a question, which are its case's or, in live traffic, its trace's."""
    results = run.results.defer("checks", "behaviour_digest", "levels", "scores", "scorer_outputs")
    if run.suite_id:
        return results.annotate(label=F("version__case__case_id"), question=F("version__input"))
    live = run.project.live_traces.filter(external_id=OuterRef("label"))
    return results.annotate(label=F("trace__external_id")).annotate(question=Subquery(live.values("excerpt")))


def _facets(slices: dict[tuple[str, str], Any]) -> list[tuple[RunSummary.Facet, list[tuple[str, Any]]]]:
    """The ways to slice the run that give more than one slice, each with its worst slice first."""
    facets = []
    for facet in (RunSummary.Facet.CATEGORY, RunSummary.Facet.RISK):
        rows = [(value, figures) for (of, value), figures in slices.items() if of == facet]
        if len(rows) > 1:
            facets.append((facet, sorted(rows, key=lambda row: (not row[1].scored, row[1].pass_rate, row[0]))))
    return facets


def _opinion(call: JudgeCall, dimensions: list[Dimension]) -> Opinion:
    return Opinion(call, weighted_score(dimensions, call.attempt.levels) if call.attempt.marks else None)


def _mark_on(question: Question, call: JudgeCall) -> Mark | None:
    return next((mark for mark in call.attempt.marks if mark.dimension == question.key), None)
