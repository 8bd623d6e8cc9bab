from typing import Any, cast

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from evalhub.formats.base import digest
from evalhub.formats.rulebook import Rule
from evalhub.models import Role
from evalhub.services.access import ProjectRequest, project_view
from evalhub.services.pages import posted, refusals_on
from evalhub.web.settings.rule_forms import RULE_FORMS, RuleForm
from evalhub.web.settings.section_forms import ToolsForm
from evalhub.web.settings.sections import edit_settings, save


@project_view(Role.LEAD)
def rule_list(request: ProjectRequest) -> HttpResponse:
    rules = [(_key(rule), rule, _details(rule)) for rule in request.project.config.rules]
    types = {kind: purpose for kind, (_form, purpose) in RULE_FORMS.items()}
    return edit_settings(request, ToolsForm, "rules", rules=rules, types=types)


@project_view(Role.LEAD)
def edit(request: ProjectRequest, key: str = "", kind: str = "") -> HttpResponse:
    rules = request.project.config.rules
    place = next((place for place, rule in enumerate(rules) if _key(rule) == key), len(rules))
    stored = rules[place].model_dump() if place < len(rules) else {}
    kind = stored.get("type", kind)
    if kind not in RULE_FORMS:
        raise Http404
    form_class, purpose = RULE_FORMS[kind]
    form = form_class(posted(request), initial=stored)
    if "delete" in request.POST or form.is_valid():
        changed = [rule.model_dump(exclude_unset=True) for rule in rules]
        changed[place : place + 1] = [] if "delete" in request.POST else [{"type": kind, **form.settings()}]
        with refusals_on(form):
            return save(request, {"rules": changed}, reverse("rule_settings", args=[request.project.slug]))
    return render(request, "settings/rule.html", {"form": form, "kind": kind, "purpose": purpose, "stored": stored})


def _details(rule: Rule) -> dict[str, Any]:
    """What the rule checks, in the words of its form."""
    fields = RULE_FORMS[rule.type][0].base_fields
    details = {}
    for name, value in rule.model_dump(exclude={"type", *RuleForm.base_fields}, exclude_defaults=True).items():
        if isinstance(field := fields[name], forms.ChoiceField):
            value = str(dict(cast(Any, field.choices))[value])
        if isinstance(value, bool):
            value = _("Yes") if value else _("No")
        details[str(field.label)] = _(", ").join(value) if isinstance(value, list) else value
    return details


def _key(rule: Rule) -> str:
    """By content, not by place, so that a stale page cannot edit the wrong rule."""
    return digest(rule.model_dump(mode="json"))[:12]
