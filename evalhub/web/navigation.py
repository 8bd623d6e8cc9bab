"""The two rows of tabs: the sections of a project, and the pages of the current section."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from evalhub.models import Role


@dataclass(frozen=True)
class Page:
    view: str
    label: Any
    least: Role = Role.LEAD
    by_suite: bool = False  # it edits a suite's own settings, so the chosen suite stays chosen


@dataclass(frozen=True)
class Link:
    url: str
    label: str
    current: bool


@dataclass(frozen=True)
class Tabs:
    sections: list[Link]
    pages: list[Link]
    title: str


RATING = [Page("reviews:rate", _("Rate"), Role.REVIEWER), Page("reviews:mine", _("My ratings"), Role.REVIEWER)]
REVIEWER_SECTIONS = [(page.label, [page]) for page in RATING]
LEAD_SECTIONS = [
    (
        _("Overview"),
        [
            Page("overview", _("This week")),
            Page("failure_types", _("Failure types")),
            Page("notes", _("Reviewers’ notes")),
        ],
    ),
    (_("Runs"), [Page("runs", _("Runs")), Page("schedules", _("Schedules"))]),
    (_("Cases"), [Page("cases", _("Cases"))]),
    (_("Review"), [Page("reviews:batches", _("Batches")), Page("reviews:agreement", _("Agreement")), *RATING]),
    (
        _("Feedback"),
        [
            Page("feedback:triage", _("Topics")),
            Page("feedback:drafts", _("All drafts")),
            Page("feedback:imports", _("Imports")),
            Page("feedback:trends", _("Trends")),
            Page("feedback:health", _("Suite health")),
            Page("feedback:retirement", _("Retirement")),
        ],
    ),
    (_("Traces"), [Page("traces", _("Traces"))]),
    (_("Alerts"), [Page("alerts", _("Alerts")), Page("destinations", _("Destinations"))]),
    (
        _("Settings"),
        [
            Page("settings", _("Judges"), by_suite=True),
            Page("rubric_settings", _("Rubric"), by_suite=True),
            Page("rule_settings", _("Rules"), by_suite=True),
            Page("gate_settings", _("Gate"), by_suite=True),
            Page("review_settings", _("Review and feedback")),
            Page("cost_settings", _("Cost")),
            Page("project_settings", _("Project")),
            Page("changes", _("Changes")),
            Page("members", _("Members"), Role.ADMIN),
            Page("keys", _("API keys"), Role.ADMIN),
            Page("data_settings", _("Data"), Role.ADMIN),
        ],
    ),
]


def context(request: HttpRequest) -> dict[str, Any]:
    role = getattr(request, "role", 0)
    return {
        "project": getattr(request, "project", None),
        "is_lead": role >= Role.LEAD,
        "is_admin": role >= Role.ADMIN,
        "navigation": SimpleLazyObject(lambda: _tabs(request, role)) if role else None,
        "sso": bool(settings.OIDC_ISSUER),
        "demo": settings.DEMO,
    }


def _tabs(request: Any, role: int) -> Tabs:
    sections = [
        (label, {reverse(page.view, args=[request.project.slug]): page for page in pages if role >= page.least})
        for label, pages in (LEAD_SECTIONS if role >= Role.LEAD else REVIEWER_SECTIONS)
    ]
    # A page belongs to the longest address that it lies under.
    above = (url for label, urls in sections for url in urls if request.get_full_path().startswith(url))
    here = max(above, key=len, default="")
    siblings = next((urls for label, urls in sections if here in urls), {})
    suite = request.GET.get("suite") if here and siblings[here].by_suite else None
    query = f"?{urlencode({'suite': suite})}" if suite else ""
    pages = [
        Link(url + (query if page.by_suite else ""), str(page.label), url == here) for url, page in siblings.items()
    ]
    return Tabs(
        sections=[Link(next(iter(urls)), str(label), here in urls) for label, urls in sections],
        pages=pages if len(pages) > 1 else [],
        title=str(siblings[here].label) if here else "",
    )
