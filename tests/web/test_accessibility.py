"""One page of each kind, found by following links: axe-core in light and dark, and a phone's width."""

from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve, reverse

from evalhub.models import Role, User
from evalhub.services import members
from tests.factories import PASSWORD
from tests.upkeep.stores import filled_project

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
NOT_OURS = {"api:openapi-view", "export", "feedback:rejected"}  # Swagger's page, and downloads
SERIOUS = """async (options) => (await axe.run({ resultTypes: ["violations"], ...options })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)}`)"""


def faults_of(page, axe):
    page.evaluate(axe.axe_script)
    page.evaluate("document.querySelectorAll('details:not(.menu)').forEach((details) => (details.open = true))")
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    faults = page.evaluate(SERIOUS, {})
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    faults += page.evaluate(SERIOUS, {"runOnly": ["color-contrast", "scrollable-region-focusable"]})
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        faults.append("scrolls sideways")
    return faults


def crawl(page, site, paths):
    """Opens the paths and whatever they lead to, and yields the name of each view as its page is on show."""
    seen = set(NOT_OURS)
    for path in paths:
        view = resolve(path).view_name
        if view not in seen:
            seen.add(view)
            assert page.goto(site + path).ok, path
            links = page.evaluate("[...document.querySelectorAll('a[href]')].map((a) => a.getAttribute('href'))")
            paths += [urlsplit(link).path for link in links if link.startswith("/")]
            yield view


def test_every_kind_of_page_is_accessible_and_fits_a_phone(page_for, new_page, live_server, judge):
    project, axe, site = filled_project(judge), Axe(), live_server.url
    owner, visitor = page_for(User.objects.create_superuser("owner", password=PASSWORD)), new_page()
    faults = {view: faults_of(owner, axe) for view in crawl(owner, site, [project.get_absolute_url()])}

    owner.goto(site + reverse("reviews:rate", args=[project.slug]))
    owner.keyboard.press("Enter")
    owner.locator("#rating").wait_for()
    faults["the workbench"] = faults_of(owner, axe)

    for path in [reverse("sign_in"), reverse("join", args=[members.invite(project, Role.LEAD)]), "/nowhere/"]:
        visitor.goto(site + path)
        faults[path] = faults_of(visitor, axe)

    assert {"result", "compare", "case", "reviews:item", "reviews:round", "feedback:draft", "traces"} <= set(faults)
    found = [f"{view}: {fault}" for view in faults for fault in faults[view]]
    assert not found, "\n".join(found)
