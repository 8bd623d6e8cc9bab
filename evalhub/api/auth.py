from typing import Any

from django.utils.translation import gettext as _
from ninja.errors import HttpError
from ninja.security import HttpBearer

from evalhub.common.access import LOCAL_PROJECT
from evalhub.core.limits import MAX_REQUESTS_A_MINUTE
from evalhub.core.messages import message
from evalhub.models import Project
from evalhub.projects.keys import find_key, is_over_its_rate


class ProjectKey(HttpBearer):
    admits_ingest_only = False
    needs_admin = False

    def __call__(self, request: Any) -> Project | None:
        if LOCAL_PROJECT in request.META:
            return Project.objects.get(pk=request.META[LOCAL_PROJECT])
        return super().__call__(request)

    def authenticate(self, request: Any, token: str) -> Project | None:
        key = request.api_key = find_key(token)
        if key is None:
            return None
        if is_over_its_rate(key):
            raise HttpError(429, str(message("key.too_fast", limit=MAX_REQUESTS_A_MINUTE)))
        if key.ingest_only and not self.admits_ingest_only:
            raise HttpError(403, _("This key may only send traces."))
        if self.needs_admin and not key.admin:
            raise HttpError(
                403, _("Only an admin key can erase data. Create one with: evalhub key create NAME --admin")
            )
        return key.project


class AdminKey(ProjectKey):
    """Required for erasure, which a key that is used in CI does not need."""

    needs_admin = True


class IngestKey(ProjectKey):
    """For endpoints that only receive traces. A key that is used in production needs nothing more."""

    admits_ingest_only = True
