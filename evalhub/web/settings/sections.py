from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view, run_or_404
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.config.channels import channel_named
from evalhub.core.config.overlay import keys_of
from evalhub.core.config.settings import Config
from evalhub.core.figures import score
from evalhub.core.messages import UserError
from evalhub.core.scoring.gate import DEFAULT_MINIMUM
from evalhub.judges.endpoints import endpoint_of
from evalhub.models import Role, Run
from evalhub.web.settings import section_forms
from evalhub.web.settings.scope import Scope
from evalhub.web.settings.section_forms import SettingsForm


def edit_settings(scope: Scope, form_class: type[SettingsForm], template: str, **context: Any) -> HttpResponse:
    form = form_class(posted(scope.request), scope.config, for_suite=bool(scope.suite))
    if form.is_valid():
        with user_errors_on(form):
            return scope.save(form.changes())
    return render(scope.request, f"settings/{template}.html", {"form": form, "scope": scope, **context})


@project_view(Role.LEAD)
@locked
def scoring(request: ProjectRequest) -> HttpResponse:
    scope, runs = Scope.asked_in(request), request.project.runs.loaded().filter(kind=Run.Kind.SUITE, branch="")
    latest = (runs.filter(suite__name=scope.suite) if scope.suite else runs).order_by("-created_at").first()
    differing = _adoptable(request.project.config, latest) if latest else []
    endpoint = endpoint_of(request.project)
    problem = "" if endpoint else _channel_problem()
    context = {"latest": latest, "differing": differing, "endpoint": endpoint, "channel_problem": problem}
    return edit_settings(scope, section_forms.ScoringForm, "scoring", **context)


@require_POST
@project_view(Role.LEAD)
@locked
def adopt(request: ProjectRequest, pk: int) -> HttpResponse:
    changes = run_or_404(request.project, pk).own_settings
    page = reverse("settings", args=[request.project.slug])
    with user_errors_on(request):
        check_version(request, request.project.config)
        return Scope(request).save(changes, page)
    return redirect(page)


@project_view(Role.LEAD)
@locked
def gate(request: ProjectRequest) -> HttpResponse:
    return edit_settings(
        Scope.asked_in(request), section_forms.GateForm, "gate", default_minimum=score(DEFAULT_MINIMUM)
    )


@project_view(Role.LEAD)
@locked
def review(request: ProjectRequest) -> HttpResponse:
    return edit_settings(Scope(request), section_forms.ReviewForm, "section")


@project_view(Role.LEAD)
@locked
def cost(request: ProjectRequest) -> HttpResponse:
    return edit_settings(Scope(request), section_forms.CostForm, "section")


@project_view(Role.LEAD)
@locked
def project(request: ProjectRequest) -> HttpResponse:
    return edit_settings(Scope(request), section_forms.ProjectSettingsForm, "section")


def _adoptable(stored: Config, run: Run) -> list[str]:
    try:
        return keys_of(stored.changes_to(stored.overlaid(run.own_settings)))
    except UserError:  # they no longer fit, such as an arbiter whose primary judge has gone
        return []


def _channel_problem() -> str:
    try:
        channel_named()
    except UserError as error:
        return str(error)
    return ""
