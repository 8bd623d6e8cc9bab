"""Members, invitations and API keys. A new link or key is shown once, in the reply that made it."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import page_of, posted, user_errors_on
from evalhub.common.submissions import acted
from evalhub.models import Role
from evalhub.projects import members
from evalhub.projects.keys import create_key, revoke_key


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(label=_("Role"), choices=Role.choices, coerce=lambda value: Role(int(value)))


class KeyForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    ingest_only = forms.BooleanField(
        label=_("Only sends traces"),
        required=False,
        help_text=_("For an agent in production. This key cannot read any data."),
    )
    admin = forms.BooleanField(
        label=_("May erase people’s data"), required=False, help_text=_("A key for CI does not need this.")
    )


@never_cache
@project_view(Role.ADMIN)
def member_list(request: ProjectRequest) -> HttpResponse:
    project, form = request.project, RoleForm(posted(request))
    if form.is_valid():
        token = members.invite(project, form.cleaned_data["role"], request.user)
        return acted(
            _members_page(request, link=request.build_absolute_uri(reverse("join", args=[token]))), request.path
        )
    return _members_page(request)


def _members_page(request: ProjectRequest, **shown_once: str) -> HttpResponse:
    project = request.project
    context = {
        "form": RoleForm(),
        "roles": Role.choices,
        "memberships": project.memberships.select_related("user", "invited_by").order_by("-role", "user__username"),
        "invitations": project.invitations.filter(expires_at__gt=timezone.now())
        .select_related("created_by")
        .order_by("pk"),
    }
    return render(request, "settings/members.html", context | shown_once)


@never_cache
@require_POST
@project_view(Role.ADMIN)
@locked
def change_member(request: ProjectRequest, pk: int) -> HttpResponse:
    # Nobody changes their own role, so a project always keeps an admin.
    membership = get_object_or_404(request.project.memberships.exclude(user=request.user), pk=pk)
    form = RoleForm(request.POST)
    if "remove" in request.POST:
        if "confirmed" not in request.POST:
            keys = request.project.keys.filter(created_by=membership.user).order_by("pk")
            return render(request, "settings/remove_member.html", {"membership": membership, "keys": keys})
        members.remove_member(membership, revoke_keys="revoke_keys" in request.POST)
    elif "reset" in request.POST:
        with user_errors_on(request):
            link = request.build_absolute_uri(members.reset_by_admin(membership, request.user))
            page = _members_page(request, link=link, resetting=membership.user.username)
            return acted(page, reverse("members", args=[request.project.slug]))
    elif form.is_valid():
        with user_errors_on(request):
            check_version(request, membership.role)
            members.change_role(membership, form.cleaned_data["role"])
    return redirect("members", request.project.slug)


@require_POST
@project_view(Role.ADMIN)
def withdraw(request: ProjectRequest, pk: int) -> HttpResponse:
    request.project.invitations.filter(pk=pk).delete()
    return redirect("members", request.project.slug)


@never_cache
@project_view(Role.ADMIN)
def key_list(request: ProjectRequest) -> HttpResponse:
    form, token = KeyForm(posted(request)), None
    if form.is_valid():
        with user_errors_on(form):
            token, form = create_key(request.project, **form.cleaned_data, created_by=request.user), KeyForm()
    keys = request.project.keys.select_related("created_by").order_by("pk")
    page = render(request, "settings/keys.html", {"form": form, "token": token, "keys": keys})
    return acted(page, request.path) if token else page


@require_POST
@project_view(Role.ADMIN)
def revoke(request: ProjectRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(request.project.keys, pk=pk)
    if "confirmed" not in request.POST:
        return render(request, "settings/revoke_key.html", {"key": key})
    revoke_key(key)
    return redirect("keys", request.project.slug)


@project_view(Role.LEAD)
def change_log(request: ProjectRequest) -> HttpResponse:
    return render(request, "settings/changes.html", {"page": page_of(request, request.project.changes.order_by("-pk"))})
