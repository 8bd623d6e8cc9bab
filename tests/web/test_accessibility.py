"""What all pages do by keyboard, and one of each kind under axe-core: in light and dark, and at a phone's width."""

from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve, reverse
from playwright.sync_api import expect

from evalhub.core.messages import message
from evalhub.models import Role, User
from evalhub.projects import members
from evalhub.runs.states import pause
from tests.factories import JUDGED, PASSWORD, answers, member, scored_run, started_run
from tests.maintenance.stores import filled_project

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
NOT_OURS = {"api:openapi-view", "export", "report_page", "feedback:rejected"}  # Swagger's page, and downloads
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


def test_every_kind_of_page_is_accessible_and_fits_a_phone(page_for, new_page, live_server, judge, monkeypatch):
    project, axe, site = filled_project(judge), Axe(), live_server.url
    owner, visitor = page_for(User.objects.create_superuser("owner", password=PASSWORD)), new_page()
    faults = {view: faults_of(owner, axe) for view in crawl(owner, site, [project.get_absolute_url()])}

    reviewer = page_for(member(project, "reviewer", Role.REVIEWER), reverse("reviews:rate", args=[project.slug]))
    reviewer.wait_for_load_state()
    reviewer.keyboard.press("Enter")
    reviewer.locator("#rating").wait_for()
    faults["the workbench"] = faults_of(reviewer, axe)

    owner.goto(site + project.feedback_imports.get(status="preview").get_absolute_url())
    faults["a preview"] = faults_of(owner, axe)

    monkeypatch.setattr("evalhub.common.queue._send", lambda name, ids: None)  # no worker takes the run
    run = started_run(project, answers(5, 4))
    owner.goto(site + run.get_absolute_url())
    expect(owner.get_by_role("progressbar")).to_be_visible()
    faults["a running run"] = faults_of(owner, axe)
    owner.goto("about:blank")  # or the pause would reload the page
    pause(run, message("run.interrupted"))
    owner.goto(site + run.get_absolute_url())
    faults["a paused run"] = faults_of(owner, axe)

    for path in [reverse("sign_in"), reverse("join", args=[members.invite(project, Role.LEAD)]), "/nowhere/"]:
        visitor.goto(site + path)
        faults[path] = faults_of(visitor, axe)

    assert {"result", "compare", "case", "reviews:item", "reviews:round", "feedback:draft", "traces"} <= set(faults)
    found = [f"{view}: {fault}" for view in faults for fault in faults[view]]
    assert not found, "\n".join(found)


def test_a_menu_closes_on_escape_a_click_outside_or_tabbing_past_it(page_for, lead):
    page = page_for(lead, "/p/refunds/cases/")
    button, choice = page.get_by_text("Export", exact=True), page.get_by_role("link", name="JSONL")

    for leave in [page.locator("h1").click, lambda: choice.press("Tab"), lambda: choice.press("Escape")]:
        button.press("Enter")
        expect(choice).to_be_visible()
        leave()
        expect(choice).to_be_hidden()
    expect(button).to_be_focused()


def test_a_term_explains_itself_without_a_mouse(page_for, project, lead, judge):
    page = page_for(lead, scored_run(project, answers(5), config=JUDGED).get_absolute_url())

    page.get_by_text("Other conditions and notes").press("Tab")

    assert "Wilson" in page.evaluate("getComputedStyle(document.activeElement, '::after').content")


def test_a_refused_form_puts_the_focus_on_its_first_fault(page_for, lead):
    page = page_for(lead, "/p/refunds/cases/new/")
    page.get_by_label("Case id").fill("c1")
    page.get_by_label("Input").fill(" ")

    page.get_by_role("button", name="Save").click()

    expect(page.get_by_label("Input")).to_be_focused()


def test_the_api_docs_start_inside_the_sites_frame(page_for, lead):
    page = page_for(lead, reverse("api:openapi-view"))

    page.get_by_role("button", name="Authorize").wait_for()
    expect(page.get_by_role("banner").get_by_role("link", name="EvalHub")).to_be_visible()
