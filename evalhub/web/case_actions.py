"""Acting on many cases at once: those that are ticked, or all that match the filter."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Max, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from evalhub.cases import grouping
from evalhub.cases.cases import main_line, set_risk, set_status
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import locked, version_of
from evalhub.common.pages import user_errors_on
from evalhub.core.messages import UserError
from evalhub.core.records.tags import clean_tags
from evalhub.models import Case, CaseChange, Project, Role
from evalhub.projects.projects import open_suite
from evalhub.web.case_filter import NONE, RISKS, CaseFilter

STATUS_CHANGES = {
    "retire": (Case.Status.ACTIVE, Case.Status.RETIRED),
    "reactivate": (Case.Status.RETIRED, Case.Status.ACTIVE),
}


def _text(label: Any, suggestions: str) -> forms.CharField:
    widget = forms.TextInput({"aria-label": label, "placeholder": label, "list": suggestions})
    return forms.CharField(required=False, widget=widget)


class BulkForm(forms.Form):
    action = forms.ChoiceField(
        choices={
            "tag": _("Add tags"),
            "untag": _("Remove tags"),
            "move": _("Move to a suite"),
            "risk": _("Set the risk"),
            "retire": _("Retire"),
            "reactivate": _("Reactivate"),
        },
        widget=forms.Select({"aria-label": _("Action")}),
    )
    tags = _text(_("Tags"), "tags")
    to_suite = _text(_("Suite"), "suites")
    risk_level = forms.ChoiceField(required=False, choices=RISKS, widget=forms.Select({"aria-label": _("New risk")}))
    all_matching = forms.BooleanField(required=False)


def last_case_change(project: Project) -> int:
    return CaseChange.objects.filter(case__project=project).aggregate(last=Max("pk"))["last"] or 0


def shown_version(matching: Sequence[int], last_change: int) -> str:
    """Which cases matched when the page was shown, and the last change to any case by then."""
    return f"{version_of(sorted(matching))}.{last_change}"


@require_POST
@project_view(Role.LEAD)
@locked
def act(request: ProjectRequest) -> HttpResponse:
    form, listed = BulkForm(request.POST), CaseFilter(request.GET, request.project)
    with user_errors_on(request):
        if not form.is_valid():
            raise UserError("form.stale")
        chosen = _chosen(request, listed, all_matching=form.cleaned_data["all_matching"])
        n = _apply(request, chosen, form.cleaned_data, listed.cleaned_data.get("suite", ""))
        text = ngettext("Changed %(n)s of %(total)s case.", "Changed %(n)s of %(total)s cases.", len(chosen))
        messages.success(request, text % {"n": n, "total": len(chosen)})
        if n and form.cleaned_data["action"] == "risk":
            note = _(
                "Each changed case has a new version. It is compared with a baseline only after you pin a new one."
            )
            messages.warning(request, note)
    return redirect(f"{reverse('cases', args=[request.project.slug])}?{request.GET.urlencode()}".removesuffix("?"))


def _chosen(request: ProjectRequest, listed: CaseFilter, *, all_matching: bool) -> list[int]:
    shown, last_change = request.POST.get("version", "").partition(".")[::2]
    if all_matching:
        chosen = sorted(listed.matching().values_list("pk", flat=True))
    else:
        chosen = sorted({int(pk) for pk in request.POST.getlist("cases") if _is_key(pk)})
    if not _is_key(last_change) or (all_matching and shown != version_of(chosen)):
        raise UserError("case.selection_changed")
    if not chosen:
        raise UserError("case.none_selected")
    changes = CaseChange.objects.filter(case__project=request.project, pk__gt=last_change)
    if not set(changes.values_list("case", flat=True)).isdisjoint(chosen):
        raise UserError("case.selection_changed")
    return chosen


def _is_key(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _apply(request: ProjectRequest, chosen: list[int], asked: dict[str, Any], source: str) -> int:
    project, action = request.project, asked["action"]

    def batches(size: int = 10_000) -> Iterator[QuerySet[Case]]:
        return (main_line(project).filter(pk__in=pks).order_by("pk") for pks in in_batches(chosen, size))

    cases = (case for batch in batches() for case in batch.select_related(None))
    if action in {"tag", "untag"}:
        if not (tags := set(clean_tags([asked["tags"]]))):
            raise UserError("case.no_tag_given")
        with transaction.atomic():  # a later case may have too many tags
            return len(grouping.retag(project, cases, lambda _, held: held | tags if action == "tag" else held - tags))
    if action == "move":
        if not asked["to_suite"]:
            raise UserError("case.no_suite_given")
        return grouping.move(project, cases, open_suite(project, asked["to_suite"]), source)
    if action == "risk":
        if not (risk := asked["risk_level"]):
            raise UserError("form.stale")
        return sum(set_risk(project, batch, None if risk == NONE else risk, request.user) for batch in batches(1000))
    before, after = STATUS_CHANGES[action]
    return sum(set_status(batch.filter(status=before), after) for batch in batches())
