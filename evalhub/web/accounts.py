"""Signing in, joining by invitation, and choosing a project."""

from typing import cast

from django import forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from evalhub.common.access import projects_of
from evalhub.common.form_fields import TimeZoneField
from evalhub.common.pages import posted, user_errors_on
from evalhub.models import User
from evalhub.projects import members
from evalhub.projects.projects import create_project
from reviews.importing import unclaimed_account


class JoinForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": _("Your team sees this name beside your ratings. No spaces.")}

    def clean_username(self) -> str:
        """Someone who has rated by sheet takes over that account, under the name that the sheet had."""
        return self.instance.username if self.instance.pk else super().clean_username()

    def _get_validation_exclusions(self) -> set[str]:
        excluded: set[str] = super()._get_validation_exclusions()  # type: ignore[misc]
        return excluded | {"username"} if self.instance.pk else excluded  # that name may hold a space


class ProjectForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("One project per agent works best."))
    time_zone = TimeZoneField(initial="UTC")


def sign_in(request: HttpRequest, user: User) -> None:
    """For someone who has proved who they are without a password."""
    login(request, user, "django.contrib.auth.backends.ModelBackend")


def home(request: HttpRequest) -> HttpResponse:
    mine = list(projects_of(cast(User, request.user))[:2])
    return redirect(mine[0] if len(mine) == 1 else "projects")


def projects(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = ProjectForm(posted(request))
    if request.method == "POST" and not user.is_superuser:
        raise PermissionDenied
    if form.is_valid():
        with user_errors_on(form):
            return redirect(create_project(**form.cleaned_data))
    return render(request, "accounts/projects.html", {"projects": projects_of(user), "form": form})


@login_not_required
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = members.find_invitation(token)
    if invitation is None:
        return render(request, "accounts/expired.html", status=404)
    form = JoinForm(posted(request), instance=unclaimed_account(invitation.project, request.POST.get("username", "")))
    if request.method == "POST" and (request.user.is_authenticated or form.is_valid()):
        user = request.user if request.user.is_authenticated else form.save(commit=False)
        with user_errors_on(request):
            members.accept_invitation(invitation, user)
            sign_in(request, user)
        return redirect(invitation.project or "home")
    return render(request, "accounts/join.html", {"invitation": invitation, "token": token, "form": form})
