"""Registering an agent. Only an admin may, since the server will call whatever address is given."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.validators import RegexValidator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import VersionedForm, locked
from evalhub.common.form_fields import validate_address
from evalhub.common.pages import posted, user_errors_on
from evalhub.models import Role
from evalhub.models.schedules import Agent
from evalhub.schedules.agents import remove_agent, save_agent, try_agent

HEADER_NAME = RegexValidator(
    r"\A[\w-]+\Z", _("A header name can contain only letters, digits and hyphens."), flags=re.ASCII
)
HEADER_VALUE = RegexValidator(r"\A[ -~]+\Z", _("A header value must be one line of ASCII text."))


class AgentForm(VersionedForm, forms.ModelForm):
    class Meta:
        model = Agent
        fields = ["name", "url", "header_name", "header_value", "model"]
        widgets = {"header_value": forms.PasswordInput({"autocomplete": "new-password"})}
        help_texts = {
            "url": _(
                "EvalHub sends a POST request to this address for each case. The X-EvalHub-Run header lets your "
                "agent recognise test requests."
            ),
            "header_name": _("Optional, such as Authorization. Put secrets here, not in the address."),
            "header_value": _(
                "For example, “Bearer …”. The value is never shown again. Leave this empty to keep the saved value."
            ),
            "model": _(
                "A model that is called directly, through the same endpoint as the judges. When you change the "
                "model, EvalHub starts a run and compares the new model with the old one."
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["header_name"].validators.append(HEADER_NAME)
        self.fields["header_value"].validators.append(HEADER_VALUE)

    def other_state(self) -> Any:
        schedules = self.instance.pk and list(self.instance.schedules.order_by("pk").values_list("pk"))
        return self.initial["header_value"], schedules  # they are removed with it

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if not name.isprintable():  # it goes into the names of runs
            raise forms.ValidationError(_("A name can contain only printable characters."))
        if self.instance.project.agents.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(_("There is already an agent with this name."))
        return name

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url:
            validate_address(url)
        if "@" in urlsplit(url).netloc:
            raise forms.ValidationError(_("Put the password in the secret header, not in the address."))
        return url

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if not data["url"]:
            data["header_name"] = data["header_value"] = ""
        elif data["header_value"] and not data["header_name"]:
            self.add_error("header_name", _("Enter the name of the header for this value."))
        elif data["header_name"] and not data["header_value"]:
            # A stored secret never follows the agent to another host.
            if self.instance.header_value and Agent(url=data["url"]).origin == self.instance.origin:
                data["header_value"] = self.instance.header_value
            else:
                self.add_error("header_value", _("Enter the header’s value for this address."))


@project_view(Role.ADMIN)
@locked
def edit(request: ProjectRequest, pk: int | None = None) -> HttpResponse:
    project = request.project
    agent = Agent(project=project) if pk is None else get_object_or_404(project.agents, pk=pk)
    form = AgentForm(posted(request), instance=agent)
    if not form.is_valid():
        return render(request, "schedules/agent.html", {"form": form, "agent": agent})
    if save_agent(agent):
        messages.success(request, _("Saved. A run with the changed agent has started."))
    return redirect("schedules", project.slug)


@require_POST
@project_view(Role.ADMIN)
def test(request: ProjectRequest, pk: int) -> HttpResponse:
    with user_errors_on(request):
        answer = try_agent(get_object_or_404(request.project.agents, pk=pk))
        messages.success(request, _("The agent answered: “%(answer)s”") % {"answer": Truncator(answer).chars(300)})
    return redirect("schedules", request.project.slug)


@require_POST
@project_view(Role.ADMIN)
@locked
def delete(request: ProjectRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(request.project.agents, pk=pk)
    with user_errors_on(request):
        AgentForm(request.POST, instance=agent).check_unchanged()
        remove_agent(agent)
        messages.success(request, _("The agent and its schedules were removed. Their runs are kept."))
    return redirect("schedules", request.project.slug)
