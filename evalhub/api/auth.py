from django.http import HttpRequest
from ninja.security import HttpBearer

from evalhub.models import Project
from evalhub.services.access import LOCAL_PROJECT
from evalhub.services.keys import project_of_key


class ProjectKey(HttpBearer):
    def __call__(self, request: HttpRequest) -> Project | None:
        if LOCAL_PROJECT in request.META:
            return Project.objects.get(pk=request.META[LOCAL_PROJECT])
        return super().__call__(request)

    def authenticate(self, request: HttpRequest, token: str) -> Project | None:
        return project_of_key(token)
