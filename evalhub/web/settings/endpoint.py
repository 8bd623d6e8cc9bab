"""The judges' endpoint. Only an admin may set it, since the server will send answers to whatever address is given."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evalhub.common import audit_log
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import VersionedForm, locked
from evalhub.common.form_fields import validate_address
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.config.channels import is_tidy_key
from evalhub.core.messages import message
from evalhub.judges.endpoints import endpoint_of, try_judges
from evalhub.models import Project, Role
from evalhub.models.judges import JudgeEndpoint
from evalhub.web.settings.scope import Scope


class EndpointForm(VersionedForm, forms.ModelForm):
    class Meta:
        model = JudgeEndpoint
        fields = ["base_url", "api_key"]
        widgets = {"api_key": forms.PasswordInput({"autocomplete": "new-password"})}
        help_texts = {
            "base_url": _("Any OpenAI-compatible endpoint, such as https://api.openai.com/v1."),
            "api_key": _("The key is never shown again. Leave this empty to keep the saved key, or if none is needed."),
        }

    def __init__(self, data: Any, project: Project) -> None:
        super().__init__(data, instance=endpoint_of(project) or JudgeEndpoint(project=project))

    def other_state(self) -> Any:
        return self.initial["api_key"]

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"].rstrip("/")
        validate_address(url)
        if "@" in urlsplit(url).netloc:
            raise forms.ValidationError(_("Put the key in the key field, not in the address."))
        return url

    def clean_api_key(self) -> str:
        key: str = self.cleaned_data["api_key"].removeprefix("Bearer ")
        if not is_tidy_key(key):
            raise forms.ValidationError(_("A key has only ASCII characters, and no spaces. Copy the key again."))
        return key

    def clean(self) -> None:
        if self.errors or self.cleaned_data["api_key"] or not self.instance.api_key:
            return
        # The whole address counts, because a gateway's paths can lead to different providers.
        if self.cleaned_data["base_url"] == self.instance.base_url:
            self.cleaned_data["api_key"] = self.instance.api_key
        else:
            self.add_error("api_key", _("Enter the key for this address. If it needs none, remove the endpoint first."))


@project_view(Role.ADMIN)
@locked
def edit(request: ProjectRequest) -> HttpResponse:
    form = EndpointForm(posted(request), request.project)
    if not form.is_valid():
        return render(request, "settings/endpoint.html", {"form": form})
    if form.cleaned_data != {name: form.initial[name] for name in form.fields}:
        audit_log.record(request.project.pk, message("change.endpoint", address=str(form.save())))
    messages.success(request, _("The endpoint is saved. Test the judge to check that it answers."))
    return redirect("settings", request.project.slug)


@require_POST
@project_view(Role.ADMIN)
@locked
def remove(request: ProjectRequest) -> HttpResponse:
    form = EndpointForm(request.POST, request.project)
    with user_errors_on(request):
        form.check_unchanged()
        if JudgeEndpoint.objects.filter(project=request.project).delete()[0]:
            audit_log.record(request.project.pk, message("change.endpoint_removed"))
            messages.success(request, _("The endpoint and its key were removed."))
    return redirect("settings", request.project.slug)


@require_POST
@project_view(Role.ADMIN)
def test(request: ProjectRequest) -> HttpResponse:
    scope = Scope.asked_in(request)
    if not scope.config.models.primary_judge:
        messages.error(request, _("Enter a primary judge and save it. Then test it."))
    for model, attempt in try_judges(request.project, scope.config):
        if attempt.error:
            messages.error(
                request, _("The test of %(model)s failed: %(error)s") % {"model": model, "error": attempt.error}
            )
        else:
            messages.success(request, _("%(model)s answered with a verdict.") % {"model": model})
    return redirect(scope.url("settings"))
