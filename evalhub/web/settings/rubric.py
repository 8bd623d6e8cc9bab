import json
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import CONFLICT, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.config.merge import merge
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.models import Role
from evalhub.web.settings.dimension_form import DimensionForm
from evalhub.web.settings.scope import Scope

Table = dict[str, Any]  # a rubric as the settings hold it, by the dimensions' names


RubricForms = forms.formset_factory(DimensionForm, extra=1, can_delete=True, can_delete_extra=False)


@project_view(Role.LEAD)
@locked
def edit(request: ProjectRequest) -> HttpResponse:
    """Rows come and go, so the page's version is the whole rubric that it showed, and conflicts are merged by name."""
    scope = Scope.asked_in(request)
    config = scope.config
    stored = _table_in(config)
    shown = _shown(request, config)
    formset = RubricForms(posted(request), initial=_rows(shown))
    context = {"formset": formset, "version": json.dumps(shown)}
    if formset.is_valid():
        kept = [form for form in formset if form.cleaned_data and form not in formset.deleted_forms]
        with user_errors_on(request):
            changes = {"dimensions": _table(kept)}
            typed = _table_in(config.overlaid(changes))
            if stored in (shown, typed):
                return scope.save(changes)
            context = {
                "formset": RubricForms(initial=_rows(merge(shown, stored, typed))),
                "version": json.dumps(stored),
                "conflict": CONFLICT,
                "changed": {name: stored.get(name) for name in shown | stored if shown.get(name) != stored.get(name)},
                "edited": [name for name in typed if typed[name] != shown.get(name)],
            }
    return render(request, "settings/rubric.html", context | {"scope": scope})


def _shown(request: ProjectRequest, config: Config) -> Table:
    if "version" not in request.POST:
        return _table_in(config)
    try:
        return _table_in(config.overlaid({"dimensions": json.loads(request.POST["version"])}))
    except (ValueError, UserError):
        raise BadRequest from None


def _table_in(config: Config) -> Table:
    return config.as_table(config.dimensions)


def _rows(table: Table) -> list[dict[str, Any]]:
    return [{"name": name, **row} for name, row in table.items()]


def _table(kept: list[DimensionForm]) -> Table:
    table = {}
    for form in kept:
        name = form.cleaned_data["name"]
        if name in table:
            raise UserError("config.dimension_name", name=name)
        table[name] = form.settings()
    return table
