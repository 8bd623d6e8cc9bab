"""Who may see what. Every page of a project goes through ``project_view``."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_htmx.middleware import HtmxDetails

from evalhub.models import Project, Role, Run, User

View = Callable[..., HttpResponseBase]

# No HTTP header can set this WSGI key. Only a command that opens the store itself sets it.
LOCAL_PROJECT = "evalhub.local_project"


class ProjectRequest(HttpRequest):
    user: User
    project: Project
    role: Role
    htmx: HtmxDetails


class ApiRequest(HttpRequest):
    auth: Project


def is_local(request: HttpRequest) -> bool:
    return LOCAL_PROJECT in request.META


def run_or_404(project: Project, pk: int) -> Run:
    return get_object_or_404(project.runs.loaded(), pk=pk)


def projects_of(user: User) -> QuerySet[Project]:
    return Project.objects.all() if user.is_superuser else Project.objects.filter(memberships__user=user)


def role_in(project: Project, user: User) -> Role | None:
    if user.is_superuser:
        return Role.ADMIN
    role = project.memberships.filter(user=user).values_list("role", flat=True).first()
    return Role(role) if role else None


def project_view(least: Role) -> Callable[[View], View]:
    """Puts the URL's project, and the user's role in it, on the request, and shows times in its zone."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: ProjectRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            project = get_object_or_404(Project, slug=slug)
            role = role_in(project, request.user)
            if role is None:
                raise Http404  # an outsider does not learn that the project exists
            request.project, request.role = project, role
            if role < least:
                raise PermissionDenied
            with timezone.override(project.config.zone):
                return view(request, **kwargs)

        return guarded

    return decorate
