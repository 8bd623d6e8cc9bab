from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from evalhub.models import Role

SECTIONS = [
    ("overview", _("Overview"), Role.LEAD),
    ("runs", _("Runs"), Role.LEAD),
    ("cases", _("Cases"), Role.LEAD),
    ("reviews:rate", _("Rate"), Role.REVIEWER),
    ("reviews:mine", _("My ratings"), Role.REVIEWER),
    ("reviews:batches", _("Review"), Role.LEAD),
    ("reviews:agreement", _("Agreement"), Role.LEAD),
    ("feedback:triage", _("Feedback"), Role.LEAD),
    ("traces", _("Traces"), Role.LEAD),
    ("alerts", _("Alerts"), Role.LEAD),
    ("settings", _("Settings"), Role.LEAD),
]
SETTINGS = [
    ("settings", _("Judges"), Role.LEAD),
    ("rubric_settings", _("Rubric"), Role.LEAD),
    ("rule_settings", _("Rules"), Role.LEAD),
    ("gate_settings", _("Gate"), Role.LEAD),
    ("review_settings", _("Review and feedback"), Role.LEAD),
    ("cost_settings", _("Cost"), Role.LEAD),
    ("project_settings", _("Project"), Role.LEAD),
    ("changes", _("Changes"), Role.LEAD),
    ("members", _("Members"), Role.ADMIN),
    ("keys", _("API keys"), Role.ADMIN),
    ("data_settings", _("Data"), Role.ADMIN),
]


@dataclass(frozen=True)
class Link:
    url: str
    label: str
    current: bool


def context(request: HttpRequest) -> dict[str, Any]:
    role = getattr(request, "role", 0)
    return {
        "project": getattr(request, "project", None),
        "is_lead": role >= Role.LEAD,
        "is_admin": role >= Role.ADMIN,
        "sections": partial(_links, request, role, SECTIONS),
        "settings_tabs": partial(_links, request, role, SETTINGS),
        "sso": bool(settings.OIDC_ISSUER),
        "demo": settings.DEMO,
    }


def _links(request: Any, role: int, pages: Sequence[tuple[str, Any, Role]]) -> list[Link]:
    urls = {reverse(name, args=[request.project.slug]): label for name, label, least in pages if role >= least}
    # A page belongs to the longest address that it lies under.
    current = max((url for url in urls if request.get_full_path().startswith(url)), key=len, default=None)
    return [Link(url, str(label), url == current) for url, label in urls.items()]
