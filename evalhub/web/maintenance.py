"""An admin's page for retention, erasure and deletion. None can be undone, so each asks twice."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import VersionedForm, locked
from evalhub.common.pages import user_errors_on
from evalhub.common.progress import own_progress
from evalhub.core.messages import message
from evalhub.maintenance.deletion import delete_project
from evalhub.maintenance.erasure import erase, preview_erasure
from evalhub.maintenance.retention import LONGEST_PERIOD, overdue, set_retention
from evalhub.models import Role


class RetentionForm(VersionedForm, forms.Form):
    days = forms.IntegerField(
        label=_("Days to keep text"),
        help_text=_("Leave this empty to keep all text with no time limit."),
        min_value=1,
        max_value=LONGEST_PERIOD,
        required=False,
    )


class ErasureForm(forms.Form):
    user_id = forms.CharField(
        label="user_id", help_text=_("Enter the user id exactly as your app sends it, even if EvalHub shows it masked.")
    )


class DeletionForm(forms.Form):
    name = forms.CharField(label=_("Type the project’s name"), widget=forms.TextInput({"autocomplete": "off"}))


@never_cache
@project_view(Role.ADMIN)
def data_settings(request: ProjectRequest) -> HttpResponseBase:
    # Erasure and deletion commit in batches, so that they do not delay other writers.
    return locked(_page)(request) if request.POST.get("action") == "retention" else _page(request)


@never_cache
@project_view(Role.LEAD)
def progress(request: ProjectRequest) -> JsonResponse:
    """For ``partials/form_progress.html``, while the browser waits for the reply to a form."""
    return JsonResponse(own_progress(request.project.pk).model_dump())


def _page(request: ProjectRequest) -> HttpResponse:
    blank_forms: dict[str, forms.Form] = {
        "retention": _retention_form(request),
        "erasure": ErasureForm(),
        "deletion": DeletionForm(),
    }
    action = request.POST.get("action", "")
    if action not in blank_forms:
        return render(request, "maintenance/data.html", blank_forms)
    form = type(blank_forms[action])(request.POST, initial=blank_forms[action].initial)
    if form.is_valid():
        with user_errors_on(form):
            return {"retention": _retain, "erasure": _erase, "deletion": _delete}[action](request, form.cleaned_data)
    return render(request, "maintenance/data.html", blank_forms | {action: form})


def _retention_form(request: ProjectRequest) -> RetentionForm:
    return RetentionForm(initial={"days": request.project.retention_days})


def _retain(request: ProjectRequest, given: dict[str, Any]) -> HttpResponse:
    project, days = request.project, given["days"]
    if days and days != project.retention_days and "confirmed" not in request.POST:
        due = overdue(project, days)
        found = {
            "traces": due.traces.count(),
            "feedback": due.events.count(),
            "rejected_rows": due.rejected_rows.count(),
        }
        cases = due.versions.values("case").distinct().count()
        context = {"days": days, "found": found, "cases": cases, "form": _retention_form(request)}
        return render(request, "maintenance/confirm_retention.html", context)
    set_retention(project, days)
    messages.success(request, _("Saved."))
    return redirect("data_settings", project.slug)


def _erase(request: ProjectRequest, given: dict[str, Any]) -> HttpResponse:
    project, user_id = request.project, given["user_id"]
    if "confirmed" not in request.POST:
        found = preview_erasure(project, [user_id])
        return render(
            request, "maintenance/confirm_erasure.html", {"user_id": user_id, "found": found, "cases": len(found.cases)}
        )
    erasure = erase(project, [user_id])
    if erasure.not_found:
        messages.warning(request, str(message("erase.not_found", user_id=user_id)))
    else:
        messages.success(request, _("The text was erased. The scores are kept."))
    _warn_unless(request, scrubbed=bool(erasure.scrubbed))
    return redirect("data_settings", project.slug)


def _delete(request: ProjectRequest, given: dict[str, Any]) -> HttpResponse:
    scrubbed = delete_project(request.project, given["name"])
    messages.success(request, _("The project %(name)s was deleted.") % {"name": request.project.name})
    _warn_unless(request, scrubbed=scrubbed)
    return redirect("home")


def _warn_unless(request: ProjectRequest, *, scrubbed: bool) -> None:
    if not scrubbed:
        messages.warning(request, str(message("erase.bytes_left")))
