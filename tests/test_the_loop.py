"""A real server and worker, in Chromium: cases, judges, reviewers, kappa, feedback, a new case, the trend."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.factories import PASSWORD, answers

LEVELS = [1, 2, 3, 4, 5, 5] * 2
FEEDBACK = "id,query,retry_count,rating\n1,发票可以重开吗,3,\n2,Thanks!,0,5\n"


@pytest.fixture(autouse=True)
def _patience():
    expect.set_options(timeout=30_000)


def join(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    return page


def go(page, section, *links):
    page.get_by_label("Sections").get_by_role("link", name=section, exact=True).click()
    for link in links:
        page.get_by_role("link", name=link, exact=True).first.click()


def press(page, button):
    page.get_by_role("button", name=button, exact=True).first.click()


def choose(page, label, name, text):
    page.get_by_label(label, exact=True).set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    )


def invite(owner, role):
    go(owner, "Settings", "Members")
    owner.get_by_label("Role", exact=True).select_option(label=role)
    press(owner, "Make an invitation link")
    return owner.locator("#link").input_value()


def start_run(lead, name, traces):
    go(lead, "Runs", "New run")
    choose(lead, "Answers or conversations", "answers.json", json.dumps(traces))
    lead.get_by_label("Name").fill(name)
    press(lead, "Start run")


def rate_everything(reviewer):
    for _ in LEVELS:
        form = reviewer.locator("#rating")
        action, shown = form.get_attribute("action"), reviewer.get_by_role("main").inner_text()
        assert not re.search("Scripted|Failed|Passed|arbiter", shown)
        reviewer.keyboard.type(re.search(r"at level (\d)", shown)[1] * 5)
        reviewer.keyboard.press("Enter")
        expect(reviewer.locator(f'#rating[action="{action}"]')).to_have_count(0)
    expect(reviewer.get_by_text("All done")).to_be_visible()


def test_a_team_walks_the_whole_loop(evalhub, judge, new_page):
    with evalhub.started("serve", "--port", 0) as server:
        owner = join(new_page(), next(line for line in server.stdout if "/join/" in line).split()[-1], "owner")
        owner.get_by_label("Name").fill("Refunds")
        press(owner, "Create project")
        lead = join(new_page(), invite(owner, "Lead"), "lead")
        links = [invite(owner, "Reviewer") for _ in range(2)]

        go(lead, "Settings")
        lead.get_by_label("Primary judge").fill("judge")
        lead.get_by_label("Arbiter", exact=True).fill("arbiter")
        press(lead, "Save")
        go(lead, "Cases", "Import")
        choose(lead, "File", "cases.csv", "id,input\n" + "".join(f"c{n},Question {n}?\n" for n in range(1, 13)))
        press(lead, "Import")
        start_run(lead, "first", answers(*LEVELS))
        expect(lead.get_by_text("6 of 12 scored results passed.")).to_be_visible()
        expect(lead.get_by_text("6 arbitrated")).to_be_visible()

        lead.get_by_role("link", name="Sample for review").click()
        lead.locator("button.primary").first.click()
        for name, link in zip(["reviewer-1", "reviewer-2"], links, strict=True):
            rate_everything(join(new_page(), link, name))
        go(lead, "Review", "Agreement")
        expect(lead.get_by_role("row", name="accuracy").first).to_contain_text(re.compile(r"Agree enough\s+12\s+1\.00"))

        go(lead, "Feedback", "Import a file")
        choose(lead, "File", "day.csv", FEEDBACK)
        press(lead, "Preview")
        press(lead, "Import")
        lead.get_by_role("link", name="Go to the topics").click()
        new_case = re.search(r"fb-\w+", lead.locator(".draft").inner_text())[0]
        lead.locator(".draft").press("a")
        expect(lead.get_by_text("No drafts are waiting")).to_be_visible()

        start_run(lead, "second", [*answers(*LEVELS), {"case_id": new_case, "final_answer": "可以。"}])
        expect(lead.get_by_text("7 of 13 scored results passed.")).to_be_visible()
        go(lead, "Cases", new_case)
        expect(lead.get_by_role("main")).to_contain_text(re.compile("1 of 1 passed.*1 of 1 flagged", re.S))
        go(lead, "Overview")
        lead.get_by_role("link", name="Suite default").click()
        expect(lead.locator(".chart").first.locator("a.slot")).to_have_count(2)


def test_the_demo_tells_its_story_and_touches_no_real_store(evalhub, new_page):
    evalhub.env = {"DATABASE_URL": f"sqlite:///{evalhub.folder}/real.sqlite3"}
    with evalhub.started("demo", "--port", 0) as demo:
        links = dict(next(line for line in demo.stdout if "/demo/" in line).split() for _ in range(2))
        lead, reviewer = new_page(), new_page()
        lead.goto(links["lead"])
        expect(lead.get_by_role("heading", level=1)).to_contain_text(re.compile("Pass rate fell.*model changed"))
        expect(lead.get_by_role("banner")).to_contain_text("all data here is scripted")

        go(lead, "Feedback")
        lead.locator(".draft").first.press("a")
        expect(lead.get_by_text("Accepted 1 case")).to_be_visible()
        go(lead, "Runs", "Schedules")
        press(lead, "Run now")
        lead.locator("main a[href*='/runs/']", has_text=re.compile(r"\d{4}")).first.click()
        expect(lead.get_by_text("of 55 scored results passed.")).to_be_visible()

        reviewer.goto(links["reviewer-1"])
        expect(reviewer.locator("#rating")).to_be_visible()
        demo.terminate()
        assert demo.wait(30) == 0
    assert list(evalhub.folder.iterdir()) == []
