"""In a browser: a second tab, a double click or an expired sign-in loses nothing and doubles nothing."""

import json

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from evalhub.cases.cases import import_cases
from evalhub.core.records.case_rows import parse_case
from tests.factories import PASSWORD, answers, scored_run, url


def two_tabs(page_for, user, path):
    return page_for(user, path), page_for(user, path)


def save(page, **typed):
    for name, text in typed.items():
        page.locator(f"[name={name}]").fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()


def stored_case(project):
    import_cases(project, [parse_case({"case_id": "c1", "input": "Question 1?"}, project.config.zone)], "default")
    return project.cases.get()


def test_two_tabs_show_a_conflict_and_saving_again_keeps_both_changes(page_for, project, lead, live_server):
    first, second = two_tabs(page_for, lead, url("settings", project))
    save(first, evaluation__min_score="0.9", evaluation__concurrency="7")
    save(second, evaluation__min_score="0.6")
    expect(second.get_by_text("The saved value is now: 0.9")).to_be_visible()
    save(second)
    project.refresh_from_db()
    assert (project.config.evaluation.min_score, project.config.evaluation.concurrency) == (0.6, 7)

    case = stored_case(project)
    for tab in (first, second):
        tab.goto(live_server.url + url("edit_case", project, case.pk))
    save(first, forbidden_tools="wipe")
    save(second, input="退款到了吗？")
    expect(second.get_by_text("Changed: Forbidden tools.")).to_be_visible()
    save(second)
    record = project.cases.get().record
    assert (record.input, record.forbidden_tools) == ("退款到了吗？", ["wipe"])


def test_a_double_click_or_a_reload_acts_once(page_for, project, admin, live_server):
    page = page_for(admin, url("new_run", project))
    file = {"name": "a.json", "mimeType": "application/json", "buffer": json.dumps(answers(5)).encode()}
    page.locator("[name=traces]").set_input_files(file)
    with page.expect_navigation():
        page.get_by_role("button", name="Start run").dblclick()

    page.goto(live_server.url + url("new_rule", project, "limits"))
    page.locator("[name=max_tokens]").fill("9")
    rules = len(project.config.rules)
    with page.expect_navigation():
        page.get_by_role("button", name="Save").dblclick()

    page.goto(live_server.url + url("members", project))
    with page.expect_navigation():
        page.get_by_role("button", name="Make an invitation link").click()
    page.reload()
    expect(page.get_by_text("was already submitted")).to_be_visible()
    project.refresh_from_db()
    assert (project.runs.count(), len(project.config.rules), project.invitations.count()) == (1, rules + 1, 1)


def test_typed_text_outlives_an_expired_sign_in_and_an_expired_form(page_for, project, lead):
    page = page_for(lead, url("edit_case", project, stored_case(project).pk))
    page.locator("[name=input]").wait_for()
    Session.objects.all().delete()
    save(page, input="Typed?")
    page.get_by_label("Username").fill(lead.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("[name=input]")).to_have_value("Typed?")

    page.context.clear_cookies(name="csrftoken")
    save(page, category="late")
    with page.expect_navigation():
        page.get_by_role("link", name="Open the page again").click()
    save(page)
    record = project.cases.get().record
    assert (record.input, record.category) == ("Typed?", "late")


def test_the_history_has_each_change_its_author_and_the_version_that_was_scored(page_for, project, lead):
    case = stored_case(project)
    scored_run(project, answers(5), name="before")
    page = page_for(lead, case.get_absolute_url())
    for risk in ("high", ""):
        page.get_by_role("link", name="Edit", exact=True).click()
        page.get_by_label("Risk").select_option(risk)
        save(page)
        scored_run(project, answers(5), name=f"after {risk}")
    page.get_by_role("button", name="Retire").click()
    expect(page.get_by_role("button", name="Reactivate")).to_be_visible()
    expect(page.locator("main tbody tr")).to_contain_text(
        [
            "retired lead",
            "after Version 1",
            "Changed back to version 1 lead",
            "after high Version 2",
            "– → High",
            "before Version 1",
        ]
    )
