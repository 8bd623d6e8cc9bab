"""Whose settings a page edits: the project's, or with ``?suite=NAME`` that suite's own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import redirect_to_next, user_errors_on
from evalhub.core.config.overlay import Path, nested, paths_of, value_at
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.models import Role
from evalhub.projects.projects import change_settings
from evalhub.web.settings.section_forms import ScoringForm

TABLE_LABELS = {
    "dimensions": gettext_lazy("Rubric"),
    "rules": gettext_lazy("Rules"),
    "thresholds": gettext_lazy("Gate"),
}


class Override(NamedTuple):
    key: str
    label: Any
    value: Any
    project_value: Any
    is_table: bool


@dataclass
class Scope:
    request: ProjectRequest
    suite: str = ""  # empty for the project

    @classmethod
    def asked_in(cls, request: ProjectRequest) -> "Scope":
        scope = cls(request, request.GET.get("suite", ""))
        if scope.suite and scope.suite not in scope.suites:
            raise Http404
        return scope

    @cached_property
    def existing(self) -> set[str]:
        return set(self.request.project.suites.values_list("name", flat=True))

    @property
    def suites(self) -> list[str]:
        """Also those that only the settings name, so that a misspelt one can be found and removed."""
        return sorted(self.existing | self.request.project.config.suites.keys())

    @cached_property
    def config(self) -> Config:
        return self.request.project.config.for_suite(self.suite)

    @property
    def own(self) -> dict[str, Any]:
        return self.request.project.config.suites.get(self.suite, {})

    @property
    def query(self) -> str:
        return f"?{urlencode({'suite': self.suite})}" if self.suite else ""

    def url(self, view: str) -> str:
        return reverse(view, args=[self.request.project.slug]) + self.query

    def overrides(self) -> list[Override]:
        project = self.request.project.config.model_dump(mode="json")
        return [
            Override(".".join(path), _label(path), value_at(self.own, path), value_at(project, path), len(path) == 1)
            for path in paths_of(self.own)
        ]

    def save(self, changes: dict[str, Any], next_page: str = "") -> HttpResponse:
        if self.suite:  # what a suite does not change goes on following the project
            changes = self.config.changes_to(self.config.overlaid(changes))
            changes = {"suites": {self.suite: changes}} if changes else {}
        change_settings(self.request.project, changes)
        messages.success(
            self.request,
            _("Saved. New runs use these settings. Existing runs keep the settings that they were scored with."),
        )
        return redirect(next_page or self.request.path + self.query)


@require_POST
@project_view(Role.LEAD)
@locked
def follow_project(request: ProjectRequest) -> HttpResponse:
    """Takes one of its own settings away from a suite, or with no key all of them."""
    scope, key = Scope(request, request.POST.get("suite", "")), request.POST.get("key", "")
    with user_errors_on(request):
        check_version(request, scope.own)
        removed = nested({path: None for path in paths_of(scope.own) if ".".join(path) == key})
        if key and not removed:
            raise UserError("form.stale")
        change_settings(request.project, {"suites": {scope.suite: removed or None}})
        messages.success(request, _("The suite now uses the project’s value."))
    if scope.suite not in scope.suites:
        return redirect("settings", request.project.slug)
    return redirect_to_next(request, scope.url("settings"))


def _label(path: Path) -> Any:
    field = ScoringForm.base_fields.get("__".join(path))
    return field.label if field else TABLE_LABELS.get(path[0], ".".join(path))
