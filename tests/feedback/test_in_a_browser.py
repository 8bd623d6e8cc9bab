from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from feedback import triage
from feedback.exports import feedback_rows
from feedback.sources import open_source
from tests.factories import PASSWORD, scored_run

EXPORT = """\
Ticket Ref,Created At,Customer Message,Bot Reply,Regenerations,Time On Page,Solved,CSAT,Effort
1,2026-05-24 09:00,退款还没到账，电话13812345678,请耐心等待,0,41000,yes,1,9
2,2026-05-24 09:10,Where is my parcel?,No idea.,0,1500,yes,9,9
3,2026-05-24 09:20,Is there a student price?,Yes.,0,30000,yes,10,9
"""


def upload(page, text):
    page.get_by_role("link", name="Import a file").click()
    page.get_by_label("File").set_input_files({"name": "day.csv", "mimeType": "text/csv", "buffer": text.encode()})
    page.get_by_role("button", name="Preview").click()


def test_from_unfamiliar_columns_to_a_case_that_the_next_run_scores(page_for, project, lead):
    page = page_for(lead, f"/p/{project.slug}/feedback/")
    upload(page, EXPORT)
    expect(page.get_by_text("2 of 3 feedback records would be flagged as negative.")).to_be_visible()
    expect(page.get_by_label("Unit of the time spent")).to_have_value("ms")
    expect(page.get_by_label("Best rating")).to_have_value("10")
    assert "13812345678" not in page.content()
    page.get_by_label("User rating", exact=True).select_option("Effort")
    expect(page.get_by_text("1 of 3 feedback records would be flagged as negative.")).to_be_visible()
    page.get_by_label("User rating", exact=True).select_option("CSAT")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Go to the topics").click()
    assert open_source(project, "day").mapping["columns"]["query"] == "Customer Message"

    page.locator(".draft", has_text="parcel").press("r")
    expect(page.get_by_text("Rejected 1 draft.")).to_be_visible()
    expect(page.locator(".draft")).to_be_focused()
    page.keyboard.press("e")
    page.get_by_label("What a good answer").fill("说明到账时间")
    page.get_by_role("button", name="Save and accept").click()
    expect(page.get_by_text("No drafts are waiting")).to_be_visible()

    case = project.cases.get(status="active")
    rules = {"rules": [{"type": "trajectory", "expected": ["queryRefundStatus"]}]}
    run = scored_run(project, [{"case_id": case.case_id, "final_answer": "不知道", "tool_calls": []}], config=rules)
    result = run.results.get()
    assert (result.verdict, result.known_failure) == ("fail", True)
    assert result.case_record.expected_answer_points == ["说明到账时间"]


def test_raw_events_are_proposed_and_drafts_merge_by_key(page_for, project, lead):
    page = page_for(lead, f"/p/{project.slug}/feedback/")
    rows = [
        f"{n},question_asked,2026-05-24 09:00:00,{q}\n{n},chat_closed,2026-05-24 09:00:02," for n, q in enumerate("AB")
    ]
    upload(page, "\n".join(["Session ID,Action,Time,Prompt", *rows]))
    expect(page.get_by_label("chat_closed")).to_have_value("left")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Go to the topics").click()
    expect(page.locator(".draft").first).to_be_focused()
    for key in "xjm":
        page.keyboard.press(key)
    expect(page.get_by_text("Flagged 2 times")).to_be_visible()
    assert [row["dwell_time"] for row in feedback_rows(project)] == [2, 2]


def draft_page(page_for, project, lead, load):
    load([{"query": "Where is my parcel?", "rating": 2}])
    page = page_for(lead, f"/p/{project.slug}/feedback/")
    page.locator(".draft").press("e")
    expect(page.get_by_label("What a good answer")).to_be_focused()
    page.keyboard.type("Gives the date")
    return page


def test_typed_points_outlive_an_expired_sign_in_and_the_whole_editor(page_for, project, lead, load):
    page = draft_page(page_for, project, lead, load)
    Session.objects.all().delete()
    page.get_by_role("button", name="Save and accept").click()
    page.locator("[name=username]").fill(lead.username)
    page.locator("[name=password]").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_label("What a good answer")).to_have_value("Gives the date")
    page.get_by_text("Edit the whole case").click()
    expect(page.locator("[name=expected_answer_points]")).to_have_value("Gives the date")


def test_accepting_a_draft_that_was_rejected_meanwhile_is_a_conflict(page_for, project, lead, load):
    page = draft_page(page_for, project, lead, load)
    triage.reject(project, project.cases.all())
    page.get_by_role("button", name="Save and accept").click()
    expect(page.get_by_text("someone changed this data")).to_be_visible()
    expect(page.get_by_label("What a good answer")).to_have_value("Gives the date")
    assert project.cases.get().status == "rejected"
    page.get_by_role("button", name="Save and accept").click()
    expect(page.get_by_text("Accepted 1 case")).to_be_visible()


def test_an_import_is_undone_on_its_page(page_for, project, lead, load):
    page = page_for(lead, load([{"query": "Where is my parcel?", "rating": 2}]).get_absolute_url())
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo this import").click()
    expect(page.get_by_text("was undone")).to_be_visible()
    assert not project.cases.exists()


def test_bring_back_fits_on_a_phone(page_for, project, lead, load):
    load([{"query": "Where is my parcel, and why has nobody answered?", "rating": 2}])
    project.cases.update(status="retired")
    page = page_for(lead, f"/p/{project.slug}/feedback/retirement/")
    page.set_viewport_size({"width": 320, "height": 700})
    expect(page.get_by_role("button", name="Reactivate")).to_be_in_viewport(ratio=1)
