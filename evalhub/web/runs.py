"""The list of runs, starting one, and what a lead can do to one."""

from functools import partial

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.conflicts import check_version, locked
from evalhub.common.files import notes_on, show_notes, upload_of
from evalhub.common.form_fields import EncodingField, SuiteField
from evalhub.common.pages import page_of, posted, user_errors_on
from evalhub.maintenance.deletion import delete_run, ratings_lost_with
from evalhub.models import Role, RunSummary
from evalhub.monitoring.run_figures import gate_panel_of
from evalhub.projects.projects import suite_settings
from evalhub.runs import runs, states
from evalhub.runs.costs import estimate_cost


class RunFilter(forms.Form):
    q = forms.CharField(required=False)


class NewRunForm(forms.Form):
    traces = forms.FileField(
        label=_("Answers or conversations"),
        help_text=_(
            "JSONL, JSON, CSV, TSV or xlsx, or a zip of such files. Each row needs a case_id, and either an "
            "answer or messages. Files from Langfuse, Ragas and DeepEval also work."
        ),
    )
    cases = forms.FileField(
        label=_("Cases"),
        required=False,
        help_text=_(
            "Optional. Without this file, EvalHub uses the stored cases, or the input in each row of the answers file."
        ),
    )
    suite = SuiteField(help_text=_("Runs of the same suite are shown together in one trend chart."))
    name = forms.CharField(
        label=_("Name"), max_length=200, required=False, help_text=_("By default, the date and time.")
    )
    encoding = EncodingField()


@project_view(Role.LEAD)
def run_list(request: ProjectRequest) -> HttpResponse:
    search = RunFilter(request.GET)
    totals = Prefetch("summaries", RunSummary.objects.filter(facet=RunSummary.Facet.ALL), to_attr="totals")
    listed = request.project.runs.listed()
    if search.is_valid() and search.cleaned_data["q"]:
        listed = request.project.runs.loaded().filter(name__icontains=search.cleaned_data["q"])
    listed = listed.select_related("suite").defer("config").prefetch_related(totals)
    return render(request, "runs/list.html", {"page": page_of(request, listed.order_by("-created_at", "-pk"))})


@project_view(Role.LEAD)
def new_run(request: ProjectRequest) -> HttpResponse:
    project = request.project
    form = NewRunForm(posted(request), request.FILES or None)
    estimate, notes = None, []
    if form.is_valid():
        asked = form.cleaned_data
        read = partial(upload_of, encoding=asked["encoding"], region=project.config.region)
        traces, cases = [read(asked["traces"])], asked["cases"] and read(asked["cases"])
        with user_errors_on(form):
            if not request.htmx:
                options = {"name": asked["name"], "suite": asked["suite"]}
                run = runs.start_from_files(project, project.config, traces, cases, **options)
                show_notes(request, cases, *traces)
                return redirect(run)
            estimate = estimate_cost(project, project.config, traces, cases, asked["suite"])
            notes = notes_on(cases, *traces)
    template = "runs/estimate.html" if request.htmx else "runs/new.html"
    return render(request, template, {"form": form, "estimate": estimate, "notes": notes})


@require_POST
@project_view(Role.LEAD)
def cancel(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    states.cancel(run)
    return redirect(run)


@require_POST
@project_view(Role.LEAD)
@locked
def resume(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    with user_errors_on(request):
        check_version(request, run.status)
        states.resume(run, request.project.config.for_suite(run.suite_name))
    return redirect(run)


@require_POST
@project_view(Role.LEAD)
def rescore(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    with user_errors_on(request):
        run = runs.rescore(run, suite_settings(request.project, request.project.config, run.suite_name))
    return redirect(run)


@require_POST
@project_view(Role.LEAD)
@locked
def pin(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    with user_errors_on(request):
        check_version(request, run.suite and run.suite.baseline_id)
        states.pin_baseline(run)
        messages.success(request, _("The gate now compares this suite’s runs with this run."))
    return redirect(run)


@require_POST
@project_view(Role.LEAD)
def unpin(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    with user_errors_on(request):
        states.unpin_baseline(run)
        messages.success(request, _("This suite now has no baseline."))
    return redirect(run)


@project_view(Role.LEAD)
def delete(request: ProjectRequest, pk: int) -> HttpResponse:
    run = run_or_404(request.project, pk)
    ratings = ratings_lost_with(run)
    if request.method != "POST":
        return render(request, "runs/delete.html", {"run": run, "ratings": ratings})
    with user_errors_on(request):
        check_version(request, ratings)
        delete_run(run)
        messages.success(request, _("The run %(name)s was deleted.") % {"name": run.name})
        return redirect("runs", request.project.slug)
    return redirect(run)


@project_view(Role.LEAD)
def gate(request: ProjectRequest, pk: int) -> HttpResponse:
    """A part of the run's page. It comes separately, because a new threshold makes the gate read two runs again."""
    run = run_or_404(request.project, pk)
    return render(request, "runs/gate.html", {"run": run, "decision": gate_panel_of(run)})
