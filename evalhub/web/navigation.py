from dataclasses import dataclass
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
    ("settings", _("Settings"), Role.LEAD),
]


@dataclass(frozen=True)
class Link:
    url: str
    label: str
    current: bool


def context(request: HttpRequest) -> dict[str, Any]:
    project, role = getattr(request, "project", None), getattr(request, "role", 0)
    urls = {reverse(name, args=[project.slug]): label for name, label, least in SECTIONS if project and role >= least}
    # A page belongs to the section with the longest address that it lies under.
    current = max((url for url in urls if request.get_full_path().startswith(url)), key=len, default=None)
    return {
        "project": project,
        "is_lead": role >= Role.LEAD,
        "is_admin": role >= Role.ADMIN,
        "sections": [Link(url, str(label), url == current) for url, label in urls.items()],
        "demo": settings.DEMO,
    }
