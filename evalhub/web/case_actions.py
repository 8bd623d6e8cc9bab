"""Acting on many cases at once: those that are ticked, or all that match the filter."""

from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from evalhub.cases import grouping
from evalhub.cases.cases import main_line, set_risk, set_status
from evalhub.common import audit_log
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import project_transaction, version_of
from evalhub.common.pages import user_errors_on
from evalhub.common.priority import short_batches
from evalhub.common.progress import Progress
from evalhub.core.messages import UserError
from evalhub.core.records.tags import clean_tags
from evalhub.models import Case, CaseChange, Project, Role
from evalhub.projects.projects import open_suite
from evalhub.web.case_filter import NONE, RISKS, CaseFilter

Edit = Callable[[QuerySet[Case]], int]  # returns how many cases it changed

BATCH = 500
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
def act(request: ProjectRequest) -> HttpResponse:
    form, listed = BulkForm(request.POST), CaseFilter(request.GET, request.project)
    with user_errors_on(request):
        if not form.is_valid():
            raise UserError("form.stale")
        chosen, last_change = _chosen(request, listed, all_matching=form.cleaned_data["all_matching"])
        edit = _edit(request, chosen, form.cleaned_data, listed.cleaned_data.get("suite", ""))
        n = _apply(request.project, edit, chosen, last_change)
        text = ngettext("Changed %(n)s of %(total)s case.", "Changed %(n)s of %(total)s cases.", len(chosen))
        messages.success(request, text % {"n": n, "total": len(chosen)})
        if n and form.cleaned_data["action"] == "risk":
            note = _(
                "Each changed case has a new version. It is compared with a baseline only after you pin a new one."
            )
            messages.warning(request, note)
    return redirect(f"{reverse('cases', args=[request.project.slug])}?{request.GET.urlencode()}".removesuffix("?"))


def _chosen(request: ProjectRequest, listed: CaseFilter, *, all_matching: bool) -> tuple[list[int], int]:
    """With the last change that the page knew of."""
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
    return chosen, int(last_change)


def _is_key(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _edit(request: ProjectRequest, chosen: list[int], asked: dict[str, Any], source: str) -> Edit:
    """Whatever can refuse it is checked here, before the first batch is saved."""
    project, action = request.project, asked["action"]
    if action in {"tag", "untag"}:
        if not (tags := set(clean_tags([asked["tags"]]))):
            raise UserError("case.no_tag_given")
        change = (lambda held: held | tags) if action == "tag" else (lambda held: held - tags)
        grouping.check_tags(chosen, change)
        return lambda cases: len(grouping.retag(project, cases.select_related(None), lambda _, held: change(held)))
    if action == "move":
        if not asked["to_suite"]:
            raise UserError("case.no_suite_given")
        target = open_suite(project, asked["to_suite"])
        return lambda cases: grouping.move(project, cases.select_related(None), target, source)
    if action == "risk":
        if not (risk := asked["risk_level"]):
            raise UserError("form.stale")
        return lambda cases: set_risk(project, cases, None if risk == NONE else risk, request.user)
    before, after = STATUS_CHANGES[action]
    return lambda cases: set_status(cases.filter(status=before), after)


def _apply(project: Project, edit: Edit, chosen: list[int], last_change: int) -> int:
    """Others can write between the batches. A case that they change is left as they made it."""
    changed = 0
    with Progress(project.pk, len(chosen)) as progress, audit_log.joining_batches():
        for batch in short_batches(progress.counting(chosen), BATCH, rest=True):
            with project_transaction(project.pk):
                newer = CaseChange.objects.filter(case__in=batch, pk__gt=last_change).values_list("case", flat=True)
                changed += edit(main_line(project).filter(pk__in=set(batch) - set(newer)).order_by("pk"))
    return changed
