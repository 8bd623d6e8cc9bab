from typing import Any, Literal, get_origin

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.config.merge import rules_by_key
from evalhub.core.scoring.rules import RULE_TYPES
from evalhub.core.scoring.rules.base import Rule
from evalhub.models import Role
from evalhub.web.settings.rule_form import RuleForm
from evalhub.web.settings.scope import Scope
from evalhub.web.settings.section_forms import ToolsForm
from evalhub.web.settings.sections import edit_settings


@project_view(Role.LEAD)
@locked
def rule_list(request: ProjectRequest) -> HttpResponse:
    scope = Scope.asked_in(request)
    stored = scope.config.rules
    rules = list(zip(_keys(stored), stored, map(_details, stored), strict=True))
    types = {kind: _about(kind) for kind, rule in RULE_TYPES.items() if rule.is_offered}
    return edit_settings(scope, ToolsForm, "rules", rules=rules, types=types)


@project_view(Role.LEAD)
@locked
def edit(request: ProjectRequest, key: str = "", kind: str = "") -> HttpResponse:
    scope = Scope.asked_in(request)
    rules = scope.config.rules
    place = next((place for place, each in enumerate(_keys(rules)) if each == key), len(rules))
    stored = rules[place].model_dump() if place < len(rules) else {}
    kind = stored.get("type", kind)
    if kind not in RULE_TYPES:
        raise Http404
    form = RuleForm(RULE_TYPES[kind], posted(request), stored)
    deleting = "delete" in request.POST and not form.has_conflict()
    if deleting or form.is_valid():
        changed = [rule.model_dump(exclude_unset=True) for rule in rules]
        changed[place : place + 1] = [] if deleting else [{"type": kind, **form.settings()}]
        with user_errors_on(form):
            return scope.save({"rules": changed}, scope.url("rule_settings"))
    return render(
        request, "settings/rule.html", {"form": form, "scope": scope, "kind": kind, "stored": stored, **_about(kind)}
    )


def _about(kind: str) -> dict[str, Any]:
    rule = RULE_TYPES[kind]
    return {"title": _(rule.title), "description": _(rule.description), "always_on": rule.always_on}


def _details(rule: Rule) -> dict[str, Any]:
    """What the rule checks, in the words of its form."""
    details = {}
    for name, value in rule.model_dump(exclude=set(Rule.model_fields), exclude_defaults=True).items():
        setting = type(rule).model_fields[name]
        if get_origin(setting.annotation) is Literal:
            value = _(rule.choices.get(value, value))
        if isinstance(value, bool):
            value = _("Yes") if value else _("No")
        details[_(setting.title or name)] = _(", ").join(value) if isinstance(value, list) else value
    return details


def _keys(rules: list[Rule]) -> list[str]:
    """Not their places, or a stale page could edit the wrong rule."""
    return list(rules_by_key(rule.model_dump(mode="json") for rule in rules))
